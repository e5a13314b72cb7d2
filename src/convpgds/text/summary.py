"""What was read, and what about it looks wrong."""

import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator

import numpy as np
import regex

from convpgds.text.codebook import Codebook
from convpgds.text.document import PARTS
from convpgds.text.splits import Split
from convpgds.text.store import Store
from convpgds.text.tokenizer import UNSPACED

_CLASSES_SHOWN = 12
_MISSING_MARKS = {"na", "n/a", "nan", "null", "#n/a", "?", "-"}


def summarise(store: Store, codebook: Codebook, split: Split) -> str:
    parts = dict(zip(PARTS, (split.train, split.validation, split.test), strict=True))
    n_empty = np.count_nonzero(np.diff(store.token_offsets) == 0)
    in_use = np.concatenate(list(parts.values()))
    n_unused = len(store) - n_empty - np.count_nonzero(np.diff(store.token_offsets)[in_use])
    unknown = codebook.word_numbers(store.spellings) == 0
    lines = [
        f"Read {len(store):,} rows: {len(store['sentence_offsets']) - 1:,} sentences, "
        f"{len(store['tokens']):,} tokens, {n_empty:,} empty rows."
    ]
    if n_unused:
        lines.append(f"{n_unused:,} rows are left out by the limits on documents or their length.")
    if n_cut := np.count_nonzero(store["truncated"]):
        limit = codebook.tokenizer.max_tokens
        lines.append(f"{n_cut:,} documents were truncated (data.max_tokens is {limit:,}).")
    lines.append(f"Vocabulary: {len(codebook.words):,} words.")

    labels = {}
    for name, part in parts.items():
        counts, labelled = store.count_spellings(part), part[split.labelled[part]]
        labels[name] = Counter(store.count_labels(labelled))
        rate = counts[unknown].sum() / max(counts.sum(), 1)
        lines.append(
            f"  {name:<10} {len(part):>9,} documents {len(labelled):>9,} labelled "
            f"{rate:>6.1%} unknown words"
        )

    seen = labels["train"] + labels["validation"]
    if codebook.classes:
        shown = [f"{name!r} {count:,}" for name, count in seen.most_common(_CLASSES_SHOWN)]
        several = ", several a document" if codebook.multilabel else ""
        counted = f": {', '.join(shown)}" if shown else ""
        more = ", ..." if len(seen) > len(shown) else "."
        lines.append(f"{len(codebook.classes):,} classes{several}{counted}{more}")
    else:
        lines.append("No labels. If the file has some, name their column with data.label.")
    warnings = [*_label_warnings(codebook, labels["test"]), *_text_warnings(codebook)]
    return "\n".join(lines + [f"Warning: {warning}" for warning in warnings])


def _some(names: Iterable[str]) -> str:
    names = list(names)
    return ", ".join(map(repr, names[:5])) + (", ..." if len(names) > 5 else "")


def _loosely(label: str) -> str:
    return unicodedata.normalize("NFKC", label).casefold().rstrip(".")


def _label_warnings(codebook: Codebook, test_labels: Counter[str]) -> Iterator[str]:
    classes = codebook.classes
    if not classes:
        return
    if len(classes) == 1 and not codebook.multilabel:
        yield "there is only one class, so there is nothing to tell apart."
    if unseen := sorted(set(test_labels) - set(classes)):
        fate = "are not scored" if codebook.multilabel else "count as errors"
        yield (
            f"{sum(test_labels[name] for name in unseen):,} test labels are of classes with no "
            f"training label ({_some(unseen)}), and {fate}."
        )
    spellings = Counter(map(_loosely, classes))
    if alike := [name for name in classes if spellings[_loosely(name)] > 1]:
        yield f"labels that look alike are separate classes: {_some(alike)}."
    if marks := [name for name in classes if name.lower() in _MISSING_MARKS]:
        yield f"{_some(marks)} is taken as a class. Leave the cell blank for an unlabelled row."
    for separator in ";|,":
        joined = [name for name in classes if separator in name]
        if any(part.strip() in classes for name in joined for part in name.split(separator)):
            yield (
                f"{_some(joined)} is taken as one class. For several labels a document, set "
                f"\"data.label_separator='{separator}'\"."
            )


def _text_warnings(codebook: Codebook) -> Iterator[str]:
    common = codebook.words[1:1000]
    unspaced = [word for word in common if regex.match(UNSPACED, word)]
    if len(unspaced) > len(common) / 10:
        if codebook.tokenizer.tokens == "words":
            yield (
                "text in a script without spaces, such as Chinese, is split into single "
                "characters. For whole words, segment it with spaces and set data.tokens=spaces."
            )
        elif np.mean([len(word) for word in unspaced]) > 6:
            yield "the text looks unsegmented, so whole clauses are words. Set data.tokens=words."
