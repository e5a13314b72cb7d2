"""The runs of words that recur in a sample, from which phrases and names are chosen."""

from collections import Counter

import numpy as np
import regex
from scipy import sparse

from convpgds.features.copies import SHORT_ANSWER, count_voices
from convpgds.features.sample import Sample
from convpgds.text.patterns import UNSPACED
from convpgds.themes.grammar import find_grammar

LONGEST = 4  # tokens
_BOUND_SHARE, _BOUND_USES, _CLOSING_SHARE = 0.6, 3, 0.05  # see `_ends_well`
_VOTERS = 10  # the most occurrences that vote on a spelling
# No number or lone letter. One of hiragana is a particle or a verb's ending.
_WORD = regex.compile(rf"\p{{L}}.|.\p{{L}}|(?!\p{{Hiragana}}){UNSPACED}|\p{{Hangul}}")
_UNBROKEN = regex.compile(r"(?:[\w\p{M}'’&+#-]|/(?!/)|(?<=\b\w{1,3})\.|(?<!-) (?!-))+")


class Runs:
    """R runs of one to `LONGEST` known words, with no function word at an end.

    They have O occurrences, in the T sentences of the sample's n documents.
    """

    def __init__(self, sample: Sample, common: np.ndarray) -> None:
        """`common` [V] are the background's words."""
        corpus, batch = sample.corpus, sample.corpus.batch(sample.rows)
        self.sample, self.common, self.vocabulary = sample, common, corpus.codebook.words
        self.document_of_sentence = batch.document_of_sentence.numpy()
        self._words, self._sentences = batch.words.numpy(), batch.sentence_of_entry.numpy()
        self._bounds = batch.entry_offsets.numpy()
        self._firsts = self._bounds[batch.document_offsets.numpy()]
        self.voices = count_voices(corpus.token_counts[sample.rows], sample.copies)  # [n]
        self.sentence_bags, self.bags = self._bags(self._bounds), self._bags(self._firsts)
        self.function_words, self.languages = find_grammar(self.bags, self.vocabulary, common)
        self.telling = ~self.function_words & [bool(_WORD.search(w)) for w in self.vocabulary]
        self._places: dict[int, np.ndarray] = {}

        # [R, LONGEST] padded with 0; and each occurrence's run and first token [O]
        self.words, self.run, self._starts = self._find()
        self.lengths = (self.words > 0).sum(1)  # [R]
        self.sentence = self._sentences[self._starts]  # [O]
        self.document = self.document_of_sentence[self.sentence]
        self.weight = (self.voices[self.document_of_sentence] / self._repeats())[self.sentence]
        before = np.r_[0, np.cumsum(~self.function_words[self._words])]
        inside = before[self._starts + self.lengths[self.run]] - before[self._starts]
        self.is_whole = inside == np.diff(before[self._firsts])[self.document]  # all that it says

    @property
    def completeness(self) -> np.ndarray:
        """[R] the share of uses that a function word or the sentence's end follows."""
        ends = self._starts + self.lengths[self.run]
        last = ends == self._bounds[self.sentence + 1]
        complete = last | self.function_words[self._words[ends - last]]
        return np.bincount(self.run, complete, len(self.words)) / np.bincount(self.run).clip(1)

    def in_language(self, runs: np.ndarray, spoken: np.ndarray) -> np.ndarray:
        """[r] the least of the weights `spoken` [V] among the telling words of each of `runs`."""
        words = self.words[runs]
        return np.where((words > 0) & ~self.function_words[words], spoken[words], 1).min(1)

    def as_written(self, occurrences: np.ndarray) -> str | None:
        """By a vote, in which headlines and the openings of sentences count for little.

        None if punctuation mostly breaks the run.
        """
        votes: Counter[str] = Counter()
        documents = self.document[occurrences]
        sizes = self._firsts[documents + 1] - self._firsts[documents]  # a voter is tokenised again
        for each in occurrences[np.argsort(sizes, kind="stable")[:_VOTERS]].tolist():
            start = self._starts[each]
            form = self._text(int(self.document[each]), start, self.lengths[self.run[each]])
            opens = start == self._bounds[self.sentence[each]] and not form.islower()
            votes[form] += 1 if form.isupper() else 4 if opens else 10
            if votes[form] >= 20:
                break
        form = votes.most_common(1)[0][0]
        return form if _UNBROKEN.fullmatch(form) else None

    def _text(self, document: int, start: int, length: int) -> str:
        corpus = self.sample.corpus
        text = corpus.texts[self.sample.rows[document]]
        if document not in self._places:
            self._places[document] = np.array(corpus.codebook.tokenizer.places(text), np.int32)
        places = self._places[document][start - self._firsts[document] :]
        return " ".join(text[places[0, 0] : places[length - 1, 1]].split())

    def _bags(self, bounds: np.ndarray) -> sparse.csr_array:
        """[.., V] counts of the known words between each two `bounds`."""
        cells = (self._words > 0).astype(np.float32), self._words, bounds
        bags = sparse.csr_array(cells, (len(bounds) - 1, len(self.vocabulary)), copy=True)
        bags.sum_duplicates()
        bags.eliminate_zeros()
        return bags

    def _repeats(self) -> np.ndarray:
        """[T] how often a long sentence occurs, so that a standard line counts once."""
        wordings = np.bincount(self._sentences, np.sqrt(self._words + 0.5), len(self._bounds) - 1)
        _, which, times = np.unique(wordings, return_inverse=True, return_counts=True)
        return np.where(np.diff(self._bounds) > SHORT_ANSWER, times[which], 1)

    def _find(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each length extends the runs that recurred at the length before."""
        words, size = self._words, len(self.vocabulary)
        stops, voices = self._bounds[1:][self._sentences], self.voices[self.document_of_sentence]
        starts = np.flatnonzero(~self.function_words[words] & (words > 0))
        ends_well = self._ends_well(stops)
        which, found, n_runs = np.zeros(len(starts), np.int64), [], 0
        for length in range(1, LONGEST + 1):
            room = starts + length <= stops[starts]
            room[room] = words[starts[room] + length - 1] > 0
            starts, keys = starts[room], which[room] * size + words[starts[room] + length - 1]
            _, first, which = np.unique(keys, return_index=True, return_inverse=True)
            recurs = np.bincount(which, voices[self._sentences[starts]]) >= min(length, 2)
            spelled = words[starts[first, None] + np.arange(length)]
            kept = recurs & (
                2 * np.bincount(which, ends_well[starts + length - 1]) >= np.bincount(which)
            )
            numbers, own = n_runs + kept.cumsum() - 1, kept[which]
            padded = np.pad(spelled[kept], ((0, 0), (0, LONGEST - length)))
            found.append((padded, numbers[which[own]], starts[own]))
            starts, which, n_runs = (
                starts[recurs[which]],
                which[recurs[which]],
                n_runs + len(padded),
            )
        spellings, runs, places = map(np.concatenate, zip(*found, strict=True))
        return spellings, runs, places

    def _ends_well(self, stops: np.ndarray) -> np.ndarray:
        """bool [N] whether a run may end at each token, given where its sentence `stops` [N].

        A word is bound to the next if it seldom comes without it. No run parts `health care`, and
        one may end in `top up`, which can close a sentence as `lack of` cannot.
        """
        words, function = self._words, self.function_words[self._words]
        firsts = np.flatnonzero((np.arange(len(words)) + 1 < stops) & ~function & (words > 0))
        keys = words[firsts] * len(self.vocabulary) + words[firsts + 1]
        _, which, uses = np.unique(keys, return_inverse=True, return_counts=True)
        closing = np.bincount(which, firsts + 2 == stops[firsts]) >= np.maximum(
            _CLOSING_SHARE * uses, 3
        )
        least = np.maximum(_BOUND_SHARE * np.bincount(words)[words[firsts]], _BOUND_USES)
        bound = (uses[which] >= least) & (words[firsts + 1] > 0)
        bound = firsts[bound & (closing[which] | ~function[firsts + 1])]
        well = ~function
        well[bound + 1] = True
        well[bound] = False
        return well


class Uses:
    """How M themes use the runs. A document counts once for each theme and run."""

    def __init__(self, runs: Runs, theme_of_sentence: np.ndarray, n_themes: int) -> None:
        """`theme_of_sentence` [T] is -1 for a sentence of none."""
        themes, n_runs = theme_of_sentence[runs.sentence], len(runs.words)
        keys = (themes * n_runs + runs.run) * len(runs.voices) + runs.document
        occurrences = np.unique(keys, return_index=True)[1]
        self.runs, self._occurrences = runs, occurrences[themes[occurrences] >= 0]
        self._bounds = np.searchsorted(themes[self._occurrences], np.arange(n_themes + 1))
        weights = runs.voices[runs.document_of_sentence]
        self.sizes = np.bincount(theme_of_sentence + 1, weights, n_themes + 1)[1:]  # [M] sentences
        self.totals = np.bincount(runs.run[occurrences], runs.weight[occurrences], n_runs)  # [R]

    def of(self, theme: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """A theme's runs [r]; their occurrences, run by run; and the bounds [r + 1] of each's."""
        occurrences = self._occurrences[self._bounds[theme] : self._bounds[theme + 1]]
        runs, firsts = np.unique(self.runs.run[occurrences], return_index=True)
        return runs, occurrences, np.r_[firsts, len(occurrences)]
