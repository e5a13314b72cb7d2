"""What the page says of each theme, from the model alone and from documents."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from convpgds.analysis.shares import shares_from_tokens
from convpgds.analysis.successions import successions
from convpgds.analysis.trends import Shares
from convpgds.fitted.predictor import Predictor
from convpgds.report.columns import Column
from convpgds.report.comparisons import compare
from convpgds.report.contexts import in_context
from convpgds.report.likeness import describe_likeness
from convpgds.report.phrase_counts import count_phrases
from convpgds.report.selection import rows_named
from convpgds.report.topics import LONGEST, shown_phrases
from convpgds.text import Corpus
from convpgds.text.batches import sample_by_tokens
from convpgds.themes.records import Theme, subthemes_of
from convpgds.themes.sizes import with_sizes

MOST_TOKENS = 2_000_000  # that are read for shares, unless the predictor remembers them all
_MOST_REMEMBERED = 200_000  # documents
_BEST, _NEIGHBOURS = 8, 5
_SUBTHEME_WORDS, _SUBTHEME_PHRASES = 8, 4
_INDEXED_WORDS, _LEAST_USES, _LEAST_CLAIM = 8_000, 5, 0.15


class Measures(NamedTuple):
    """Themes in a fixed random sample of the documents, or in all of them."""

    shares: Shares  # indexed by row
    best: dict[int, list[int]]  # each theme's most typical rows
    comparisons: list[dict[str, Any]]
    sizes: list[Theme]  # of these documents; empty where training's own hold


def measure(predictor: Predictor, corpus: Corpus, columns: list[Column]) -> Measures:
    rows = np.arange(len(corpus))
    as_trained = corpus.fingerprint == predictor.fingerprint and 2 * len(corpus.train) >= len(rows)
    remembered = predictor.memory and predictor.memory.holds_all(corpus)
    if not remembered or len(rows) > _MOST_REMEMBERED:
        rows = sample_by_tokens(corpus, rows, MOST_TOKENS)
    tokens = predictor.theme_tokens(corpus, rows)
    shares = Shares(
        *(part.set_axis(rows) for part in shares_from_tokens(predictor, corpus, rows, tokens))
    )
    comparisons = [compare(shares, column) for column in columns]

    typical = shares.means**2 * np.log1p(tokens.clip(max=50))
    best = {m: typical[m].dropna().nlargest(_BEST).index.tolist() for m in typical}
    if as_trained:  # those of themes.json, unless an id is ambiguous
        named = rows_named(corpus, (name for t in predictor.themes for name in t.documents))
        for theme in predictor.themes:
            own = [named[name][0] for name in theme.documents if len(named[name]) == 1]
            best[theme.id] = list(dict.fromkeys(own + best[theme.id]))[:_BEST]
    if (as_trained and len(rows) < len(corpus)) or shares.means.isna().all(axis=None):
        return Measures(shares, best, comparisons, [])
    blocks = predictor.themes_in_blocks(corpus, rows)
    sizes = with_sizes(predictor.all_themes, predictor.model.globals, blocks)
    unchanged = as_trained and _counts(sizes) == _counts(predictor.all_themes)  # edits leave sums
    return Measures(shares, best, comparisons, [] if unchanged else sizes)


def _counts(themes: Sequence[Theme]) -> list[int | None]:
    return [each.count for each in (*themes, *subthemes_of(themes))]


def describe_themes(predictor: Predictor, quote: bool) -> list[dict[str, Any]]:
    """The largest first, and the hidden ones last."""
    order = np.argsort([-theme.share for theme in predictor.themes], kind="stable")
    shown = [predictor.themes[m] for m in order]
    ids = [theme.id for theme in shown]
    likeness = describe_likeness(predictor.theme_rates()[0][:, order], ids)
    unread: dict[str, Any] = {"documents": [], "before": [], "after": []}
    hidden = [theme for theme in predictor.all_themes if theme.hidden]
    aside = [{"place": [0.5, 0.5], "family": 7, "alike": []}] * len(hidden)
    pairs = zip(shown + hidden, likeness + aside, strict=True)
    return [
        asdict(replace(theme, subthemes=[]))
        | unread
        | place
        | {"phrases": shown_phrases(theme.phrases, quote), "subthemes": _subthemes(theme, quote)}
        for theme, place in pairs
    ]


def _subthemes(theme: Theme, quote: bool) -> list[dict[str, Any]]:
    return [
        {
            "id": each.id,
            "name": each.name,
            "share": each.share,
            "count": each.count,
            "flags": each.flags,
            "words": [word["word"][:LONGEST] for word in each.words[:_SUBTHEME_WORDS]],
            "phrases": [p["text"] for p in shown_phrases(each.phrases, quote)[:_SUBTHEME_PHRASES]],
        }
        for each in theme.subthemes
        if not each.hidden
    ]


def add_findings(
    themes: list[dict[str, Any]],
    corpus: Corpus,
    measures: Measures,
    passages: pd.DataFrame,
    quote: bool,
) -> None:
    """Give each record its documents, its neighbours in a text and, to `quote`, its examples."""
    _recount([phrase for theme in themes for phrase in theme["phrases"]], corpus)
    pairs, sizes = successions(passages), {theme.id: theme for theme in measures.sizes}
    pairs = pairs[pairs["clear"]].round(2)
    for theme in (theme for theme in themes if not theme["hidden"]):
        number = theme["id"]
        theme["documents"] = measures.best[number]
        if own := sizes.get(number):
            theme.update(share=own.share, count=own.count, subthemes=_subthemes(own, quote))
        for side, this, other in (("before", "next", "theme"), ("after", "theme", "next")):
            found = pairs[pairs[this] == number][[other, "lift", "low", "high", "count"]]
            theme[side] = [list(each) for each in found[:_NEIGHBOURS].itertuples(index=False)]
        if quote:
            stretches = passages[passages["theme"] == number]
            examples = in_context(corpus, stretches, [each["text"] for each in theme["phrases"]])
            for phrase, example in zip(theme["phrases"], examples, strict=True):
                phrase["example"] = example
    themes.sort(key=lambda theme: (theme["hidden"], -theme["share"]))


def _recount(phrases: list[dict[str, Any]], corpus: Corpus) -> None:
    """Training counted them in a sample, and only where they stood in their theme. That order
    stays, or a phrase that is common in other themes would lead this one.
    """
    counts = count_phrases(corpus, [phrase["text"] for phrase in phrases])
    for phrase, count in zip(phrases, counts.tolist(), strict=True):
        phrase["count"] = count


def index_words(predictor: Predictor) -> list[list[Any]]:
    """Common words, each with its count and its main themes: [id, percentage of its uses]."""
    rates, background = predictor.theme_rates()
    claims = rates / (rates.sum(1) + background)[:, None]
    counts = predictor.word_counts * (claims.max(1) >= _LEAST_CLAIM)
    ids, index = [theme.id for theme in predictor.themes], []
    for word in np.argsort(-counts, kind="stable")[:_INDEXED_WORDS]:
        if word and counts[word] >= _LEAST_USES:
            row = claims[word]
            main = [m for m in np.argsort(-row)[:3] if row[m] >= _LEAST_CLAIM]
            shares = [[ids[m], round(100 * row[m])] for m in main]
            index.append([predictor.codebook.words[word][:LONGEST], int(counts[word]), shares])
    return index
