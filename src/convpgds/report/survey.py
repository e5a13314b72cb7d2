"""What a sample of documents shows of each topic: examples, best documents and leanings."""

from collections import defaultdict
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from convpgds.analysis.explanation import evidence_weights
from convpgds.analysis.frames import class_marks, predicted_marks
from convpgds.analysis.wording import Sentence, locate_sentences
from convpgds.fitted.phrases import runs_of
from convpgds.fitted.predictor import Predictor
from convpgds.report.shown_text import unescaped
from convpgds.text import Corpus
from convpgds.text.batches import in_blocks

EXAMPLES, LEANINGS, DOCUMENTS = 3, 3, 4
CONTEXT = 300  # the most characters on each side of an example's phrase
_GOOD_LENGTH = 16  # tokens in an example
_LEAST_RATIO, _LEAST_Z = 1.3, 3.0


class Example(NamedTuple):
    row: int
    before: str
    phrase: str
    after: str

    @property
    def sentence(self) -> str:
        return self.before + self.phrase + self.after


class Leaning(NamedTuple):
    name: str
    ratio: float | None  # the topic's rate in this class over that in the rest; None: not counted


class Survey(NamedTuple):
    examples: dict[int, list[Example]]  # by topic
    documents: dict[int, list[int]]  # by topic, the rows in which it weighs most
    leanings: dict[int, list[Leaning]]  # by topic, strongest first
    n_documents: int
    n_guessed: int  # documents that count under their predicted class


class _Place(NamedTuple):
    """One occurrence of a phrase. Sorts with the best example first."""

    awkwardness: int
    row: int
    sentence: int
    start: int


_Found = dict[int, dict[tuple[int, ...], list[_Place]]]  # by topic, then by phrase


def survey(predictor: Predictor, corpus: Corpus, indices: np.ndarray) -> Survey:
    """Sample which filter explains each token, as was done for the topics' phrases."""
    n_filters = predictor.n_filters
    found: _Found = defaultdict(lambda: defaultdict(list))
    counts = np.zeros((len(indices), n_filters), np.float32)
    for block in in_blocks(corpus, indices, n_filters):
        batch = corpus.batch(block)
        assignments = predictor.reader.sampler.infer(batch.to(predictor.device)).assignments
        starts, lengths, filters = runs_of(batch, assignments)
        sentences = batch.sentence_of_position.numpy()[starts]
        documents = batch.document_of_sentence.numpy()[sentences]
        np.add.at(counts, (np.searchsorted(indices, block)[documents], filters), 1)
        places = np.c_[
            abs(batch.lengths.numpy()[sentences] - _GOOD_LENGTH),
            block[documents],
            sentences - batch.document_offsets.numpy()[documents],
            batch.columns.numpy()[starts],
        ]
        words = batch.words.tolist()
        for start, length, k, *place in np.c_[starts, lengths, filters, places].tolist():
            found[k][tuple(words[start : start + length])].append(_Place(*place))

    marks, n_guessed = _classes(predictor, corpus, indices)
    examples, leanings = _examples(corpus, found), _leanings(corpus, counts, marks)
    return Survey(examples, _documents(counts, indices), leanings, len(indices), n_guessed)


def survey_without_data(predictor: Predictor) -> Survey:
    """A topic leans to the class for which the classifier weighs it most, if that stands out."""
    leanings = {}
    if predictor.can_classify:
        weights = evidence_weights(predictor).cpu()
        best, classes = weights.max(0)
        for k in np.flatnonzero(best > weights.std()).tolist():
            leanings[k] = [Leaning(predictor.codebook.classes[classes[k]], None)]
    return Survey({}, {}, leanings, 0, 0)


def _documents(counts: np.ndarray, indices: np.ndarray) -> dict[int, list[int]]:
    """By a topic's share of a document's runs, which counts for less in a very short one."""
    scores = counts / (counts.sum(1, keepdims=True) + 2 * _GOOD_LENGTH)
    best = np.argsort(-scores, axis=0, kind="stable")[:DOCUMENTS]
    return {k: indices[own[counts[own, k] > 0]].tolist() for k, own in enumerate(best.T)}


def _classes(predictor: Predictor, corpus: Corpus, indices: np.ndarray) -> tuple[np.ndarray, int]:
    marks, unlabelled = class_marks(corpus, indices), ~corpus.labelled[indices]
    if not predictor.can_classify:
        return marks, 0
    logits = predictor.logits(corpus, indices[unlabelled]).numpy()
    marks[unlabelled] = predicted_marks(logits, corpus.codebook.multilabel)
    return marks, int(unlabelled.sum())


def _leanings(corpus: Corpus, counts: np.ndarray, marks: np.ndarray) -> dict[int, list[Leaning]]:
    """From each document's runs [n, K] and classes [n, classes].

    A topic comes in bursts, so the noise of its count is taken from its spread over documents.
    """
    inside, total = marks.T.astype(np.float32) @ counts, counts.sum(0)
    sizes = counts.sum(1, keepdims=True)
    share = inside.sum(1, keepdims=True) / max(total.sum(), 1)
    spread = np.square(counts - sizes * total / max(total.sum(), 1)).sum(0)
    expected = share * total
    z = (inside - expected) / np.sqrt(spread * share * (1 - share) + 1)
    ratios = ((inside + 1) / (expected + 1)) / ((total - inside + 1) / (total - expected + 1))
    shown = (z >= _LEAST_Z) & (ratios >= _LEAST_RATIO)
    return {
        k: [
            Leaning(corpus.codebook.classes[c], float(ratios[c, k]))
            for c in np.argsort(-z[:, k], kind="stable")
            if shown[c, k]
        ][:LEANINGS]
        for k in np.flatnonzero(shown.any(0)).tolist()
    }


def _examples(corpus: Corpus, found: _Found) -> dict[int, list[Example]]:
    @lru_cache(maxsize=256)
    def located(row: int) -> list[Sentence]:
        return locate_sentences(corpus.texts[row], corpus.codebook.tokenizer)

    def example(place: _Place, length: int) -> Example:
        text, sentence = corpus.texts[place.row], located(place.row)[place.sentence]
        start = sentence.tokens[place.start].start
        end = sentence.tokens[place.start + length - 1].end
        before, after = text[sentence.start : start], text[end : sentence.end]
        before = before if len(before) <= CONTEXT else "…" + before[-CONTEXT:]
        after = after if len(after) <= CONTEXT else after[:CONTEXT] + "…"
        return Example(place.row, *map(unescaped, (before, text[start:end][:CONTEXT], after)))

    return {k: [example(*each) for each in _choose(phrases)] for k, phrases in found.items()}


def _choose(phrases: dict[tuple[int, ...], list[_Place]]) -> Iterator[tuple[_Place, int]]:
    """The frequent and long phrases, each in a different document."""

    def rank(run: tuple[int, ...]) -> tuple[bool, int, int]:
        return 0 in run, -len(phrases[run]) * (len(run) - 1) ** 2, -len(phrases[run])

    rows: set[int] = set()
    for run in sorted(phrases, key=rank):
        if place := min((each for each in phrases[run] if each.row not in rows), default=None):
            rows.add(place.row)
            yield place, len(run)
        if len(rows) == EXAMPLES:
            return
