"""Encoders that need no download."""

import json
import re
import zlib

import numpy as np
import torch

SUBJECTS = [
    "parcel courier late doorstep tracking depot van driver",
    "refund invoice charged card bank receipt price fee",
    "fabric torn seam stain sleeve zip button thread",
]


def complaints(n, seed=0):
    random = np.random.default_rng(seed)
    return [" ".join(random.choice(SUBJECTS[row % 3].split(), 6)) for row in range(n)]


class WordSums:
    """Each word has a random vector, which `seed` chooses."""

    def __init__(self, seed=0, size=16):
        self.seed, self.size, self.read = seed, size, []

    def encode(self, texts):
        self.read += texts
        return [sum(map(self._vector, text.split())) for text in texts]

    def _vector(self, word):
        key = zlib.crc32(word.encode(errors="replace"))
        return np.random.default_rng([self.seed, key]).normal(size=self.size)


class Lexicon:
    """Knows the subject of each word in `subjects`, which may be more than a model has seen."""

    def __init__(self, subjects, seed=0):
        self.subjects, self.noise = subjects, WordSums(seed)

    def encode(self, texts):
        return [self._vector(re.findall(r"[^\W_]+", text.lower())) for text in texts]

    def _vector(self, words):
        known = (re.findall(r"[^\W_]+", each.lower()) for each in self.subjects.values())
        names = [
            name
            for name, own in zip(self.subjects, known, strict=True)
            for word in words
            if word in own
        ]
        return 0.5 * self.noise._vector(" ".join(words)) + sum(
            map(self.noise._vector, names)
        ) / max(len(names), 1)


def write_bert(folder, pooling="mean", seed=0):
    """A tiny random model, laid out as Sentence Transformers' are on the hub."""
    from transformers import BertConfig, BertModel, BertTokenizer

    words = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *" ".join(SUBJECTS).split()]
    BertTokenizer({word: number for number, word in enumerate(words)}).save_pretrained(folder)
    torch.manual_seed(seed)
    sizes = {"hidden_size": 64, "intermediate_size": 96, "num_attention_heads": 4}
    model = BertModel(BertConfig(vocab_size=len(words), num_hidden_layers=2, **sizes))
    with torch.no_grad():
        for parameter in model.parameters():  # so that biases and gains count too
            parameter += 0.1 * torch.randn_like(parameter)
    model.save_pretrained(folder)
    kinds = {"": "Transformer", "1_Pooling": "Pooling"}
    settings = {
        "modules.json": [
            {"idx": n, "name": str(n), "path": path, "type": f"sentence_transformers.models.{kind}"}
            for n, (path, kind) in enumerate(kinds.items())
        ],
        "sentence_bert_config.json": {"max_seq_length": 32},
        "1_Pooling/config.json": {
            "word_embedding_dimension": 64,
            "pooling_mode_mean_tokens": pooling == "mean",
            "pooling_mode_cls_token": pooling == "cls",
        },
    }
    (folder / "1_Pooling").mkdir(exist_ok=True)
    for name, content in settings.items():
        (folder / name).write_text(json.dumps(content))
    return folder
