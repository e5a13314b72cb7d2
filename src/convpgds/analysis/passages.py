"""Documents split into stretches of one theme, with their places in the original text.

Each sentence has one theme, and its words and its piece's vector are the evidence. The next one
mostly stays with it, or else follows the model's chains or the document's own mixture.
"""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np
import pandas as pd
import torch
from scipy import sparse

from convpgds.analysis.dates import count_rows
from convpgds.analysis.segmentation import Stretches, segment
from convpgds.analysis.wording import locate_sentences
from convpgds.features.pieces import piece_numbers
from convpgds.fitted.predictor import Predictor
from convpgds.inference.themes import word_rates
from convpgds.model.state import Globals
from convpgds.text import Corpus
from convpgds.text.batches import in_blocks

STRAY_WORDS = 0.1  # the share of a sentence's telling words that may come from any theme
TRUST = 0.5  # words come in bursts, so each counts for less than one independent witness
STAY = 0.85  # the chance that a sentence simply goes on with the theme of the one before
OWN_MIXTURE = 20.0  # sentences' worth of the collection's mixture, in a document's own

_COLUMNS = {"id": str, "start": int, "end": int, "theme": int, "probability": float, "text": str}
_HIDDEN = -1


def passages(
    predictor: Predictor, corpus: Corpus, rows: np.ndarray, chains: bool = True
) -> pd.DataFrame:
    """id, start, end, theme, probability, text, theme_name; indexed by the document's row.

    A hidden theme's stretches have no row, nor has a document with neither a theme's word nor a
    vector. Without `chains`, each sentence is judged apart from its neighbours.
    """
    predictor.require_themes()
    background = predictor.model.globals.background_words.cpu().numpy()
    rows = np.asarray(rows, np.int64)
    rows = rows[predictor.reader.tells_of(corpus, rows, ignored=background)]
    found, owners = [], []
    for row, stretches in zip(rows, _stretches(predictor, corpus, rows, chains), strict=True):
        name, text = corpus.ids[row], corpus.texts[row]
        sentences = locate_sentences(text, predictor.codebook.tokenizer, inner=False)
        for first, last, theme, probability in zip(*stretches, strict=True):
            if theme != _HIDDEN:
                start, end = sentences[first].start, sentences[last].end
                found.append((name, start, end, theme, min(probability, 1.0), text[start:end]))
                owners.append(row)
    table = pd.DataFrame(found, np.array(owners, np.int64), list(_COLUMNS)).astype(_COLUMNS)
    return with_names(table, predictor)


def note_on_truncation(predictor: Predictor, n_rows: int) -> list[str]:
    most = predictor.codebook.tokenizer.max_tokens
    note = f"Only the first {most:,} tokens count in {count_rows(n_rows)}, as in training."
    return [note] if n_rows else []


def with_names(table: pd.DataFrame, predictor: Predictor) -> pd.DataFrame:
    """Add `theme_name`, and `next_name` if there is a column `next`."""
    names = {theme.id: theme.name for theme in predictor.themes}
    columns = table.columns.intersection(["theme", "next"])
    return table.assign(
        **{f"{column}_name": table[column].map(names).astype(str) for column in columns}
    )


def _stretches(
    predictor: Predictor, corpus: Corpus, rows: np.ndarray, chains: bool
) -> Iterator[Stretches]:
    model = predictor.model.globals
    rates = word_rates(model).double().cpu().numpy()
    scores, usual = word_scores(rates), rates[:, 1:].sum(0) / rates[:, 1:].sum()
    scores[0] = 0  # the unknown word
    carried, labels = theme_transitions(model), _shown_ids(predictor)
    carry = model.settings.carry if len(model.transitions) else 0.0
    for block in in_blocks(corpus, rows, len(usual)):
        batch = corpus.batch(block)
        bags = np.ones(len(batch.words)), batch.words.numpy(), batch.entry_offsets.numpy()
        evidence = sparse.csr_array(bags, (batch.n_sentences, len(scores))) @ scores
        evidence = _with_vectors(predictor, corpus, block, evidence, usual)
        bounds = pairwise(batch.document_offsets.tolist())
        for (first, stop), own in zip(
            bounds, predictor.document_themes(corpus, block), strict=True
        ):
            mixture = own_mixture(own, stop - first, usual)
            moves = np.tile(mixture, (len(mixture), 1))
            steps = staying(carry * carried + (1 - carry) * moves) if chains else moves
            yield segment(evidence[first:stop], mixture, steps, labels)


def _with_vectors(
    predictor: Predictor, corpus: Corpus, rows: np.ndarray, scores: np.ndarray, usual: np.ndarray
) -> np.ndarray:
    """The sentences' `scores` [T, M], with each piece's pseudo-counts as so many more words.

    A piece may straddle two subjects, so its sentences share them. One with no known word has
    nothing else to go by, and takes a whole one.
    """
    if (meaning := predictor.model.meaning) is None:
        return scores
    cut = predictor.source.provenance.in_pieces
    counts = meaning.pseudo_counts(predictor.source.of_pieces(corpus, rows, cut))
    pieces, totals = piece_numbers(corpus, rows, cut), counts.sum(1)
    chances = (1 - STRAY_WORDS) * counts / totals[:, None].clip(1e-9) + STRAY_WORDS * usual
    words = np.maximum((totals / np.bincount(pieces))[pieces], ~scores.any(1))
    return scores + TRUST * words[:, None] * np.log(chances / usual)[pieces]


def staying(moves: np.ndarray) -> np.ndarray:
    """[this, next] transitions that mostly keep the theme, and otherwise follow `moves`."""
    return STAY * np.eye(len(moves)) + (1 - STAY) * moves


def word_scores(rates: np.ndarray) -> np.ndarray:
    """[V, M] the evidence in a word for each theme, from `word_rates` [V, 1 + M]."""
    background, themes = rates[:, :1], rates[:, 1:]
    alone = themes / themes.sum(0) * themes.sum()
    usual = themes.sum(1, keepdims=True)
    likelihoods = background + (1 - STRAY_WORDS) * alone + STRAY_WORDS * usual
    return TRUST * np.log(likelihoods / (background + usual))


def theme_transitions(model: Globals) -> np.ndarray:
    """[this, next] where the chains carry each theme, short of the background. Rows sum to 1."""
    flows = torch.eye(model.settings.filters, device=model.filters.device) * 1e-12
    for chain, (matrix, v) in enumerate(zip(model.transitions, model.factor_weights, strict=False)):
        flow = matrix * v  # [to, from], and the second chain runs backwards
        flows = flows + (flow if chain else flow.T)
    themes = model.by_theme(model.by_theme(flows).T).T[1:, 1:].double().cpu().numpy()
    return themes / themes.sum(1, keepdims=True)


def own_mixture(tokens: np.ndarray, n_sentences: int, usual: np.ndarray) -> np.ndarray:
    """[M] a document's themes, from its `tokens` [M] in each, drawn towards the `usual` ones."""
    mixture = n_sentences * tokens / max(tokens.sum(), 1e-9) + OWN_MIXTURE * usual
    return mixture / mixture.sum()


def _shown_ids(predictor: Predictor) -> np.ndarray:
    """[M] the id that each of the model's themes has after the user's edits."""
    owners = predictor.model.globals.theme_of_filter.cpu().numpy()
    ids = np.full(owners.max() + 1, _HIDDEN)
    for theme in predictor.themes:
        ids[owners[theme.topics]] = theme.id
    return ids
