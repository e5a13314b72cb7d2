"""A sweep beside tomotopy's LDA, and prediction beside DistilBERT. Needs the `peers` extra."""

from copy import deepcopy
from dataclasses import replace

import numpy as np
import torch
from common import MODELS, print_table

from bench.setting import Setting, milliseconds
from convpgds.inference.local import LocalSampler
from convpgds.networks.assembly import Model
from convpgds.networks.heads import AttentionHead
from convpgds.text import Document, encode
from convpgds.text.batches import sample_documents

BERT = "distilbert/distilbert-base-uncased"


def run_sweeps(setting: Setting) -> None:
    indices = sample_documents(setting.corpus.train, 2_000)
    lda = _lda_speed(setting, indices)

    def row(directions: int) -> list[str]:
        own = _sweep_speed(setting, indices, directions)
        return [f"`{MODELS[directions]}`", f"{own:,.0f}", f"{lda:,.0f}", f"{own / lda:.2f}"]

    header = "One sweep, tokens a second", "convpgds", "tomotopy's LDA", "Ratio"
    print_table(header, map(row, range(len(MODELS))))


def run_prediction(setting: Setting) -> None:
    texts = [setting.corpus.texts[index] for index in sample_documents(setting.corpus.train, 500)]
    own, bert = _prediction_speed(setting, texts), _bert_speed(setting, texts[:32])
    row = ["Documents a second", f"{own:,.0f}", f"{bert:,.1f}", f"{own / bert:.0f}"]
    print_table(("Prediction from raw text", "convpgds", "DistilBERT", "Ratio"), [row])


def _sweep_speed(setting: Setting, indices: np.ndarray, directions: int) -> float:
    """On the trained model, less the chains beyond `directions`."""
    model = deepcopy(setting.learner.model.globals)
    model.transitions = model.transitions[:directions]
    model.factor_weights = model.factor_weights[: max(directions, 1)]
    sampler = LocalSampler(setting.learner.sampler.kernels, model)
    batch = setting.corpus.batch(indices).to(setting.device)
    state, sweeps = sampler.start(batch), setting.learner.inference.sweeps
    time = milliseconds(lambda: sampler.sweep(state, sweeps, 0), 3)
    return 1e3 * sweeps * batch.n_positions / time


def _lda_speed(setting: Setting, indices: np.ndarray) -> float:
    import tomotopy

    lda, threads = tomotopy.LDAModel(k=200, seed=0), torch.get_num_threads()
    lda.optim_interval = 0  # time the sweeps alone
    for index in indices:
        lda.add_doc([str(word) for word in setting.corpus.batch([index]).words.tolist()])
    time = milliseconds(lambda: lda.train(10, workers=threads), 3)
    return 1e3 * 10 * lda.num_words / time


def _prediction_speed(setting: Setting, texts: list[str]) -> float:
    """With an untrained attention head, which costs what a trained one does."""
    predictor, _ = setting.learner.checked()
    head = AttentionHead(predictor.n_filters, 2).to(setting.device)
    model = Model(predictor.model.globals, predictor.model.encoder, head)
    predictor = replace(predictor, model=model)

    def predict() -> None:
        corpus = encode([Document("", text) for text in texts], predictor.codebook)
        predictor.probabilities(corpus, corpus.test)

    return 1e3 * len(texts) / milliseconds(predict, 3)


def _bert_speed(setting: Setting, texts: list[str]) -> float:
    """Up to 512 tokens, in batches of similar length so that little is padding."""
    from transformers import AutoModelForSequenceClassification, AutoTokenizer

    tokenizer = AutoTokenizer.from_pretrained(BERT)
    bert = AutoModelForSequenceClassification.from_pretrained(BERT).eval().to(setting.device)
    size = 1 if setting.device == "cpu" else 16

    @torch.inference_mode()
    def predict() -> None:
        ordered = sorted(texts, key=len)
        for start in range(0, len(texts), size):
            options = {"truncation": True, "max_length": 512, "padding": True}
            tokens = tokenizer(ordered[start : start + size], return_tensors="pt", **options)
            bert(**tokens.to(setting.device)).logits.softmax(1)

    return 1e3 * len(texts) / milliseconds(predict)
