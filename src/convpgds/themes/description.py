"""What each theme is about: its name, words, phrases and documents, and any reason to doubt it."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import regex

from convpgds.evaluation.coherence import TOP_WORDS, meeting_lift
from convpgds.features.pieces import Pieces
from convpgds.features.sample import Sample
from convpgds.model.state import Globals
from convpgds.text import Corpus
from convpgds.text.patterns import UNSPACED, lone_character
from convpgds.themes.phrases import find_phrases
from convpgds.themes.records import Theme
from convpgds.themes.shares import members_of, theme_rates, to_shares

WORDS_KEPT, DOCUMENTS_KEPT = 20, 10
RELEVANCE = 0.6  # lambda of Sievert and Shirley (2014): 1 ranks by frequency, and 0 by lift
FEW_DOCUMENTS = 10  # a word in this many counts half
FAINT = 1e-3  # of the first word's weight: a word with less is only the prior's
SMALL_SHARE = 0.15  # of an even share
WEAK_LIFT = 1.5
SPLIT_OVERLAP = 0.65
# No number or lone letter. One of hiragana is a particle or a verb's ending.
_TELLING = regex.compile(rf"\p{{L}}.|.\p{{L}}|(?!\p{{Hiragana}}){UNSPACED}|\p{{Hangul}}")
# Some English grammar can tell subjects apart, as `his` does sport, and yet names none.
_GRAMMAR = regex.compile(
    r"(i|you|he|she|it|we|they|that|there|let|what|who|where|when|why|how)(['’]\w+)?|\w+n['’]t"
    r"|my|your|his|him|her|our|their|is|are|was|were|been|being|do|does|did|has|have|had"
    r"|would|could|should|if|not|than|many|most"
)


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
    filter_weights: Sequence[float],
    sample: Sample,
    tokens: np.ndarray,
) -> list[Theme]:
    """`outlines` that have their sizes, described from a sample's `document_themes` [n, M].

    The user's edits stay.
    """
    given = model, filter_weights, sample, tokens
    subthemes = [each for theme in outlines for each in theme.subthemes]
    finer = {each.id: each for each in _described(subthemes, *given)} if subthemes else {}
    return [
        replace(theme, subthemes=[finer[each.id] for each in theme.subthemes])
        for theme in _described(outlines, *given)
    ]


def _described(
    outlines: Sequence[Theme],
    model: Globals,
    filter_weights: Sequence[float],
    sample: Sample,
    tokens: np.ndarray,
) -> list[Theme]:
    tokens = tokens @ members_of(outlines, model)
    corpus, rows, pieces = sample.corpus, sample.rows, sample.pieces
    vocabulary, (rates, background) = corpus.codebook.words, theme_rates(outlines, model)
    shares = np.nan_to_num(to_shares(tokens))  # a document with no theme counts for none
    weights = relevance(rates, background, pieces, vocabulary)
    best = [_best(column * (column > FAINT * column.max()), WORDS_KEPT) for column in weights.T]
    naming = np.array([not _GRAMMAR.fullmatch(word) for word in vocabulary])
    assigned = _token_themes(corpus, rows, tokens, rates * naming[:, None], background)
    phrases = find_phrases(corpus, rows, assigned, len(best))
    typical = shares**2 * np.log1p(tokens.clip(max=50))

    themes: list[Theme] = []
    for m, theme in enumerate(outlines):
        words = [{"word": vocabulary[w], "weight": float(weights[w, m])} for w in best[m]]
        listed = [vocabulary[w] for w in best[m]], [phrase["text"] for phrase in phrases[m]]
        name = _name(*listed, themes, corpus.codebook.tokenizer.rules) or f"Theme {theme.id}"
        themes.append(
            replace(
                theme,
                name=theme.name if theme.named else name,
                words=words,
                phrases=phrases[m],
                documents=[corpus.ids[row] for row in rows[_best(typical[:, m], DOCUMENTS_KEPT)]],
                topics=sorted(theme.topics, key=lambda k: -filter_weights[k]),
            )
        )
    lifts = [meeting_lift(pieces.counts, each[:TOP_WORDS]) for each in best]
    return _flagged(themes, lifts, weights)


def relevance(
    rates: np.ndarray, background: np.ndarray, pieces: Pieces, vocabulary: list[str]
) -> np.ndarray:
    """[V, M] how well each word stands for each theme; columns sum to 1.

    Its rate, discounted where other themes share it and where a few documents hold most of it.
    """
    ownership = rates / (rates.sum(1) + background)[:, None]
    spread = pieces.counts.sign().sum(0) + 1
    breadth = spread / (pieces.counts.sum(0) + 1) * spread / (spread + FEW_DOCUMENTS)
    telling = [bool(_TELLING.search(word)) and not _GRAMMAR.fullmatch(word) for word in vocabulary]
    weights = rates * ownership ** (1 / RELEVANCE - 1)
    weights *= (breadth * np.where(telling, 1, 1e-3))[:, None]
    return weights / weights.sum(0).clip(1e-300)


def _best(scores: np.ndarray, n: int) -> np.ndarray:
    best = np.argsort(-scores, kind="stable")[:n]
    return best[scores[best] > 0]


def _token_themes(
    corpus: Corpus, rows: np.ndarray, tokens: np.ndarray, rates: np.ndarray, background: np.ndarray
) -> np.ndarray:
    """[N] each token's likeliest theme, given its document's `tokens` [n, M]; -1 is background."""
    lengths, usual = corpus.token_counts[rows], rates.sum(0) / (rates.sum() + background.sum())
    thetas = (tokens / lengths[:, None].clip(1) / usual.clip(1e-12)).astype(np.float32)
    words, owners = corpus.batch(rows).words.numpy(), np.arange(len(rows)).repeat(lengths)
    themes, rates = np.full(len(words), -1), rates.astype(np.float32)
    free = np.flatnonzero(rates.sum(1)[words])
    for block in np.array_split(free, len(free) * len(usual) // 2_000_000 + 1):
        claims = rates[words[block]] * thetas[owners[block]]
        themes[block] = np.where(claims.max(1) > background[words[block]], claims.argmax(1), -1)
    return themes


def _name(words: list[str], phrases: list[str], others: list[Theme], rules: int) -> str:
    """Three words of different stems; or phrases, where a token is only a character.

    The third gives way to a later one if one of the `others` has the same three.
    """
    character = lone_character(rules)
    if len(phrases) > 1 and sum(bool(character.fullmatch(word)) for word in words[:5]) > 2:
        words = phrases
    chosen: list[str] = []
    for word in words:
        if not any(word.startswith(o[:5]) or o.startswith(word[:5]) for o in chosen):
            chosen.append(word)
    taken = [set(theme.name.split(", ")) for theme in others]
    names = ([*chosen[:2], third] for third in chosen[2:])
    return ", ".join(next((name for name in names if set(name) not in taken), chosen[:3]))


def _flagged(themes: list[Theme], lifts: list[float], weights: np.ndarray) -> list[Theme]:
    overlaps = np.sqrt(weights).T @ np.sqrt(weights)  # Bhattacharyya: 1 is the same words
    np.fill_diagonal(overlaps, 0)
    flagged = []
    for theme, lift, overlap in zip(themes, lifts, overlaps, strict=True):
        twin = themes[overlap.argmax()].id
        doubts = {
            "Weak: it holds very little of the text.": theme.share < SMALL_SHARE / len(themes),
            "Weak: its words meet little more often than by chance.": lift < WEAK_LIFT,
            f"Split in two: theme {twin} has much the same words.": overlap.max() > SPLIT_OVERLAP,
        }
        flagged.append(replace(theme, flags=[text for text, holds in doubts.items() if holds]))
    return flagged
