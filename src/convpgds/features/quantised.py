"""A BERT sentence encoder in 8-bit integers, for the CPU. Sentence Transformers is its plain twin.

Each token is rounded on a scale of its own, and only texts of one length share a batch, so a
text's vector is the same to the last bit whatever is encoded with it.
"""

import json
import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

# Set before ONNX Runtime loads, or it reports its use to its makers.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

import numpy as np
import onnx
import onnxruntime
import torch
from safetensors import safe_open
from tokenizers import Tokenizer

_BATCH_TOKENS = 256
_WEIGHT_RANGE = 63  # beyond it, a CPU without VNNI overflows in adding two products

_GRAPH = """
<ir_version: 10, opset_import: ["": 20, "com.microsoft": 1]>
bert (float[texts, tokens, width] embedded) => (float[texts, tokens, width] state{depth})
<float one = {{1}}, float byte = {{127}}, uint8 zero = {{128}}, int64[1] last = {{-1}}>
{{
    state0 = {norm} (embedded, gain, shift)
    {layers}
}}
"""
_LAYER = """
    {qkv}
    query{n}, key{n}, value{n} = Split <axis = -1, num_outputs = 3> (qkv{n})
    attended{n} = com.microsoft.MultiHeadAttention <num_heads = {heads}> (
        query{n}, key{n}, value{n}, qkv{n}_bias)
    {mixed}
    biased{n} = Add (mixed{n}, mixed{n}_bias)
    joined{n} = Add (biased{n}, state{n})
    middle{n} = {norm} (joined{n}, mixed{n}_gain, mixed{n}_shift)
    {wide}
    active{n} = com.microsoft.BiasGelu (wide{n}, wide{n}_bias)
    {narrow}
    output{n} = Add (narrow{n}, narrow{n}_bias)
    total{n} = Add (output{n}, middle{n})
    state{next} = {norm} (total{n}, narrow{n}_gain, narrow{n}_shift)
"""
_PRODUCT = """
    {y}_sizes = Abs ({x})
    {y}_largest = ReduceMax ({y}_sizes, last)
    {y}_step = Div ({y}_largest, byte)
    {y}_steps = Div ({x}, {y}_step)
    {y}_bytes = QuantizeLinear ({y}_steps, one, zero)
    {y}_sums = com.microsoft.MatMulIntegerToFloat ({y}_bytes, {y}_weight, one, {y}_scale, zero)
    {y} = Mul ({y}_sums, {y}_step)
"""
# Each product's input, and the modules whose weights it takes
_PRODUCTS = {
    "qkv": ("state", ["attention.self.query", "attention.self.key", "attention.self.value"]),
    "mixed": ("attended", ["attention.output.dense"]),
    "wide": ("middle", ["intermediate.dense"]),
    "narrow": ("active", ["output.dense"]),
}
_NORMS = {"mixed": "attention.output.LayerNorm", "narrow": "output.LayerNorm"}


class QuantisedBert:
    """The mean state of a text's first tokens, by the model in a Sentence Transformers folder."""

    def __init__(self, folder: Path) -> None:
        file = safe_open(folder / "model.safetensors", "pt")  # mapped: unused words cost nothing
        self._words, self._positions, self._kinds = (
            file.get_tensor(f"embeddings.{name}_embeddings.weight").numpy()
            for name in ("word", "position", "token_type")
        )
        self._tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        self._tokenizer.no_padding()
        settings = json.loads((folder / "sentence_bert_config.json").read_bytes())
        self._tokenizer.enable_truncation(settings["max_seq_length"])
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # a batch for each thread needs no waiting
        # Higher levels fuse each norm with its sums, into an operator that is slower.
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
        graph = _graph(json.loads((folder / "config.json").read_bytes()), file)
        self._session = onnxruntime.InferenceSession(
            graph.SerializeToString(), options, ["CPUExecutionProvider"]
        )

    def encode(self, texts: Sequence[str]) -> np.ndarray:
        """float32 [n, width]."""
        tokens = [self._tokenizer.encode(text).ids for text in texts]
        lengths, batches = np.array([len(each) for each in tokens]), []
        for length in np.unique(lengths):
            rows = np.flatnonzero(lengths == length)
            batches += np.array_split(rows, min(len(rows), len(rows) * length // _BATCH_TOKENS + 1))
        vectors = np.empty((len(texts), self._words.shape[1]), np.float32)

        def encode_batch(rows: np.ndarray) -> None:
            words = self._words[np.array([tokens[row] for row in rows])]
            embedded = words + self._kinds[0] + self._positions[: words.shape[1]]
            vectors[rows] = self._session.run(None, {"embedded": embedded})[0].mean(1)

        with ThreadPoolExecutor(torch.get_num_threads()) as threads:
            list(threads.map(encode_batch, batches))
        return vectors


def _graph(config: dict[str, Any], file: Any) -> onnx.ModelProto:
    def read(name: str) -> np.ndarray:
        return file.get_tensor(name).numpy()

    depth, heads = config["num_hidden_layers"], int(config["num_attention_heads"])
    norm, layers = f"LayerNormalization <epsilon: float = {config['layer_norm_eps']:e}>", []
    arrays = {
        "gain": read("embeddings.LayerNorm.weight"),
        "shift": read("embeddings.LayerNorm.bias"),
    }
    for n in range(depth):
        products = {y: _PRODUCT.format(x=f"{x}{n}", y=f"{y}{n}") for y, (x, _) in _PRODUCTS.items()}
        layers.append(_LAYER.format(n=n, next=n + 1, heads=heads, norm=norm, **products))
        for y, (_, modules) in _PRODUCTS.items():
            weight, arrays[f"{y}{n}_bias"] = (
                np.concatenate([read(f"encoder.layer.{n}.{module}.{part}") for module in modules])
                for part in ("weight", "bias")
            )
            scale = arrays[f"{y}{n}_scale"] = np.abs(weight).max(1) / _WEIGHT_RANGE
            arrays[f"{y}{n}_weight"] = np.rint(weight.T / scale).astype(np.int8)
        for y, module in _NORMS.items():
            arrays[f"{y}{n}_gain"] = read(f"encoder.layer.{n}.{module}.weight")
            arrays[f"{y}{n}_shift"] = read(f"encoder.layer.{n}.{module}.bias")
    model = onnx.parser.parse_model(_GRAPH.format(depth=depth, norm=norm, layers="".join(layers)))
    model.graph.initializer.extend(
        onnx.numpy_helper.from_array(a, name) for name, a in arrays.items()
    )
    return model
