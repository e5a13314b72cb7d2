"""How many documents have each mix of theme, time, group, class and status: the filter's counts.

A facet is one of those, and a cell is one value of each.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from convpgds.analysis.coding import code
from convpgds.analysis.frames import NO_THEME, class_marks, predicted_marks
from convpgds.fitted.predictor import Predictor
from convpgds.report.columns import Column
from convpgds.text import Corpus
from convpgds.themes.sizes import place

MOST_CELLS = 40_000
LONGEST_NAME = 200  # characters of a group's
_BLOCK = 20_000  # documents


@dataclass(frozen=True)
class Facets:
    predictor: Predictor
    corpus: Corpus
    columns: list[Column]
    scored: np.ndarray  # the rows behind the confusion matrix

    def of(self, rows: np.ndarray) -> pd.DataFrame:
        """[row, facet], with a missing value where a document has none. Classes are tuples."""
        blocks = np.array_split(rows, len(rows) // _BLOCK + 1)
        return pd.concat(map(self._of_block, blocks))

    def _of_block(self, rows: np.ndarray) -> pd.DataFrame:
        predictor, corpus = self.predictor, self.corpus
        table = pd.DataFrame({"scored": np.isin(rows, self.scored).astype(int)}, rows)
        status = np.array(corpus.status(rows), object)
        if predictor.themes:
            tokens = predictor.document_themes(corpus, rows)
            levels = place(tokens, predictor.all_themes, predictor.model.globals)
            for facet, (themes, _, first) in zip(("theme", "subtheme"), levels, strict=True):
                table[facet] = pd.array([t.id for t in themes], "Int64").take(
                    first, allow_fill=True
                )
            status[(levels[0].heaviest < 0) & np.isin(status, ["ok", "truncated"])] = NO_THEME
        for column in self.columns:
            table[column.facet] = column.bins.iloc[rows].array
        if predictor.can_classify:
            coded, several = code(predictor, corpus, rows=rows), corpus.codebook.multilabel
            status, readable = coded.statuses(status), ~np.isnan(coded.probabilities[:, 0])
            classed = np.array([own is not None for own in coded.labels], bool)
            classed |= table["scored"].to_numpy(bool)  # the scores count its nearest class
            given = class_marks(corpus, rows)
            known = readable & (given.any(1) | corpus.labelled[rows] & several)
            table["class"] = _tuples(predicted_marks(coded.probabilities - 0.5, several), classed)
            table["given"] = _tuples(given, known)
        return table.assign(status=status)


@dataclass(frozen=True)
class Census:
    """Of every scored document, and of all the others or a random sample of them."""

    table: pd.DataFrame  # as `Facets.of` gives it, in a random order
    n_documents: int  # in the collection

    def encoded(self, held: pd.DataFrame) -> tuple[dict[str, Any], list[list[int]]]:
        """The counts as the page reads them, and the cell of each document of `held`.

        A cell is a place in each facet's `values`, or -1. Too many cells are thinned by sampling.
        """
        facets, codes = {}, []
        for facet, column in pd.concat([self.table, held]).items():
            places, values = pd.factorize(column, sort=True)
            if len(values):
                facets[facet] = [v[:LONGEST_NAME] if type(v) is str else v for v in values.tolist()]
                codes.append(places)
        own, of_held = np.split(np.column_stack(codes), [len(self.table)])
        is_scored = self.table["scored"].to_numpy(bool)
        scored, others = own[is_scored], own[~is_scored]
        while True:
            counts = pd.DataFrame(np.r_[scored, others]).value_counts().sort_index()
            if len(counts) <= MOST_CELLS or len(others) < 2:
                break
            others = others[: len(others) * 2 // 3]
        return {
            "facets": facets,
            "cells": _by_difference(counts.index.to_frame().to_numpy(), counts.tolist()),
            "counted": len(scored) + len(others),
            "weight": (self.n_documents - len(scored)) / max(len(others), 1),  # of one not scored
        }, of_held.tolist()


def _tuples(marks: np.ndarray, present: np.ndarray) -> list[tuple[int, ...] | None]:
    pairs = zip(marks, present, strict=True)
    return [tuple(own.nonzero()[0].tolist()) if there else None for own, there in pairs]


def _by_difference(cells: np.ndarray, counts: list[int]) -> list[list[int]]:
    """Each count, and then its cell from the first place in which it differs from the last one."""
    starts = np.r_[0, (cells[1:] != cells[:-1]).argmax(1)].tolist()
    return [
        [n, *cell[start:]] for n, cell, start in zip(counts, cells.tolist(), starts, strict=True)
    ]
