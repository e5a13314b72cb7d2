"""Themes beside LDA, NMF and BERTopic, all scored alike. Needs the `peers` extra.

    accuracy.py themes newsgroups.parquet 20 --methods ours start lda nmf

Every method sees all rows and no label, and shares our tokens and vocabulary. The peers get
scikit-learn's English stop list. Ranking is part of any score of words, so LDA's and NMF's are
also scored under our ranking. `bertopic` needs the extra of that name; it and
`pretrained` start from all-MiniLM-L6-v2, so they have read outside text.
"""

from argparse import ArgumentParser, Namespace
from collections.abc import Callable
from dataclasses import replace
from functools import cache
from itertools import combinations
from typing import NamedTuple

import numpy as np
from common import print_table
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS, CountVectorizer, TfidfVectorizer
from sklearn.metrics import adjusted_mutual_info_score

from convpgds.analysis.theme_scores import agreement
from convpgds.config.request import Request
from convpgds.evaluation.coherence import TOP_WORDS, word_scores
from convpgds.features.sample import Sample
from convpgds.features.vectoriser import make_vectoriser
from convpgds.fitted.predictor import Predictor
from convpgds.text import Corpus
from convpgds.themes.description import relevance
from convpgds.themes.runs import Runs
from scoring.lda import LDA
from scoring.runs import (
    add_overrides,
    corpus_of,
    data_path,
    timed,
    to_explore,
    to_train,
    trained,
    untrained,
)

ENCODER = "sentence-transformers/all-MiniLM-L6-v2"


class Found(NamedTuple):
    shares: np.ndarray  # [documents, themes]
    words: list[list[str]]  # each theme's, best first
    reranked: list[list[str]] | None = None  # a peer's words, ranked by our rule


def ours(request: Request, corpus: Corpus) -> Found:
    return _found(trained(request, corpus).predictor, corpus)


def start(request: Request, corpus: Corpus) -> Found:
    """Our model before its first step."""
    return _found(untrained(request, corpus).finished(), corpus)


def pretrained(request: Request, corpus: Corpus) -> Found:
    return ours(replace(request, sentence_encoder=ENCODER), corpus)


def _found(predictor: Predictor, corpus: Corpus) -> Found:
    words = [[each["word"] for each in theme.words] for theme in predictor.themes]
    return Found(predictor.theme_shares(corpus, corpus.train), words)


def lda(request: Request, corpus: Corpus) -> Found:
    """Its shares are lifted, which helps its NMI."""
    model = LDA(content_words(corpus), 1_000, k=request.model.themes, seed=request.seed + 1)
    return Found(model.lifted(model.shares), *_rank(model.rates, model.words, corpus))


def nmf(request: Request, corpus: Corpus) -> Found:
    from sklearn.decomposition import NMF

    tfidf = TfidfVectorizer(analyzer=list, sublinear_tf=True)
    model = NMF(request.model.themes, max_iter=500, random_state=request.seed)
    shares = model.fit_transform(tfidf.fit_transform(content_words(corpus)))
    rates, words = model.components_ * shares.sum(0)[:, None], list(tfidf.get_feature_names_out())
    return Found(shares * np.linalg.norm(model.components_, axis=1), *_rank(rates, words, corpus))


def _rank(rates: np.ndarray, words: list[str], corpus: Corpus) -> list[list[list[str]]]:
    """From `rates` [themes, words]: each theme's top words by rate, and by our relevance."""
    vocabulary = corpus.codebook.words
    full = np.zeros((len(vocabulary), len(rates)))
    full[corpus.codebook.word_numbers(words)] = rates.T
    full[0], runs = 0, Runs(Sample.of_training(corpus), np.zeros(len(full), bool))
    both = full, relevance(full, full / (full.sum(1, keepdims=True) + 1e-12), runs)
    return [np.array(vocabulary)[np.argsort(-each.T)[:, :TOP_WORDS]].tolist() for each in both]


def bertopic(request: Request, corpus: Corpus) -> Found:
    """Its defaults, reduced to the same number of topics, and with its outliers reassigned."""
    from bertopic import BERTopic
    from umap import UMAP

    texts, vectors = [" ".join(words) or "?" for words in content_words(corpus)], _encoded(corpus)
    reducer = UMAP(15, 5, metric="cosine", min_dist=0.0, random_state=request.seed)
    options = {"umap_model": reducer, "vectorizer_model": CountVectorizer(analyzer=str.split)}
    model = BERTopic(language=None, nr_topics=request.model.themes + 1, **options)
    topics, _ = model.fit_transform(texts, vectors)
    if -1 in topics:
        topics = model.reduce_outliers(texts, topics, strategy="embeddings", embeddings=vectors)
    top = [[word for word, _ in model.get_topic(k)] for k in range(max(topics) + 1)]
    return Found(np.eye(len(top))[topics], top)


@cache
def _encoded(corpus: Corpus) -> np.ndarray:
    """The vectors that our own model gets."""
    texts = [corpus.texts[row] for row in corpus.train]
    return make_vectoriser("auto", texts).encode(texts)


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


METHODS = {each.__name__: each for each in (ours, start, lda, nmf, pretrained, bertopic)}


def score(method: Callable[..., Found], request: Request, corpus: Corpus, seeds: int) -> list[str]:
    requests = (replace(request, seed=seed) for seed in range(seeds))
    runs, seconds = zip(*(timed(method, each, corpus) for each in requests), strict=True)
    scores = []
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
        f"{np.mean(seconds):.0f}",
    ]


def _word_scores(words: list[list[str]], corpus: Corpus) -> dict[str, float]:
    top = [corpus.codebook.word_numbers(each[:TOP_WORDS]) for each in words]
    return word_scores(top, corpus, corpus.train)


def perplexities(given: list[str], n_themes: int) -> None:
    """On held-out documents, with the same filters, priors and steps of Gibbs."""
    same = [*given, "data.label=null", "inference=gibbs", "trainer.max_steps=20"]
    same += ["inference.burn_in=10"]
    same += ["trainer.val_check_interval=100", "inference.sweeps=2", "inference.thinning=1"]
    same += ["model.filter_prior=0.03", "evaluation.burn_in=4", "evaluation.sweeps=8"]
    themed, corpus, with_them = trained(to_train(*same, f"model.themes={n_themes}"))
    without = trained(to_train(*same, f"model.filters={themed.n_filters}"), corpus).metrics
    names = [name for name in with_them if name.endswith("_perplexity")]
    rows = {"With themes": with_them, "Without": without}.items()
    print_table(["Model", *names], ([k, *(f"{v[n]:.0f}" for n in names)] for k, v in rows))


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("path", help="a file with the columns text and label")
    parser.add_argument("themes", type=int)
    add_overrides(parser, "explore")
    parser.add_argument("--methods", nargs="*", choices=METHODS, default=[*METHODS][:4])
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--perplexity", action="store_true", help="with themes and without")


def run(options: Namespace) -> None:
    given = [data_path(options.path), *options.overrides]
    request = to_explore(*given, f"model.themes={options.themes}")
    corpus = corpus_of(request)
    header = "Method", "NMI", "NPMI", "Diversity", "Stop words"
    header += "NPMI; diversity, ranked as ours", "Stability", "CPU seconds"
    rows = (score(METHODS[name], request, corpus, options.seeds) for name in options.methods)
    print_table(header, rows)
    if options.perplexity:
        perplexities(given, options.themes)
