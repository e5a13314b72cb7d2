"""The themes' records after an update, and a table of what moved."""

from dataclasses import replace

import numpy as np
import pandas as pd

from convpgds.analysis.frames import labelled_at
from convpgds.errors import printable
from convpgds.evaluation.coherence import TOP_WORDS
from convpgds.fitted.predictor import Predictor
from convpgds.text import Corpus
from convpgds.themes.description import DOCUMENTS_KEPT
from convpgds.themes.editing import pooled
from convpgds.themes.records import LEVELS, Theme, scaled, total_count

_LEAST_DOCUMENTS = 20  # of a theme, in the new text, for it to give the theme's examples
_SUBTHEMES_SHOWN = 8  # in the terminal

COLUMNS = ["theme", "theme_name", "new", "old_share", "new_share", "share", "drift"]
COLUMNS += ["words_in", "words_out", "new_count", "subtheme", "subtheme_name"]


def carried_over(before: Predictor, fresh: Predictor, corpus: Corpus, weight: float) -> list[Theme]:
    """Each theme of `fresh`, as described from the new text alone, joined with its old record.

    `weight` is the new text's share of all. An old theme or subtheme keeps its name and its flags.
    """
    ids = set(corpus.ids)

    def joined(first: Theme, theme: Theme) -> Theme:
        share = (1 - weight) * first.share + weight * theme.share
        # Its words are already those of both texts, but a small new one cannot vouch for them.
        trust = min(2 * weight * theme.share / share, 1.0) if share else 0.0
        recent = theme.documents * (theme.share * len(corpus.train) >= _LEAST_DOCUMENTS)
        # An old id that the new text has too would now point at another document.
        documents = recent + [name for name in first.documents if name not in ids]
        return replace(
            first,
            share=share,
            count=total_count([first, theme]),
            words=pooled([first.words, theme.words], [1 - trust, trust], "word", "weight"),
            phrases=pooled([first.phrases, theme.phrases], [1, 1], "text", "count"),
            documents=documents[:DOCUMENTS_KEPT],
            subthemes=list(map(joined, first.subthemes, theme.subthemes)),
        )

    old = {theme.id: theme for theme in before.all_themes}
    return [joined(old[t.id], t) if t.id in old else scaled(t, weight) for t in fresh.all_themes]


def describe_changes(before: Predictor, fresh: Predictor, after: Predictor) -> pd.DataFrame:
    """`COLUMNS`: a row for each theme, with no subtheme; and then one for each subtheme.

    Shares are of the old text, the new and both. A drift of 0.1 says that a tenth of a theme's
    weight has moved to other words.
    """
    if not after.themes:
        return pd.DataFrame(columns=COLUMNS)
    tables = [
        labelled_at(level, _moved(*(p.at_level(level) for p in (before, fresh, after))), after)
        for level in LEVELS[: 1 + bool(after.plan.model.subthemes)]
    ]
    table = pd.concat(tables, ignore_index=True).reindex(columns=COLUMNS)
    return table.astype({"subtheme": "Int64", "subtheme_name": "string"})


def _moved(before: Predictor, fresh: Predictor, after: Predictor) -> pd.DataFrame:
    old, rows = {theme.id: theme for theme in before.themes}, []
    then, now = (r / r.sum(0) for r, _ in (before.theme_rates(), after.theme_rates()))
    for m, (theme, recent) in enumerate(zip(after.themes, fresh.themes, strict=True)):
        first = old.get(theme.id)
        was, is_now = (_top_words(record) for record in (first, theme))
        drift = 1 - np.minimum(then[:, m], now[: len(then), m]).sum() if first else np.nan
        shares = first.share if first else 0.0, recent.share, theme.share
        moved = [w for w in is_now if w not in was], [w for w in was if w not in is_now]
        rows.append((theme.id, not first, *shares, drift, *map(", ".join, moved), recent.count))
    return pd.DataFrame(rows, columns=[name for name in COLUMNS[:-2] if name != "theme_name"])


def format_changes(changes: pd.DataFrame) -> str:
    """For the terminal: the themes and then a few subthemes, each with the new ones first."""
    order = (changes["new"] + (changes["new_share"] - changes["old_share"]).abs()).argsort()[::-1]
    changes, lines = changes.iloc[order], list[str]()
    finer = changes["subtheme"].notna()
    for noun, own in (("theme", changes[~finer]), ("subtheme", changes[finer][:_SUBTHEMES_SHOWN])):
        lines += ["", f"{noun:>8}  old text  new text"] * (len(own) > 0)
        for row in own.to_dict("records"):
            old, name = "new" if row["new"] else f"{row['old_share']:.1%}", row[f"{noun}_name"]
            gained = f"  (+ {row['words_in']})" if row["words_in"] else ""
            lines.append(f"{row[noun]:>8}  {old:>8}  {row['new_share']:>8.1%}  {name}{gained}")
    return "\n".join(map(printable, lines[1:]))


def _top_words(theme: Theme | None) -> list[str]:
    return [each["word"] for each in theme.words[:TOP_WORDS]] if theme else []
