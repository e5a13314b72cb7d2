"""The phrases that best tell each class from the others."""

import numpy as np
from scipy import sparse
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

from convpgds.analysis.frames import class_marks, predicted_marks
from convpgds.fitted.predictor import Predictor
from convpgds.text import Corpus
from convpgds.text.batches import labelled_part, readable_part, sample_by_tokens

TOKENS = 500_000
GUESSED_TOKENS = 150_000  # with fewer labelled ones, the model's guesses make up this many
LONGEST = 3  # words
_CANDIDATES = 200  # of a class


def class_phrases(predictor: Predictor, corpus: Corpus, most: int = 6) -> dict[str, list[str]]:
    """For each class, best first, from the training documents. No two share a subject word."""
    codebook, train = predictor.codebook, readable_part(corpus, corpus.train)
    rows = sample_by_tokens(corpus, labelled_part(corpus, train), TOKENS)
    marks, room = class_marks(corpus, rows), GUESSED_TOKENS - int(corpus.token_counts[rows].sum())
    unlabelled = train[~(corpus.labelled | corpus.non_answers)[train]]
    if room > 0 and len(others := sample_by_tokens(corpus, unlabelled, room)):
        guessed = predicted_marks(predictor.logits(corpus, others).numpy(), codebook.multilabel)
        rows, marks = np.r_[rows, others], np.r_[marks, guessed]
    return dict(zip(codebook.classes, telling_phrases(corpus, rows, marks, most), strict=True))


def telling_phrases(
    corpus: Corpus, rows: np.ndarray, marks: np.ndarray, most: int
) -> list[list[str]]:
    """For each class of `marks`, bool [n, classes].

    A phrase counts by its length, its documents in the class, and the square of how much more
    often, in logs, it occurs there than elsewhere.
    """
    words = corpus.codebook.words
    is_subject = np.array([w not in ENGLISH_STOP_WORDS and any(map(str.isalpha, w)) for w in words])
    is_subject[0] = False
    phrases, holders = _find_phrases(corpus, rows, is_subject)
    lengths, everywhere, found = (phrases > 0).sum(1), holders.sum(0), []
    for members in marks.T:
        inside = members.astype(np.float32) @ holders
        share = (inside.sum() + 1) / (everywhere.sum() + 2)
        odds = np.log((inside / share + 2) / ((everywhere - inside) / (1 - share) + 2 / share**0.5))
        scores = lengths * inside * odds.clip(0) ** 2
        chosen: list[str] = []
        used: set[int] = set()
        for place in np.argsort(-scores, kind="stable")[:_CANDIDATES]:
            own = phrases[place, : lengths[place]]
            if scores[place] > 0 and len(chosen) < most and used.isdisjoint(own[is_subject[own]]):
                chosen.append(" ".join(words[word] for word in own))
                used.update(own)
        found.append(chosen)
    return found


def _find_phrases(
    corpus: Corpus, rows: np.ndarray, is_subject: np.ndarray
) -> tuple[np.ndarray, sparse.csr_array]:
    """[P, LONGEST] runs of known words with a subject word, padded by 0; [n, P] who holds each."""
    batch = corpus.batch(rows)
    words, sentences = batch.words.numpy(), batch.sentence_of_entry.numpy()
    runs, owners = [], []
    for length in range(1, LONGEST + 1):
        places = np.arange(len(words) - length + 1)[:, None] + np.arange(length)
        own, (first, last) = words[places], sentences[places[:, [0, -1]]].T
        kept = (first == last) & own.all(1) & is_subject[own].any(1)
        runs.append(np.pad(own[kept], ((0, 0), (0, LONGEST - length))))
        owners.append(batch.document_of_sentence.numpy()[first[kept]])
    sizes = (len(is_subject),) * LONGEST
    keys, columns = np.unique(
        np.ravel_multi_index(tuple(np.concatenate(runs).T), sizes), return_inverse=True
    )
    cells = np.ones(len(columns), np.float32), (np.concatenate(owners), columns)
    holders = sparse.csr_array(cells, (len(rows), len(keys))).sign()
    return np.column_stack(np.unravel_index(keys, sizes)), holders
