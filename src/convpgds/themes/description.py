"""What each theme is about: its name, words, phrases and documents, and any reason to doubt it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from sklearn.preprocessing import normalize

from convpgds.features.sample import Sample
from convpgds.model.state import Globals
from convpgds.themes.doubts import NOISE, find_doubts
from convpgds.themes.grammar import language_weights
from convpgds.themes.naming import Encode, Meaning, name_themes
from convpgds.themes.phrases import find_phrases
from convpgds.themes.records import Theme
from convpgds.themes.runs import Runs, Uses
from convpgds.themes.shares import heaviest, members_of, theme_rates, to_shares

WORDS_KEPT, DOCUMENTS_KEPT = 20, 10
RELEVANCE = 0.6  # lambda of Sievert and Shirley (2014): 1 ranks by frequency, and 0 by lift
FEW_DOCUMENTS = 10  # a word in this many counts half
FAINT = 1e-3  # of the first word's weight: a word with less is only the prior's
ENOUGH_TOKENS = 50  # of a theme: more make a document no better an example
_BLOCK_CELLS = 4_000_000  # sentences times themes


def blank_themes(model: Globals, names: Sequence[str] = ()) -> list[Theme]:
    """A record for each of the model's own themes, with its filters. The first take `names`."""
    owners, named = model.theme_of_filter.cpu().numpy(), dict(enumerate(names))

    def blank(number: int, leaves: Sequence[int]) -> Theme:
        return Theme(number, "", 0.0, [], [], [], np.flatnonzero(np.isin(owners, leaves)).tolist())

    themes = [blank(m, [m]) for m in range(model.settings.themes)]
    if model.settings.subthemes:
        parents = model.theme_of_subtheme.cpu().numpy()
        for m in range(len(themes)):
            own = np.flatnonzero(parents == m).tolist()
            themes[m] = replace(blank(m, own), subthemes=[blank(s, [s]) for s in own])
    return [replace(t, name=named.get(t.id, ""), named=t.id in named) for t in themes]


def describe_themes(
    outlines: Sequence[Theme],
    model: Globals,
    sample: Sample,
    tokens: np.ndarray,
    noise: bool = False,
) -> list[Theme]:
    """`outlines` that have their sizes, described from a sample's `document_themes` [n, M].

    The user's edits stay. Where the sample has vectors, meaning helps to choose the names.
    """
    runs, source = Runs(sample, model.background_words.cpu().numpy()), sample.source
    filter_weights = model.factor_weights.sum(0).tolist()
    encode = source.vectoriser.encode if source.provenance.probe is not None else None

    def described(themes: Sequence[Theme], noun: str) -> list[Theme]:
        level = Level(runs, tokens @ members_of(themes, model), *theme_rates(themes, model))
        return [
            replace(
                theme,
                topics=sorted(theme.topics, key=lambda k: -filter_weights[k]),
                flags=[NOISE] if noise else theme.flags,
            )
            for theme in level.describe(themes, noun, encode)
        ]

    subthemes = [each for theme in outlines for each in theme.subthemes]
    finer = {each.id: each for each in described(subthemes, "subtheme")} if subthemes else {}
    return [
        replace(theme, subthemes=[finer[each.id] for each in theme.subthemes])
        for theme in described(outlines, "theme")
    ]


@dataclass(frozen=True)
class Level:
    """M themes, or subthemes, in the n documents of a sample."""

    runs: Runs
    tokens: np.ndarray  # [n, M]
    rates: np.ndarray  # [V, M]
    background: np.ndarray  # [V] rates

    def describe(self, themes: Sequence[Theme], noun: str, encode: Encode | None) -> list[Theme]:
        runs, weights, sample = self.runs, self.weights, self.runs.sample
        best = [_best(own * (own > FAINT * own.max()), WORDS_KEPT) for own in weights.T]
        uses = Uses(runs, self.theme_of_sentence, len(themes))
        given = [theme.name if theme.named else "" for theme in themes]
        names = name_themes(uses, weights, self.spoken, given, self._meaning(encode))
        phrases, typical = find_phrases(uses, self.spoken), self.typicality
        sizes = self.lengths, len(sample.corpus)
        flags = find_doubts(themes, noun, weights, best, sample.pieces.counts, *sizes)
        return [
            replace(
                theme,
                name=names[m] or f"{noun.title()} {theme.id}",
                words=[
                    {"word": runs.vocabulary[w], "weight": float(weights[w, m])} for w in best[m]
                ],
                phrases=phrases[m],
                documents=[
                    sample.corpus.ids[r] for r in sample.rows[_best(typical[:, m], DOCUMENTS_KEPT)]
                ],
                flags=flags[m],
            )
            for m, theme in enumerate(themes)
        ]

    @cached_property
    def shares(self) -> np.ndarray:
        """[n, M] with zeros for a document that has no theme."""
        return np.nan_to_num(to_shares(self.tokens))

    @cached_property
    def ownership(self) -> np.ndarray:
        """[V, M] the share of each word's uses."""
        return (self.rates / (self.rates.sum(1) + self.background)[:, None]).astype(np.float32)

    @cached_property
    def spoken(self) -> np.ndarray:
        """[V, M] `language_weights`."""
        runs = self.runs
        return language_weights(runs.languages, runs.bags, self.shares * runs.voices[:, None])

    @cached_property
    def weights(self) -> np.ndarray:
        """[V, M] `relevance`, in each theme's language."""
        return relevance(self.rates * self.spoken, self.ownership, self.runs)

    @property
    def theme_of_sentence(self) -> np.ndarray:
        """[T] a document's heaviest theme, or another of its own that has the sentence's words."""
        owners, bags = self.runs.document_of_sentence, self.runs.sentence_bags
        several, step = np.bincount(owners)[owners] > 1, _BLOCK_CELLS // self.shares.shape[1] + 1
        themes = np.full(len(owners), -1)
        for block in (slice(start, start + step) for start in range(0, len(owners), step)):
            claims = (bags[block] @ self.ownership) * several[block, None] + 0.1
            claims *= np.sqrt(self.shares[owners[block]])
            themes[block] = np.where(claims.any(1), claims.argmax(1), -1)
        return themes

    @property
    def typicality(self) -> np.ndarray:
        """[n, M] high for a document that is wholly of a theme, in its words, and not too short."""
        cosines = normalize(self.runs.bags.sign()) @ np.sqrt(self.weights)
        return self.shares**2 * np.log1p(self.tokens.clip(max=ENOUGH_TOKENS)) * cosines

    @property
    def lengths(self) -> np.ndarray:
        """[M] the median number of telling words in the texts that have each theme first."""
        runs, first = self.runs, heaviest(to_shares(self.tokens))
        words = runs.bags.sign() @ ~(runs.common | runs.function_words)
        words, first = words.repeat(runs.voices), first.repeat(runs.voices)
        own = (words[first == m] for m in range(self.shares.shape[1]))
        return np.array([np.median(each) if len(each) else 0 for each in own])

    def _meaning(self, encode: Encode | None) -> Meaning | None:
        """A long document's vector is the sum of its pieces'."""
        sample = self.runs.sample
        if sample.meaning is None:
            return None
        vectors = np.zeros((len(sample.rows), sample.meaning.shape[1]), np.float32)
        np.add.at(vectors, sample.owners, sample.meaning)
        return Meaning(normalize(vectors), self.shares * self.runs.voices[:, None], encode)


def relevance(rates: np.ndarray, ownership: np.ndarray, runs: Runs) -> np.ndarray:
    """[V, M] how well each word stands for each theme; columns sum to 1.

    Its rate, discounted where other themes share it and where a few documents hold most of it.
    """
    counts, voices = runs.sample.pieces.counts, runs.sample.voices
    spread = voices @ counts.sign() + 1
    breadth = spread / (voices @ counts + 1) * spread / (spread + FEW_DOCUMENTS)
    weights = ownership ** (1 / RELEVANCE - 1)
    weights *= rates * (breadth * np.where(runs.telling, 1, FAINT / 10))[:, None]
    return weights / weights.sum(0).clip(1e-30)


def _best(scores: np.ndarray, n: int) -> np.ndarray:
    found = np.flatnonzero(scores > 0)
    return found[np.argsort(-scores[found], kind="stable")[:n]]
