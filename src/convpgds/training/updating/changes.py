"""The themes' records after an update, and a table of what moved."""

from dataclasses import replace

import numpy as np
import pandas as pd

from convpgds.errors import printable
from convpgds.evaluation.coherence import TOP_WORDS
from convpgds.fitted.predictor import Predictor
from convpgds.text import Corpus
from convpgds.themes.description import DOCUMENTS_KEPT
from convpgds.themes.edits import pooled
from convpgds.themes.records import Theme

_LEAST_DOCUMENTS = 20  # of a theme, in the new text, for it to give the theme's examples

COLUMNS = ["theme", "theme_name", "new", "old_share", "new_share", "share", "drift"]
COLUMNS += ["words_in", "words_out"]


def carried_over(before: Predictor, fresh: Predictor, corpus: Corpus, weight: float) -> list[Theme]:
    """Each theme of `fresh`, as described from the new text alone, joined with its old record.

    `weight` is the new text's share of all tokens. An old theme keeps its name and its flags.
    """
    old, ids = {theme.id: theme for theme in before.all_themes}, set(corpus.ids)
    themes = []
    for theme in fresh.all_themes:
        if (first := old.get(theme.id)) is None:
            themes.append(replace(theme, share=weight * theme.share))
            continue
        if theme.share * len(corpus.train) < _LEAST_DOCUMENTS:
            theme = replace(theme, documents=[])
        share = (1 - weight) * first.share + weight * theme.share
        # Its words are already those of both texts, but a small new one cannot vouch for them.
        trust = min(2 * weight * theme.share / share, 1.0) if share else 0.0
        words = pooled([first.words, theme.words], [1 - trust, trust], "word", "weight")
        phrases = pooled([first.phrases, theme.phrases], [1, 1], "text", "count")
        # An old id that the new text has too would now point at another document.
        documents = theme.documents + [name for name in first.documents if name not in ids]
        documents = documents[:DOCUMENTS_KEPT]
        themes.append(
            replace(first, share=share, words=words, phrases=phrases, documents=documents)
        )
    return themes


def describe_changes(before: Predictor, fresh: Predictor, after: Predictor) -> pd.DataFrame:
    """`COLUMNS`. Shares are of the old text, the new and both; drift is of the theme's words.

    A drift of 0.1 says that a tenth of a theme's weight has moved to other words.
    """
    if not after.themes:
        return pd.DataFrame(columns=COLUMNS)
    old, rows = {theme.id: theme for theme in before.themes}, []
    then, now = (r / r.sum(0) for r, _ in (before.theme_rates(), after.theme_rates()))
    for m, (theme, recent) in enumerate(zip(after.themes, fresh.themes, strict=True)):
        first = old.get(theme.id)
        was, is_now = (_top_words(record) for record in (first, theme))
        drift = 1 - np.minimum(then[:, m], now[: len(then), m]).sum() if first else np.nan
        shares = first.share if first else 0.0, recent.share, theme.share
        moved = [w for w in is_now if w not in was], [w for w in was if w not in is_now]
        rows.append((theme.id, theme.name, not first, *shares, drift, *map(", ".join, moved)))
    return pd.DataFrame(rows, columns=COLUMNS)


def format_changes(changes: pd.DataFrame) -> str:
    """For the terminal: new themes first, and then by how far their share moved."""
    order = (changes["new"] + (changes["new_share"] - changes["old_share"]).abs()).argsort()[::-1]
    lines = ["theme  old text  new text"]
    for row in changes.iloc[order].to_dict("records"):
        old, name = "new" if row["new"] else f"{row['old_share']:.1%}", row["theme_name"]
        gained = f"  (+ {row['words_in']})" if row["words_in"] else ""
        lines.append(f"{row['theme']:>5}  {old:>8}  {row['new_share']:>8.1%}  {name}{gained}")
    return "\n".join(map(printable, lines))


def _top_words(theme: Theme | None) -> list[str]:
    return [each["word"] for each in theme.words[:TOP_WORDS]] if theme else []
