"""How often the intervals of `effects` hold the truth, and how often chance gives a finding.

    accuracy.py effects
    accuracy.py effects --rare
    accuracy.py effects --file gadarian.parquet --formula 'treatment + pid_rep'

In the simulation a confounder moves both the treatment and the themes, and a cluster's documents
share a treatment and a leaning. One model is fitted to simulated text and reads a large population,
from which each run draws its clusters, so the model's errors count too. With --file, each seed fits
the file's `text`, and the first term's clearest theme is followed from seed to seed.
"""

from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd
import statsmodels.api as sm
from common import print_table
from scipy.optimize import linear_sum_assignment

from convpgds import ConvPGDS
from convpgds.analysis.effects import LEVEL, Formula, effects, in_one, measure
from convpgds.analysis.effects.chains import counterparts
from convpgds.analysis.frames import in_chunks
from convpgds.analysis.trends import Shares
from convpgds.text.objects import as_documents

USUAL = np.array([0.35, 0.25, 0.2, 0.14, 0.06])
TREATMENT = np.array([-0.08, 0.06, 0, 0, 0.02])
CONFOUNDER = np.array([-0.1, 0.1, -0.08, 0.06, 0.02])  # from its middle to its end
N_WORDS, N_GRAMMAR, SENTENCES, WORDS = 400, 20, 6, 5
TRAINING_DOCUMENTS = 2_000
FORMULA = Formula.parse("treatment + confounder")


class Setting(NamedTuple):
    name: str
    sizes: list[int]  # of its clusters
    weighted: bool = False


SETTINGS = [
    Setting("400 documents", [1] * 400),
    Setting("400 documents, weighted", [1] * 400, weighted=True),
    Setting("100 clusters of 4", [4] * 100),
    Setting("30 clusters of 2 to 24", [2, 4, 8, 12, 24] * 6),
    Setting("10 clusters of 24", [24] * 10),
]


def population(n_clusters: int, size: int, seed: int) -> tuple[pd.DataFrame, np.ndarray]:
    """cluster, treatment and confounder; and each document's mixture [n, M], cluster by cluster."""
    rng = np.random.default_rng(seed)
    confounder = rng.uniform(-1, 1, n_clusters)
    treatment = (rng.random(n_clusters) < 0.5 + 0.3 * confounder).astype(int)
    means = USUAL + np.outer(treatment, TREATMENT) + np.outer(confounder, CONFOUNDER)
    leanings = np.array([rng.dirichlet(8 * mean) for mean in means]).repeat(size, 0)
    mixtures = np.array([rng.dirichlet(0.5 * leaning + 1e-9) for leaning in leanings])
    table = pd.DataFrame({"treatment": treatment, "confounder": confounder})
    return table.loc[table.index.repeat(size)].reset_index(names="cluster"), mixtures


def written(mixtures: np.ndarray, seed: int) -> list[str]:
    """Sentences of one theme each. Half their words are grammar, and themes overlap in the rest."""
    rng = np.random.default_rng(seed)
    themes = rng.dirichlet(np.full(N_WORDS, 0.05), len(USUAL))
    chosen = np.concatenate([rng.choice(len(USUAL), SENTENCES, p=own) for own in mixtures])
    words = np.empty((len(chosen), WORDS), int)
    for theme, chances in enumerate(themes):
        words[chosen == theme] = rng.choice(N_WORDS, ((chosen == theme).sum(), WORDS), p=chances)
    grammar = rng.integers(N_GRAMMAR, size=words.shape)
    pairs = zip(grammar.tolist(), words.tolist(), strict=True)
    sentences = [" ".join(map("G{} w{}".format, *pair)) for pair in pairs]
    return [". ".join(sentences[at : at + SENTENCES]) for at in range(0, len(chosen), SENTENCES)]


def shares_of(model: ConvPGDS, texts: list[str] | pd.Series) -> Shares:
    chunks = in_chunks(as_documents(texts), model.predictor_.codebook)
    return in_one(measure(model.predictor_, chunk, chunk.test) for chunk in chunks)[0]


def known(mixtures: np.ndarray) -> Shares:
    """As from a model that made no error."""
    means = pd.DataFrame(mixtures)
    return Shares(means, 0 * means, pd.Series(np.ones(len(means))))


def draws(
    table: pd.DataFrame, setting: Setting, runs: int, seed: int
) -> Iterator[tuple[np.ndarray, np.ndarray | None]]:
    """Rows of the population, and any weights. A weighted sample favours a high confounder."""
    rng, firsts = np.random.default_rng(seed), table.drop_duplicates("cluster")
    odds = np.exp(setting.weighted * firsts["confounder"].to_numpy())
    size = len(table) // len(firsts)
    while runs:
        chosen = rng.choice(len(firsts), len(setting.sizes), p=odds / odds.sum())
        if 1 < firsts["treatment"].iloc[chosen].sum() < len(chosen) - 1:
            inside = np.concatenate([rng.permutation(size)[:n] for n in setting.sizes])
            rows, runs = size * chosen.repeat(setting.sizes) + inside, runs - 1
            yield rows, 1 / odds[chosen].repeat(setting.sizes) if setting.weighted else None


def coverage(
    table: pd.DataFrame, shares: Shares, truth: np.ndarray, setting: Setting, runs: int, seed: int
) -> tuple[float, float, float]:
    """Of the treatment's `truth` [M], by `effects` and by least squares; and false alarms."""
    rng, results = np.random.default_rng([seed, 1]), []
    clusters = np.repeat(range(len(setting.sizes)), setting.sizes)
    starts = np.cumsum(setting.sizes) - setting.sizes
    for rows, weights in draws(table, setting, runs, seed):
        own = [Shares(*(part.iloc[rows] for part in shares))]
        data, design = table.iloc[rows], {"weights": weights, "clusters": clusters}
        found = effects(own, FORMULA, data, **design).table.query("term == 'treatment'")
        shuffled = data.iloc[rng.permutation(starts)[clusters]]
        alarm = (effects(own, FORMULA, shuffled, **design).table["p"] < LEVEL).any()
        matrix = sm.add_constant(data[list(FORMULA.columns)].to_numpy())
        fits = (sm.OLS(y, matrix, missing="drop").fit() for y in own[0].means.to_numpy().T)
        intervals = found[["low", "high"]].to_numpy(), np.array([f.conf_int()[1] for f in fits])
        covered = [((each[:, 0] <= truth) & (truth <= each[:, 1])).mean() for each in intervals]
        results.append([*covered, alarm])
    return tuple(np.mean(results, 0))


def sparse_alarms(formula: str, runs: int, seed: int) -> tuple[float, float]:
    """By `effects`, and by robust errors alone, where nothing matters and most themes are rare.

    Each of 400 documents has one of 30 themes, whose sizes fall as 1 / rank.
    """
    rng, parsed, results = np.random.default_rng(seed), Formula.parse(formula), []
    for _ in range(runs):
        means = rng.multinomial(1, (sizes := 1 / np.arange(1, 31)) / sizes.sum(), 400)
        data = pd.DataFrame({"treatment": np.arange(400) < 200, "minority": np.arange(400) < 40})
        data = data.astype(int).assign(day=rng.random(400), income=rng.lognormal(size=400))
        found = effects([known(means)], parsed, data).table
        matrix = sm.add_constant(data[list(parsed.columns)].to_numpy())
        plain = [sm.OLS(y, matrix).fit(cov_type="HC2").pvalues[1] for y in means.T if y.any()]
        results.append([(found["p"] < LEVEL).any(), min(plain) * len(plain) < LEVEL])
    return tuple(np.mean(results, 0))


def simulation(options: Namespace) -> None:
    size = max(max(setting.sizes) for setting in SETTINGS)
    table, mixtures = population(options.population // size, size, options.seed)
    texts = written(mixtures, options.seed)
    training = texts[:: max(len(texts) // TRAINING_DOCUMENTS, 1)]
    model = ConvPGDS(n_themes=len(USUAL), sentence_encoder=None, seed=options.seed).fit(training)
    read = shares_of(model, texts)
    planted = linear_sum_assignment(read.means.fillna(0).T @ mixtures, maximize=True)[1]
    matrix = sm.add_constant(table[list(FORMULA.columns)].to_numpy())
    truth = np.linalg.lstsq(matrix, mixtures)[0][1]  # the population's own

    def row(setting: Setting) -> list[str]:
        found = coverage(table, read, truth[planted], setting, options.runs, options.seed)
        return [setting.name, *(f"{each:.1%}" for each in found)]

    header = ["Sample", "Covered", "By plain least squares", "Shuffled runs with a finding"]
    print_table(header, map(row, SETTINGS))


def rare_themes(options: Namespace) -> None:
    def row(formula: str) -> list[str]:
        ours, robust = sparse_alarms(formula, options.runs, options.seed)
        return [formula, f"{ours:.1%}", "" if "(" in formula else f"{robust:.1%}"]

    header = ["Formula", "Runs with a finding", "By robust errors alone"]
    print_table(header, map(row, ["treatment", "minority", "income", "s(day)"]))


def real(options: Namespace) -> None:
    table, formula = pd.read_parquet(options.file), Formula.parse(options.formula)
    rng, first, rows = np.random.default_rng(options.seed), None, []
    for seed in options.seeds:
        model = ConvPGDS(n_themes="auto", seed=seed).fit(table["text"])
        shares = shares_of(model, table["text"])
        names = {theme.id: theme.name for theme in model.predictor_.themes}
        found = effects([shares], formula, table)
        own = found.table[found.table["term"] == found.table["term"][0]].reset_index(drop=True)
        means = shares.means.fillna(0).to_numpy()
        first = first or (means, own["p_alone"].argmin())
        parts = own[counterparts(first[0], means)[:, first[1]] > 0]
        likeness = [np.corrcoef(first[0][:, first[1]], means[:, at])[0, 1] for at in parts.index]
        orders = (rng.permutation(len(table)) for _ in range(options.runs))
        alarms = [
            (effects([shares], formula, table.iloc[o]).table["p"] < LEVEL).any() for o in orders
        ]
        cells = ["none like it", "", "", ""]
        if likeness:
            best = parts.iloc[np.argmax(likeness)]
            size = "{:+.1f} ({:+.1f} to {:+.1f})".format(*100 * best[["estimate", "low", "high"]])
            cells = [names[best["theme"]], f"{max(likeness):.2f}", size, f"{best['p']:.1g}"]
        rows.append([seed, len(names), *cells, (own["p"] < LEVEL).sum(), f"{np.mean(alarms):.1%}"])
        print(f"Seed {seed}:", *found.findings(names)["sentence"], sep="\n  ")
    header = ["Seed", "Themes", "The theme", "Correlation with the first", "Effect, in points", "p"]
    print_table([*header, "The term's findings", "Shuffled runs with a finding"], rows)


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--runs", type=int, default=500)
    parser.add_argument("--population", type=int, default=24_000, help="simulated documents")
    parser.add_argument("--seed", type=int, default=0, help="of the simulation and the shuffles")
    parser.add_argument("--rare", action="store_true", help="false alarms among rare themes")
    parser.add_argument("--file", help="a Parquet file with `text`, in place of the simulation")
    parser.add_argument("--formula", default="treatment + pid_rep")
    parser.add_argument("--seeds", type=int, nargs="+", default=range(5), help="of --file's fits")


def run(options: Namespace) -> None:
    (real if options.file else rare_themes if options.rare else simulation)(options)
