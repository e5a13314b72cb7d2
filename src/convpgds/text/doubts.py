"""What looks wrong about a corpus: warnings that name a cause and its remedy."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping

import numpy as np
import regex

from convpgds.text.codebook import Codebook
from convpgds.text.labels import WRITTEN_LIST, are_marks, is_number, loosely
from convpgds.text.patterns import UNSPACED, lone_character
from convpgds.text.splits import MIN_DIFFERENT_TEXTS, Split
from convpgds.text.store import UNASSIGNED, Store

_MISSING = {"na", "n/a", "nan", "null", "<na>", "\\n", "?", "-", "--", "unlabeled", "unlabelled"}
_MISSING |= {"."}  # as SAS, Stata and SPSS write it
_MISSING_IF_MOST = {"none", "nil", "unknown", "unk", "missing", "todo", "tbd"}  # or else a class
_SPREADSHEET_ERROR = regex.compile(r"#(N/A|NV|[A-Z/0]+[!?])")
_MISSING_NUMBERS = (-1, -9, -99, -100, -999, -9999)


def doubts(
    store: Store, codebook: Codebook, split: Split, labels: Mapping[str, Counter[str]]
) -> Iterator[str]:
    """`labels` counts those of each part."""
    if codebook.classes:
        counts = sum(labels.values(), Counter[str]())
        yield from _missing_marks(counts)
        yield from _spellings(counts, codebook)
        yield from _second_header(store, counts)
        yield from _not_classes(counts)
        yield from _scores(codebook, labels["test"])
    yield from _shared_texts(store, split)
    yield from _scripts(codebook)


def _some(names: Iterable[str]) -> str:
    names = list(names)
    return ", ".join(repr(name[:60]) for name in names[:5]) + (", ..." if len(names) > 5 else "")


def _missing_marks(counts: Counter[str]) -> Iterator[str]:
    marks = [n for n in counts if n.lower() in _MISSING or _SPREADSHEET_ERROR.fullmatch(n)]
    marks = [n for n in marks if "-" not in n or n.replace("-", "+") not in counts]  # as on a scale
    marks += [n for n in counts if n.lower() in _MISSING_IF_MOST and 2 * counts[n] > counts.total()]
    numbers = {name: float(name) for name in counts if is_number(name)}
    for name, value in numbers.items():
        others = set(numbers.values()) - {value}
        # -1 is an ordinary class of a scale that has its mirror image and no more.
        on_scale = -value in others and max(others) == -min(numbers.values())
        in_most = counts[name] > (0.6 if others == {1} else 0.5) * counts.total()
        alone = min(others, default=0) >= 0
        if value in _MISSING_NUMBERS and (in_most or (alone and not on_scale)):
            marks.append(name)
    if marks:
        listed = ",".join(name if is_number(name) else f"'{name}'" for name in marks[:5])
        yield (
            f"{_some(marks)} is taken as a class, of {sum(counts[name] for name in marks):,} "
            f'documents. Leave the cell blank for an unlabelled row, or set "data.unlabelled='
            f'[{listed}]".'
        )


def _spellings(counts: Counter[str], codebook: Codebook) -> Iterator[str]:
    """Classes that are one, written in two ways; and several, written as one."""
    classes = sorted(counts)
    spellings = Counter(map(loosely, classes))
    if alike := sorted((name for name in classes if spellings[loosely(name)] > 1), key=loosely):
        yield (
            f"labels that look alike are separate classes: {_some(alike)}. Give each class one "
            "spelling in the file."
        )
    fractions = [name for name in classes if is_number(name) and float(name) % 0.5]
    if len(fractions) > (1 if codebook.multilabel else 20):
        yield (
            f"each of {len(fractions):,} fractions is taken as a class ({_some(fractions)}). Round "
            "scores to a few classes in the file."
        )
    lists = [name for name in classes if WRITTEN_LIST.fullmatch(name)]
    if any(name == "[]" or regex.search(r"""['",]|\d\.? +\d""", name) for name in lists):
        yield (
            f"each list is taken as one class ({_some(lists)}). To read the labels inside, set "
            "data.multilabel=true."
        )
        return
    for separator in ";|,/ ":
        if joined := joined_classes(classes, separator):
            yield (
                f"{_some(joined)} is taken as one class. For several labels a document, set "
                f"\"data.label_separator='{separator}'\"."
            )
            return


def joined_classes(classes: list[str], separator: str) -> list[str]:
    """Those made of other classes, or of parts that recur in other places."""
    pieces = {name: [part.strip() for part in name.split(separator)] for name in classes}
    joined = {name: parts for name, parts in pieces.items() if len(parts) > 1}
    if are_marks(pieces.values()):
        return classes
    if separator in "/ ":  # which ordinary names hold too
        return [name for name, parts in joined.items() if all(part in pieces for part in parts)]
    places = defaultdict(set)
    for parts in joined.values():
        for place, part in enumerate(parts):
            places[part].add(place)
    return list(joined) if any(p in pieces or len(places[p]) > 1 for p in places) else []


def _second_header(store: Store, counts: Counter[str]) -> Iterator[str]:
    """The only classes with one document are those of the first rows."""
    lonely = {name for name, count in counts.items() if count == 1}
    first = store.count_labels(np.arange(min(len(lonely), 3, len(store))))
    noted = any("data.skip_rows" in warning for warning in store.warnings)
    if lonely and set(first) == lonely and counts.total() >= 5 * len(counts) and not noted:
        yield (
            f"only the first rows have the labels {_some(first)}. If those rows are more of the "
            f"header, set data.skip_rows={len(lonely)}."
        )


def _not_classes(counts: Counter[str]) -> Iterator[str]:
    lonely = [name for name, count in counts.items() if count == 1]
    if len(lonely) >= 10 and 2 * len(lonely) > counts.total():
        yield (
            f"most documents have a label of their own ({_some(lonely)}), as ids or texts would. "
            "Check data.label and data.text."
        )


def _scores(codebook: Codebook, test_labels: Counter[str]) -> Iterator[str]:
    classes = codebook.classes
    if len(classes) == 1 and not codebook.multilabel:
        yield "there is only one class, so there is nothing to tell apart."
    if unseen := sorted(set(test_labels) - set(classes)):
        fate = "are not scored" if codebook.multilabel else "count as errors"
        yield (
            f"{sum(test_labels[name] for name in unseen):,} test labels are of classes with no "
            f"training label ({_some(unseen)}), and {fate}."
        )
    if test_labels and (unscored := [name for name in classes if name not in test_labels]):
        yield (
            f"{len(unscored):,} of {len(classes):,} classes go unscored, since the test part has "
            f"no document of them: {_some(unscored)}."
        )


def _shared_texts(store: Store, split: Split) -> Iterator[str]:
    for name, n in shared_counts(store, split).items():
        if n:
            given = (store["parts"] != UNASSIGNED).any()
            few = len(np.unique(store.originals)) < MIN_DIFFERENT_TEXTS
            remedy = "Remove the copies"
            if few:
                remedy = "There are too few different texts to keep copies in one part"
            elif given:
                remedy += ", or set data.split=null for a split that keeps them in one part"
            yield (
                f"{n:,} of {len(getattr(split, name)):,} {name} documents are copies of ones that "
                f"the model learns from, which flatters its scores. {remedy}."
            )


def shared_counts(store: Store, split: Split) -> dict[str, int]:
    """How many held-out documents have the same tokens as one in an earlier part."""
    train, validation, test = (
        store.originals[part] for part in (split.train, split.validation, split.test)
    )
    return {
        "validation": int(np.isin(validation, train).sum()),
        "test": int(np.isin(test, np.r_[train, validation]).sum()),
    }


def _scripts(codebook: Codebook) -> Iterator[str]:
    common, tokenizer = codebook.words[1:1000], codebook.tokenizer
    if tokenizer.tokens == "words":
        if sum(map(bool, map(lone_character(tokenizer.rules).match, common))) > len(common) / 10:
            yield (
                "text in a script without spaces is split into single characters. For whole "
                "words, segment it with spaces and set data.tokens=spaces."
            )
    else:
        lengths = [len(word) for word in common if regex.match(UNSPACED, word)]
        if len(lengths) > len(common) / 10 and np.mean(lengths) > 6:
            yield "the text looks unsegmented, so whole clauses are words. Set data.tokens=words."
