"""A BERT sentence encoder in 8-bit integers, for the CPU. Sentence Transformers is its plain twin.

ONNX Runtime does the products and the attention, and `kernels.bert` all that lies between them.
Each token is rounded on a scale of its own, and only texts of one length share a batch, so a
text's vector is the same to the last bit whatever is encoded with it.
"""

import json
import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

# Set before ONNX Runtime loads, or it reports its use to its makers.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

import numpy as np
import onnx
import onnxruntime
import torch
from safetensors import safe_open
from tokenizers import Tokenizer

from convpgds.kernels.bert.tokens import ZERO_BYTE, activate, add_and_normalise, round_rows, split

_BATCH_TOKENS = 256
_WEIGHT_RANGE = 63  # beyond it, a CPU without VNNI overflows in adding two products

_HEADER = '<ir_version: 10, opset_import: ["": 20, "com.microsoft": 1]>'
_PRODUCT = """
product (uint8[tokens, inputs] bytes) => (int32[tokens, outputs] sums) {
    sums = MatMulInteger (bytes, weights, zero)
}
"""
_ATTENTION = """
attention (float[b, t, w] query, float[b, t, w] key, float[b, t, w] value) => (float[b, t, w] out) {
    out = com.microsoft.MultiHeadAttention <num_heads = %d> (query, key, value)
}
"""

Read = Callable[[str], np.ndarray]


class QuantisedBert:
    """The mean state of a text's first tokens, by the model in a Sentence Transformers folder."""

    def __init__(self, folder: Path) -> None:
        file = safe_open(folder / "model.safetensors", "pt")  # mapped: unused words cost nothing

        def read(name: str) -> np.ndarray:
            return file.get_tensor(name).numpy()

        self._words, self._positions, self._kinds = (
            read(f"embeddings.{name}_embeddings.weight")
            for name in ("word", "position", "token_type")
        )
        self._tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        self._tokenizer.no_padding()
        settings = json.loads((folder / "sentence_bert_config.json").read_bytes())
        self._tokenizer.enable_truncation(settings["max_seq_length"])
        config = json.loads((folder / "config.json").read_bytes())
        epsilon = float(config["layer_norm_eps"])
        self._norm = _norm(read, "embeddings", epsilon)
        attention = _session(_ATTENTION % config["num_attention_heads"])
        self._layers = [
            _Layer(read, f"encoder.layer.{n}", attention, epsilon)
            for n in range(config["num_hidden_layers"])
        ]

    def encode(self, texts: Sequence[str]) -> np.ndarray:
        """float32 [n, width]."""
        tokens = [self._tokenizer.encode(text).ids for text in texts]
        lengths, batches = np.array([len(each) for each in tokens]), []
        for length in np.unique(lengths):
            rows = np.flatnonzero(lengths == length)
            batches += np.array_split(rows, min(len(rows), len(rows) * length // _BATCH_TOKENS + 1))
        vectors = np.empty((len(texts), self._words.shape[1]), np.float32)

        def encode_batch(rows: np.ndarray) -> None:
            state = self._embed(np.array([tokens[row] for row in rows]))
            for layer in self._layers:
                layer.apply(state)
            vectors[rows] = state.mean(1)

        with ThreadPoolExecutor(torch.get_num_threads()) as threads:
            list(threads.map(encode_batch, batches))
        return vectors

    def _embed(self, tokens: np.ndarray) -> np.ndarray:
        """[texts, tokens, width] the first state."""
        gains, shifts, epsilon = self._norm
        state = self._words[tokens] + (self._kinds[0] + self._positions[: tokens.shape[1]])
        state -= state.mean(2, keepdims=True)
        state /= np.sqrt(np.square(state).mean(2, keepdims=True) + epsilon)
        return state * gains + shifts


class _Layer:
    def __init__(
        self, read: Read, name: str, attention: onnxruntime.InferenceSession, epsilon: float
    ) -> None:
        self._attention, self._roles = attention, ("query", "key", "value")
        self._probing = _Product(read, *(f"{name}.attention.self.{r}" for r in self._roles))
        self._mixing, self._widening, self._narrowing = (
            _Product(read, f"{name}.{module}.dense")
            for module in ("attention.output", "intermediate", "output")
        )
        self._norms = [_norm(read, f"{name}.{m}", epsilon) for m in ("attention.output", "output")]

    def apply(self, state: np.ndarray) -> None:
        """Move `state` [texts, tokens, width] in place."""
        rows = state.reshape(-1, state.shape[2])
        steps, parts = np.empty(len(rows), np.float32), np.empty((3, *rows.shape), np.float32)

        def rounded(values: np.ndarray) -> np.ndarray:
            round_rows(values, out := np.empty(rows.shape, np.uint8), steps)
            return out

        split(*self._probing(rounded(rows), steps), parts)
        given = dict(zip(self._roles, parts.reshape(3, *state.shape), strict=True))
        attended = self._attention.run(None, given)[0].reshape(rows.shape)
        add_and_normalise(*self._mixing(rounded(attended), steps), *self._norms[0], rows)
        wide = self._widening(rounded(rows), steps)
        active = np.empty(wide[0].shape, np.uint8)
        activate(*wide, np.empty(wide[0].shape[1], np.float32), active)
        add_and_normalise(*self._narrowing(active, steps), *self._norms[1], rows)


class _Product:
    """Linear modules side by side. A call gives the sums, steps, scales and biases of a kernel."""

    def __init__(self, read: Read, *modules: str) -> None:
        weights, self._biases = (
            np.concatenate([read(f"{module}.{part}") for module in modules])
            for part in ("weight", "bias")
        )
        self._scales = np.abs(weights).max(1) / _WEIGHT_RANGE
        whole = np.rint(weights.T / self._scales).astype(np.int8)
        self._session = _session(_PRODUCT, weights=whole, zero=np.array(ZERO_BYTE, np.uint8))

    def __call__(self, rounded: np.ndarray, steps: np.ndarray) -> tuple[np.ndarray, ...]:
        return self._session.run(None, {"bytes": rounded})[0], steps, self._scales, self._biases


def _norm(read: Read, module: str, epsilon: float) -> tuple[np.ndarray, np.ndarray, float]:
    return read(f"{module}.LayerNorm.weight"), read(f"{module}.LayerNorm.bias"), epsilon


def _session(graph: str, **arrays: np.ndarray) -> onnxruntime.InferenceSession:
    model = onnx.parser.parse_model(_HEADER + graph)
    model.graph.initializer.extend(onnx.numpy_helper.from_array(a, n) for n, a in arrays.items())
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1  # a batch for each thread needs no waiting
    options.enable_cpu_mem_arena = False  # so that each product reuses memory that is in the cache
    return onnxruntime.InferenceSession(
        model.SerializeToString(), options, ["CPUExecutionProvider"]
    )
