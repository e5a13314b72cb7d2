"""Themes beside LDA, NMF and BERTopic, all scored alike. Needs the `peers` extra.

    python scripts/theme_peers.py newsgroups.parquet 20 --methods ours start lda nmf

Every method sees all rows and no label, and shares our tokens and vocabulary. The peers get
scikit-learn's English stop list. Ranking is part of any score of words, so LDA's and NMF's are
also scored under our ranking. `bertopic` needs the extra of that name; it and
`pretrained` start from all-MiniLM-L6-v2, so they have read outside text.
"""

import argparse
import time
from collections.abc import Callable
from dataclasses import replace
from functools import cache
from itertools import combinations
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np
from common import print_table, run_quietly
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS, CountVectorizer, TfidfVectorizer
from sklearn.metrics import adjusted_mutual_info_score

from convpgds.analysis.theme_scores import agreement
from convpgds.cli.settings import Explore
from convpgds.config.overrides import load_settings, quoted
from convpgds.evaluation.coherence import TOP_WORDS, word_scores
from convpgds.features.pieces import cut_pieces
from convpgds.fitted.predictor import Predictor
from convpgds.text import Corpus, prepare
from convpgds.themes.description import relevance, with_themes
from convpgds.training.finishing import with_phrases
from convpgds.training.planning import plan
from convpgds.training.preparation import build
from convpgds.training.run import train

ENCODER = "sentence-transformers/all-MiniLM-L6-v2"


class Found(NamedTuple):
    shares: np.ndarray  # [documents, themes]
    words: list[list[str]]  # each theme's, best first
    reranked: list[list[str]] | None = None  # a peer's words, ranked by our rule


def ours(settings: Explore, corpus: Corpus) -> Found:
    with TemporaryDirectory() as out:
        predictor, _ = train(replace(settings, out=Path(out)), corpus, lambda _: None)
    return _found(predictor, corpus)


def start(settings: Explore, corpus: Corpus) -> Found:
    """Our model before its first step."""
    predictor = build(plan(settings, corpus), corpus)[0].checked()[0].remembering(corpus)
    return _found(with_themes(with_phrases(predictor, corpus), corpus), corpus)


def pretrained(settings: Explore, corpus: Corpus) -> Found:
    return ours(replace(settings, sentence_encoder=ENCODER), corpus)


def _found(predictor: Predictor, corpus: Corpus) -> Found:
    words = [[each["word"] for each in theme.words] for theme in predictor.themes]
    return Found(predictor.theme_shares(corpus, corpus.train), words)


def lda(settings: Explore, corpus: Corpus) -> Found:
    """1,000 iterations. Shares are divided by the root of their means, which helps its NMI."""
    import tomotopy

    model = tomotopy.LDAModel(k=settings.model.themes, seed=settings.seed + 1)
    for words in content_words(corpus):
        model.add_doc(words or ["?"])
    model.train(1_000, workers=1)
    shares = np.array([document.get_topic_dist() for document in model.docs])
    words = np.array([model.get_topic_word_dist(k) for k in range(model.k)])
    rates = words * model.get_count_by_topics()[:, None]
    return Found(shares / np.sqrt(shares.mean(0)), *_rank(rates, list(model.used_vocabs), corpus))


def nmf(settings: Explore, corpus: Corpus) -> Found:
    from sklearn.decomposition import NMF

    tfidf = TfidfVectorizer(analyzer=list, sublinear_tf=True)
    model = NMF(settings.model.themes, max_iter=500, random_state=settings.seed)
    shares = model.fit_transform(tfidf.fit_transform(content_words(corpus)))
    rates, words = model.components_ * shares.sum(0)[:, None], list(tfidf.get_feature_names_out())
    return Found(shares * np.linalg.norm(model.components_, axis=1), *_rank(rates, words, corpus))


def _rank(rates: np.ndarray, words: list[str], corpus: Corpus) -> list[list[list[str]]]:
    """From `rates` [themes, words]: each theme's top words by rate, and by our relevance."""
    vocabulary = corpus.codebook.words
    full = np.zeros((len(vocabulary), len(rates)))
    full[corpus.codebook.word_numbers(words)] = rates.T
    full[0], pieces = 0, cut_pieces(corpus, corpus.train)
    both = full, relevance(full, np.full(len(full), 1e-12), pieces, vocabulary)
    return [np.array(vocabulary)[np.argsort(-each.T)[:, :TOP_WORDS]].tolist() for each in both]


def bertopic(settings: Explore, corpus: Corpus) -> Found:
    """Its defaults, reduced to the same number of topics, and with its outliers reassigned."""
    from bertopic import BERTopic
    from umap import UMAP

    texts, vectors = [" ".join(words) or "?" for words in content_words(corpus)], _encoded(corpus)
    reducer = UMAP(15, 5, metric="cosine", min_dist=0.0, random_state=settings.seed)
    options = {"umap_model": reducer, "vectorizer_model": CountVectorizer(analyzer=str.split)}
    model = BERTopic(language=None, nr_topics=settings.model.themes + 1, **options)
    topics, _ = model.fit_transform(texts, vectors)
    topics = model.reduce_outliers(texts, topics, strategy="embeddings", embeddings=vectors)
    top = [[word for word, _ in model.get_topic(k)] for k in range(max(topics) + 1)]
    return Found(np.eye(len(top))[topics], top)


@cache
def _encoded(corpus: Corpus) -> np.ndarray:
    from sentence_transformers import SentenceTransformer

    return SentenceTransformer(ENCODER).encode([corpus.texts[row] for row in corpus.train])


@cache
def content_words(corpus: Corpus) -> list[list[str]]:
    """Each document less stop words and their contractions, numbers and single letters."""
    words = corpus.codebook.words
    stems = (word.removesuffix("n't").partition("'")[0] for word in words)
    stopped = ENGLISH_STOP_WORDS | {"does", "did", "ca", "wo"}
    kept = np.array([len(s) > 1 and not s.isdigit() and s not in stopped for s in stems])
    kept[0] = False
    numbers = (corpus.batch([row]).words.numpy() for row in corpus.train)
    return [[words[word] for word in each[kept[each]]] for each in numbers]


def score(method: Callable[..., Found], settings: Explore, corpus: Corpus, seeds: int) -> list[str]:
    began = time.process_time()
    runs = [method(replace(settings, seed=seed), corpus) for seed in range(seeds)]
    seconds, scores = (time.process_time() - began) / seeds, []
    for shares, words, reranked in runs:
        own, alike = (_word_scores(each, corpus) for each in (words, reranked or words))
        stop = np.mean([word in ENGLISH_STOP_WORDS for each in words for word in each[:TOP_WORDS]])
        nmi = agreement(corpus.written_labels[corpus.train], shares)
        scores.append([nmi, own["npmi"], own["diversity"], stop, alike["npmi"], alike["diversity"]])
    means, spreads = np.mean(scores, 0), np.std(scores, 0, ddof=int(seeds > 1))
    heaviest = combinations([run.shares.argmax(1) for run in runs], 2)
    stabilities = [adjusted_mutual_info_score(*pair) for pair in heaviest]
    return [
        method.__name__,
        *(f"{mean:.3f} ± {spread:.3f}" for mean, spread in zip(means[:2], spreads, strict=False)),
        f"{means[2]:.2f}",
        f"{means[3]:.1%}",
        f"{means[4]:.3f}; {means[5]:.2f}" if runs[0].reranked else "",
        f"{np.mean(stabilities):.2f}" if stabilities else "",
        f"{seconds:.0f}",
    ]


def _word_scores(words: list[list[str]], corpus: Corpus) -> dict[str, float]:
    top = [corpus.codebook.word_numbers(each[:TOP_WORDS]) for each in words]
    return word_scores(top, corpus, corpus.train)


def perplexities(data: str, n_themes: int) -> None:
    """On held-out documents, with the same filters, priors and steps of Gibbs."""
    same = [
        data,
        "inference=gibbs",
        "trainer.max_steps=20",
        "inference.burn_in=10",
        "data.label=null",
    ]
    same += ["trainer.val_check_interval=100", "inference.sweeps=2", "inference.thinning=1"]
    same += ["model.filter_prior=0.03", "evaluation.burn_in=4", "evaluation.sweeps=8"]
    themed, corpus, with_them = run_quietly(*same, f"model.themes={n_themes}")
    without = run_quietly(*same, f"model.filters={themed.n_filters}", corpus=corpus)[2]
    names = [name for name in with_them if name.endswith("_perplexity")]
    rows = {"With themes": with_them, "Without": without}.items()
    print_table(["Model", *names], ([k, *(f"{v[n]:.0f}" for n in names)] for k, v in rows))


def main() -> None:
    methods = {each.__name__: each for each in (ours, start, lda, nmf, pretrained, bertopic)}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("path", help="a file with the columns text and label")
    parser.add_argument("themes", type=int)
    parser.add_argument("--methods", nargs="*", choices=methods, default=[*methods][:4])
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--perplexity", action="store_true", help="with themes and without")
    given = parser.parse_args()
    data = f"data.path={quoted(given.path)}"
    overrides = [data, f"model.themes={given.themes}", "trainer.enable_progress_bar=false"]
    settings = load_settings(Explore, overrides)
    corpus = prepare(settings.data, settings.seed)
    header = "Method", "NMI", "NPMI", "Diversity", "Stop words"
    header += "NPMI; diversity, ranked as ours", "Stability", "CPU seconds"
    rows = (score(methods[name], settings, corpus, given.seeds) for name in given.methods)
    print_table(header, rows)
    if given.perplexity:
        perplexities(data, given.themes)


if __name__ == "__main__":
    main()
