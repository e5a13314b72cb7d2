"""Documents laid out for reading: their own wording, with a number on each word."""

from typing import NamedTuple

import numpy as np

from convpgds.analysis.explanation import Explanation, explain
from convpgds.analysis.frames import class_marks
from convpgds.analysis.wording import locate_sentences
from convpgds.kernels.records import FILTER
from convpgds.predict.predictor import Predictor
from convpgds.text import Corpus

TOPICS_COLOURED = 5
_MOST_BETWEEN = 200  # characters shown between two words


class Word(NamedTuple):
    gap: str  # what was written since the last word
    text: str
    evidence: float  # its share over the document's largest, from -1 to 1
    attention: float  # in its sentence, over the most that any word there gets
    colour: int | None  # its topic's place among the passage's `topics`


class Line(NamedTuple):
    """A sentence."""

    words: list[Word]
    closing: str
    rest: str  # whatever the model did not read before the next sentence
    share: float
    attention: float


class Passage(NamedTuple):
    id: str
    given: list[str] | None  # its labels, if it has any that the model knows
    lead: str  # whatever the model did not read before the first sentence
    lines: list[Line]
    n_omitted: int  # sentences beyond those shown
    topics: list[tuple[int, float]]  # the heaviest, with their shares of its tokens
    explanation: Explanation | None


def lay_out(predictor: Predictor, corpus: Corpus, row: int, most_words: int) -> Passage:
    rows, text = np.array([row]), corpus.texts[row]
    located = locate_sentences(text, corpus.codebook.tokenizer)
    explanation = next(explain(predictor, corpus, rows)) if predictor.can_classify else None
    filters = _filters_of_tokens(predictor, corpus, rows)
    counts = np.bincount(filters)
    heaviest = [k for k in np.argsort(-counts, kind="stable")[:TOPICS_COLOURED] if counts[k]]
    colours = {k: place for place, k in enumerate(heaviest)}

    evidence, attention = np.zeros((2, len(filters)))
    of_sentences = np.zeros((len(located), 2))
    if explanation is not None and located:
        table = explanation.words
        evidence = (table["share"] / table["share"].abs().max()).fillna(0).to_numpy()
        most = table.groupby("sentence")["attention"].transform("max")
        attention = (table["attention"] / most).fillna(0).to_numpy()
        of_sentences = explanation.sentences[["share", "attention"]].fillna(0).to_numpy()

    lines: list[Line] = []
    n, starts = 0, [sentence.start for sentence in located] + [len(text)]
    for t, sentence in enumerate(located):
        if n >= most_words:
            break
        words, done = [], sentence.start
        for token in sentence.tokens:
            wording = _clipped(text[done : token.start]), _clipped(text[token.start : token.end])
            words.append(Word(*wording, evidence[n], attention[n], colours.get(filters[n])))
            n, done = n + 1, token.end
        rest = _clipped(text[sentence.end : starts[t + 1]])
        lines.append(Line(words, _clipped(text[done : sentence.end]), rest, *of_sentences[t]))

    given = [corpus.codebook.classes[c] for c in np.flatnonzero(class_marks(corpus, rows)[0])]
    return Passage(
        corpus.ids[row],
        given if given or (corpus.labelled[row] and corpus.codebook.multilabel) else None,
        _clipped(text[: starts[0]]),
        lines,
        len(located) - len(lines),
        [(int(k), counts[k] / len(filters)) for k in heaviest],
        explanation,
    )


def _filters_of_tokens(predictor: Predictor, corpus: Corpus, rows: np.ndarray) -> np.ndarray:
    batch = corpus.batch(rows).to(predictor.device)
    if not batch.n_sentences:
        return np.zeros(0, int)
    return predictor.sampler.infer(batch).assignments[:, FILTER].cpu().numpy()


def _clipped(text: str) -> str:
    return text if len(text) <= _MOST_BETWEEN else text[:_MOST_BETWEEN] + "… "
