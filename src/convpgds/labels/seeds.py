"""Seeds: the words, phrases or sentence by which a user names a theme. Read, checked and found."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from difflib import get_close_matches
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from convpgds.errors import UserError
from convpgds.io.yaml_files import read_yaml
from convpgds.text import Codebook, Corpus
from convpgds.text.batches import in_blocks

MAX_THEMES, MAX_SEEDS, MAX_CHARACTERS = 500, 5_000, 200
CLAUSE_WORDS = 3  # so many in a row, and a full stop, make a sentence and not a list
SENTENCE_WORDS = 4  # a seed so long, which the text lacks, describes its theme

Seeds = dict[str, list[str]]  # each theme's name, and its words and phrases as written

_EXAMPLE = "such as `Sport: [game, team, home run]`"
_BETWEEN = re.compile(r"[;\n，、；،]|,(?!\d{3}\b)")
_STOPS = ".", "?", "!", "。", "？"
_WARNED_OF = 20  # a search for the nearest words takes a tenth of a second


class Found(NamedTuple):
    """A seed in the training text."""

    theme: str
    text: str
    word: int  # its rarest, which stands for a phrase in a bag of words; 0 if one is unknown
    documents: np.ndarray  # those that hold it


def read_seeds(path: Path) -> Seeds:
    return parse_seeds(read_yaml(path), str(path))


def parse_seeds(given: Any, source: str = "seeds") -> Seeds:
    """From a mapping, or a list of them, of names to lists or to text with commas between."""
    parts = given if isinstance(given, list | tuple) else [given]
    if not all(isinstance(part, Mapping) for part in parts) or not any(parts):
        raise UserError(f"{source} needs a line for each theme, {_EXAMPLE}.")
    entries = [(" ".join(str(name).split()), own) for part in parts for name, own in part.items()]
    if len(entries) > MAX_THEMES:
        raise UserError(f"{source} names {len(entries):,} themes, and the limit is {MAX_THEMES}.")
    for name, times in Counter(name.casefold() for name, _ in entries).items():
        if not 0 < len(name) <= MAX_CHARACTERS:
            raise UserError(f"{source}: a theme's name takes 1 to {MAX_CHARACTERS} characters.")
        if times > 1:
            raise UserError(f"{source} names the theme {name!r} twice; join the two lists.")
    seeds = {name: _listed(own, f"{source}: {name!r}") for name, own in entries}
    if (n := sum(map(len, seeds.values()))) > MAX_SEEDS:
        raise UserError(f"{source} has {n:,} seeds, and the limit is {MAX_SEEDS:,}.")
    return seeds


def _listed(given: Any, place: str) -> list[str]:
    several = isinstance(given, Iterable) and not isinstance(given, str | Mapping)
    items = [item for item in (given if several else [given]) if item is not None]
    if not all(isinstance(item, str | int | float) for item in items):
        raise UserError(
            f"{place} must have a plain list, {_EXAMPLE}. Start each theme's name at the left "
            "margin, and quote a seed that holds a colon."
        )
    written = sorted(map(str, items)) if isinstance(given, set | frozenset) else map(str, items)
    parts = ([item] if _is_sentence(item) else _BETWEEN.split(item) for item in written)
    seeds = [" ".join(seed.split()) for seed in chain(*parts)]
    if any(len(seed) > MAX_CHARACTERS and not _is_sentence(seed) for seed in seeds):
        raise UserError(
            f"{place} has a seed of over {MAX_CHARACTERS} characters; add commas, or end a "
            "description with a full stop."
        )
    return list(dict.fromkeys(filter(None, seeds)))


def find_seeds(seeds: Seeds, corpus: Corpus) -> list[Found]:
    """Each seed, tokenised as the documents were. A phrase may not cross a sentence's end."""
    written = [(theme, text) for theme, texts in seeds.items() for text in texts]
    phrases = [
        corpus.codebook.word_numbers(tokens_of(text, corpus.codebook)) for _, text in written
    ]
    known = {place: words for place, words in enumerate(phrases) if len(words) and words.all()}
    holders = [[corpus.train[:0]] for _ in phrases]
    for block in in_blocks(corpus, corpus.train, n_filters=3) if known else ():
        batch = corpus.batch(block)
        text, sentences = batch.words.numpy(), batch.sentence_of_entry.numpy()
        owners = block[batch.document_of_sentence.numpy()]
        openings = np.flatnonzero(np.isin(text, [words[0] for words in known.values()]))
        opening_words = text[openings]
        for place, words in known.items():
            starts = openings[opening_words == words[0]]
            starts = starts[starts + len(words) <= len(text)]
            spans = starts[:, None] + np.arange(len(words))
            whole = (text[spans] == words).all(1) & (sentences[spans[:, -1]] == sentences[starts])
            holders[place].append(np.unique(owners[sentences[starts[whole]]]))
    return [
        Found(*written[place], int(words.max()) if place in known else 0, np.concatenate(own))
        for place, (words, own) in enumerate(zip(phrases, holders, strict=True))
    ]


def descriptions_of(seeds: Seeds, found: Iterable[Found]) -> dict[str, str]:
    """The text that stands for each theme that has only its name, or has a sentence."""
    described = {seed.theme for seed in found if _describes(seed)}
    return {
        name: ", ".join(texts) or name.replace("_", " ")
        for name, texts in seeds.items()
        if name in described or not texts
    }


def _describes(seed: Found) -> bool:
    text = seed.text
    may = len(text.split()) >= SENTENCE_WORDS or text.endswith((".", "?", "。", "？"))
    return _is_sentence(text) or (may and not len(seed.documents))


def _is_sentence(text: str) -> bool:
    """Unlike a list that happens to end in a stop, such as `america, white house, u.s.`"""
    longest = max(len(part.split()) for part in _BETWEEN.split(text))
    return longest >= CLAUSE_WORDS and text.rstrip().endswith(_STOPS)


def check_seeds(seeds: Seeds, corpus: Corpus) -> tuple[Seeds, list[str]]:
    """The themes that are described or have a seed in the training text, and what is amiss."""
    found = find_seeds(seeds, corpus)
    described = descriptions_of(seeds, found).keys()
    lacking = [seed for seed in found if not len(seed.documents) and seed.theme not in described]
    warnings = [_why_lacking(seed, corpus.codebook) for seed in lacking[:_WARNED_OF]]
    if len(lacking) > _WARNED_OF:
        warnings.append(f"the text lacks {len(lacking) - _WARNED_OF:,} more seeds.")
    alive = {seed.theme for seed in found if len(seed.documents)} | described
    if not alive:
        raise UserError("\n  ".join(["The training text holds none of the seeds:", *warnings]))
    lost = [name for name in seeds if name not in alive]
    warnings += [
        f"the theme {name!r} is left out: the text has none of its seeds." for name in lost
    ]
    kept = {name: texts for name, texts in seeds.items() if name in alive}
    return kept, warnings + list(_shared(found, corpus.codebook))[:_WARNED_OF]


def tokens_of(text: str, codebook: Codebook) -> tuple[str, ...]:
    return tuple(chain.from_iterable(codebook.tokenizer.split(text)))


def _why_lacking(seed: Found, codebook: Codebook) -> str:
    named, tokens = f"the seed {seed.text!r} of {seed.theme!r}", tokens_of(seed.text, codebook)
    if not tokens:
        return f"{named} is unused: it has only punctuation, a link or data.stop_words."
    if seed.word:
        return f"{named} is not in the text as one phrase. For single words, put commas between."
    word = tokens[codebook.word_numbers(tokens).argmin()]
    nearest = ", ".join(get_close_matches(word, codebook.words[1:], 3, cutoff=0))
    which = f"has {word!r}, which is" if len(tokens) > 1 else "is"
    return f"{named} {which} not in the text, or too rare. The nearest words are: {nearest}."


def _shared(found: list[Found], codebook: Codebook) -> Iterator[str]:
    owners: dict[tuple[str, ...], str] = {}
    for seed in (seed for seed in found if len(seed.documents)):
        if (first := owners.setdefault(tokens_of(seed.text, codebook), seed.theme)) != seed.theme:
            yield f"{seed.text!r} seeds both {first!r} and {seed.theme!r}, so it parts neither."
