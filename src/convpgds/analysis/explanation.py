"""Why a document got its class: each word's, phrase's, sentence's and topic's share of the logit.

Every classifier is linear in sums over positions or sentences, so shares are exact.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from convpgds.analysis.wording import Sentence, locate_sentences
from convpgds.evaluation.classification import to_probabilities
from convpgds.features.reading import Reading
from convpgds.fitted.predictor import Predictor
from convpgds.kernels.records import left_padding
from convpgds.text import Corpus


@dataclass(frozen=True, eq=False)
class Explanation:
    """`bias` and the `share` column of any one table add up to `logit`.

    A positive share is evidence for `label`. With one label a document, logits are centred across
    classes. `text[start:end]` is a row's wording. Attention is NaN where there is no head.
    `meaning` is the part of a `share` that is due to the document's vector. It is known for each
    sentence, whose words divide it evenly.
    A document that gets no class has the label None, NaN for the numbers, and empty tables.
    """

    id: str
    text: str = field(repr=False)
    status: str
    label: Any
    probability: float
    logit: float
    bias: float
    sentences: pd.DataFrame = field(repr=False)  # text, start, end, attention, share, meaning
    words: pd.DataFrame = field(repr=False)  # the same and sentence, in which attention sums to 1
    phrases: pd.DataFrame = field(repr=False)  # text, start, end, topic, share; best first
    topics: pd.DataFrame = field(repr=False)  # topic, share; best first


class Shares(NamedTuple):
    """For one class of each of a batch's documents, on the CPU."""

    classes: np.ndarray  # [J]
    probabilities: np.ndarray  # [J]
    logits: np.ndarray  # [J]
    biases: np.ndarray  # [J]
    cells: np.ndarray  # [N, K] each position's share through each filter
    meaning: np.ndarray  # [T] the part of each sentence's cells that is due to the vector
    word_attention: np.ndarray  # [N]
    sentence_attention: np.ndarray  # [T]


def explain(
    predictor: Predictor, corpus: Corpus, indices: np.ndarray, target: int | None = None
) -> Iterator[Explanation]:
    """Explain each document's likeliest class, or the class numbered `target`."""
    predictor.require_classifier()
    codebook, width = predictor.codebook, predictor.model.globals.settings.width
    for reading in predictor.reader.read_all(corpus, indices):
        batch, classified = reading.batch, predictor.classifies(reading)
        shares, rows = share_logits(predictor, reading, target), batch.keys.tolist()
        sentence_ranges = pairwise(batch.document_offsets.tolist())
        positions = batch.position_offsets.tolist()
        for j, (row, status) in enumerate(zip(rows, corpus.status(rows), strict=True)):
            first, last = next(sentence_ranges)
            text, own = corpus.texts[row], slice(positions[first], positions[last])
            located, cells = locate_sentences(text, codebook.tokenizer), shares.cells[own]
            words = _words(text, located, shares.word_attention[own], cells)
            lengths = words.groupby("sentence")["share"].transform("size")
            words["meaning"] = shares.meaning[first:last][words["sentence"]] / lengths
            found = Explanation(
                corpus.ids[row],
                text,
                status,
                codebook.classes[shares.classes[j]],
                float(shares.probabilities[j]),
                float(shares.logits[j]),
                float(shares.biases[j]),
                _sentences(text, located, shares.sentence_attention[first:last], words),
                words,
                _phrases(text, words, cells, width),
                _best_first(pd.DataFrame({"topic": range(cells.shape[1]), "share": cells.sum(0)})),
            )
            yield found if classified[j] else _blank(found)


def _blank(why: Explanation) -> Explanation:
    numbers: dict[str, Any] = dict.fromkeys(["probability", "logit", "bias"], np.nan)
    tables = {name: getattr(why, name)[:0] for name in ("sentences", "words", "phrases", "topics")}
    return replace(why, label=None, **numbers, **tables)


def evidence_weights(predictor: Predictor) -> Tensor:
    """[classes, K] how much each topic speaks for each class, calibrated and centred."""
    return _centred(predictor, predictor.require_classifier().by_topic(predictor.reader), dim=0)


@torch.no_grad()
def share_logits(predictor: Predictor, reading: Reading, target: int | None = None) -> Shares:
    classifier, batch = predictor.require_classifier(), reading.batch
    logits = _centred(predictor, classifier.logits(reading).double(), dim=1)
    classes = logits.argmax(1) if target is None else torch.full_like(batch.keys, target)
    probabilities = to_probabilities(logits, predictor.codebook.multilabel)
    chosen = torch.zeros_like(logits).scatter_(1, classes[:, None], 1)
    probabilities, logits = (x.gather(1, classes[:, None])[:, 0] for x in (probabilities, logits))

    *parts, attention = classifier.split(reading, _centred(predictor, chosen, dim=1))
    values: Any = classes, probabilities, logits, *parts, *attention
    return Shares(*(value.cpu().numpy() for value in values))


def _centred(predictor: Predictor, values: Tensor, dim: int) -> Tensor:
    """A softmax ignores whatever all classes have in common, so that is no evidence."""
    return values if predictor.codebook.multilabel else values - values.mean(dim, keepdim=True)


def _passages(text: str, starts: list[int], ends: list[int], **columns: Any) -> pd.DataFrame:
    wording = pd.Series([text[a:b] for a, b in zip(starts, ends, strict=True)], dtype=str)
    places = {"start": np.array(starts, int), "end": np.array(ends, int)}
    return pd.DataFrame({"text": wording, **places, **columns})


def _words(
    text: str, located: list[Sentence], attention: np.ndarray, cells: np.ndarray
) -> pd.DataFrame:
    tokens = [token for sentence in located for token in sentence.tokens]
    owners = np.repeat(np.arange(len(located)), [len(sentence.tokens) for sentence in located])
    starts, ends = [token.start for token in tokens], [token.end for token in tokens]
    return _passages(text, starts, ends, sentence=owners, attention=attention, share=cells.sum(1))


def _sentences(
    text: str, located: list[Sentence], attention: np.ndarray, words: pd.DataFrame
) -> pd.DataFrame:
    sums = {
        name: np.bincount(words["sentence"], words[name]).astype(float)
        for name in ("share", "meaning")
    }
    starts, ends = [each.start for each in located], [each.end for each in located]
    return _passages(text, starts, ends, attention=attention, **sums)


def _phrases(text: str, words: pd.DataFrame, cells: np.ndarray, width: int) -> pd.DataFrame:
    """Cut the text into phrases. The strongest positions claim the words around them first."""
    shares, owners = cells.sum(1), words["sentence"].to_numpy()
    left, free, runs = left_padding(width), np.ones(len(shares), bool), []
    for centre in np.argsort(-abs(shares), kind="stable"):
        if not free[centre]:
            continue
        window = range(max(centre - left, 0), min(centre - left + width, len(free)))
        run = [n for n in window if free[n] and owners[n] == owners[centre]]
        free[run] = False
        runs.append(run)
    by_filter = np.array([cells[run].sum(0) for run in runs]).reshape(-1, cells.shape[1])
    totals, starts, ends = by_filter.sum(1), words["start"].to_numpy(), words["end"].to_numpy()
    topics = (by_filter * np.sign(totals)[:, None]).argmax(1)
    places = [starts[run[0]] for run in runs], [ends[run[-1]] for run in runs]
    return _best_first(_passages(text, *places, topic=topics, share=totals))


def _best_first(table: pd.DataFrame) -> pd.DataFrame:
    return table.sort_values("share", ascending=False, kind="stable", ignore_index=True)
