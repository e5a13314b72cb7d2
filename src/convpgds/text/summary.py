"""What was read: as counts to store, and as lines to print."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from convpgds.errors import printable
from convpgds.text.codebook import Codebook
from convpgds.text.document import PARTS
from convpgds.text.doubts import doubts, shared_counts
from convpgds.text.splits import Split
from convpgds.text.store import Store

_CLASSES_SHOWN = 12


class Account(NamedTuple):
    counts: dict[str, int]  # rows = documents + dropped_empty + dropped_by_limits
    warnings: list[str]


def account_for(
    store: Store, codebook: Codebook, split: Split, more: Sequence[str] = ()
) -> Account:
    parts, lengths = _parts(split), np.diff(store.token_offsets)
    n_documents = int(np.count_nonzero(lengths[np.concatenate(list(parts.values()))]))
    n_empty = int(np.count_nonzero(lengths == 0))
    counts = {
        "rows": len(store),
        "documents": n_documents,
        "sentences": len(store["sentence_offsets"]) - 1,
        "tokens": len(store["tokens"]),
        "vocabulary": len(codebook.words),
        "classes": len(codebook.classes),
        "truncated": int(np.count_nonzero(store["truncated"])),
        "copies": int(np.count_nonzero(store.originals != np.arange(len(store)))),
        "dropped_empty": n_empty,
        "dropped_by_limits": len(store) - n_empty - n_documents,
        **{f"skipped_{kind}": n for kind, n in store.dropped.items()},
    }
    for name, part in parts.items():
        counts[f"{name}_documents"] = len(part)
        counts[f"{name}_labelled"] = int(np.count_nonzero(split.labelled[part]))
    counts |= {f"{name}_shared": n for name, n in shared_counts(store, split).items()}
    warnings = [*store.warnings, *doubts(store, codebook, split, _labels(store, split)), *more]
    return Account(counts, list(map(printable, warnings)))


def summarise(store: Store, codebook: Codebook, split: Split, more: Sequence[str] = ()) -> str:
    n, warnings = account_for(store, codebook, split, more)
    lines = [
        f"Read {n['rows']:,} rows: {n['sentences']:,} sentences, {n['tokens']:,} tokens, "
        f"{n['dropped_empty']:,} empty rows."
    ]
    if skipped := [f"{k:,} {kind.replace('_', ' ')}" for kind, k in store.dropped.items()]:
        lines.append(f"Skipped {', '.join(skipped)}.")
    if n_unused := n["dropped_by_limits"]:
        lines.append(f"{n_unused:,} rows are left out by the limits on documents or their length.")
    if n["copies"]:
        lines.append(f"{n['copies']:,} documents are copies of an earlier one.")
    if n_cut := n["truncated"]:
        limit = codebook.tokenizer.max_tokens
        lines.append(f"{n_cut:,} documents were truncated (data.max_tokens is {limit:,}).")
    lines.append(f"Vocabulary: {n['vocabulary']:,} words.")

    unknown = codebook.word_numbers(store.spellings) == 0
    for name, part in _parts(split).items():
        if not len(part) and not codebook.classes:
            continue
        counts = store.count_spellings(part)
        lines.append(
            f"  {name:<10} {len(part):>9,} documents {n[f'{name}_labelled']:>9,} labelled "
            f"{counts[unknown].sum() / max(counts.sum(), 1):>6.1%} unknown words"
        )
    if store["labelled"].any() and not codebook.classes:
        lines.append("No label is used for learning.")
    else:
        lines.append(_classes_line(codebook, sum(_labels(store, split).values(), Counter())))
    return "\n".join(lines + [f"Warning: {warning}" for warning in warnings])


def _parts(split: Split) -> dict[str, np.ndarray]:
    return dict(zip(PARTS, (split.train, split.validation, split.test), strict=True))


def _labels(store: Store, split: Split) -> dict[str, Counter[str]]:
    """For each part, how many of its documents have each label."""
    parts = _parts(split).items()
    return {name: Counter(store.count_labels(part[split.labelled[part]])) for name, part in parts}


def _classes_line(codebook: Codebook, labels: Counter[str]) -> str:
    if not codebook.classes:
        return "No labels. If the file has some, name their column with data.label."
    known = Counter({name: labels[name] for name in codebook.classes if labels[name]})
    shown = [f"{name!r} {count:,}" for name, count in known.most_common(_CLASSES_SHOWN)]
    several = ", several a document" if codebook.multilabel else ""
    counted = f", with their documents in all three parts: {', '.join(shown)}" if shown else ""
    more = ", ..." if len(known) > len(shown) else "."
    return f"{len(codebook.classes):,} classes{several}{counted}{more}"
