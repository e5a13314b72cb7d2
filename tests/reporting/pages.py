"""Awkward articles for a report, and a reader of what a page holds."""

import json
import re
from html.parser import HTMLParser

import numpy as np

from tests.analysis.subjects import KNOWN, article, articles

MARKUP = "<img src=x onerror=\"document.title='run'\"></script><!--<b>$x^$"
ARABIC = "البطارية ممتازة جدا"
FORMULA = "=1+1"
MARKED, RIGHT_TO_LEFT, EMPTY, MIXED = range(4)  # rows


def awkward_articles():
    """`articles`, with rows that could break a page. Every third has two subjects."""
    table, rng = articles(160), np.random.default_rng(1)
    for row in range(MIXED, len(table), 3):
        pair = KNOWN[:2] if row % 2 else KNOWN[2:]
        table.loc[row, "text"] = " ".join(article(subject, rng, strays=0) for subject in pair)
    table.loc[MIXED, "text"] = "😀😀 " + table.loc[MIXED, "text"]
    table.loc[MARKED, "text"] += f" {MARKUP} Café \x00\u2028 {'x' * 300} 电池很好。"
    table.loc[RIGHT_TO_LEFT, "text"] = f"{ARABIC}. {table['text'][RIGHT_TO_LEFT]}"
    table.loc[EMPTY, "text"] = ""
    table.loc[[MARKED, RIGHT_TO_LEFT], "id"] = MARKUP, f"\u202e{ARABIC}"
    table["desk"] = table["desk"].map({"home": MARKUP, "abroad": FORMULA})
    return table.assign(author=[f"Author number {row}" for row in table.index])


class Html(HTMLParser):
    def __init__(self, source):
        super().__init__()
        self.source, self.tags = source, []
        self.feed(source)
        self.data = json.loads(re.search('id="data">(.*?)</script>', source, re.DOTALL)[1])

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def values(self, attribute):
        return [attributes[attribute] for _, attributes in self.tags if attribute in attributes]


def as_a_browser_cuts(text, start, end):
    return text.encode("utf-16-le")[2 * start : 2 * end].decode("utf-16-le")
