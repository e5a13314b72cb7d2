"""Whether themes have their true sizes, with the numbers of both levels left to the program.

    accuracy.py theme-sizes anes_problems.parquet
    accuracy.py theme-sizes simulated sentence_encoder=null

With a file, each theme and subtheme takes its commonest label, and the labelled rows are scored.
`simulated` writes complaints, of which 60% are about delivery.
"""

from argparse import ArgumentParser, Namespace

import numpy as np
import pandas as pd
from common import print_table

from convpgds import ConvPGDS

CLASSES_SHOWN = 6
SHARES, N_TEXTS, STRAY_WORDS = (0.6, 0.2, 0.12, 0.08), 1_000, 0.15
SUBJECTS = (  # things, and what is wrong with them
    ("parcel courier delivery van depot driver shipment package", "late lost delayed missing"),
    ("invoice refund payment charge fee receipt bill price", "doubled unpaid declined overcharged"),
    ("password login account app browser screen session code", "locked frozen expired reset"),
    ("fabric seam collar sleeve zip lining button stitching", "torn faded stained frayed"),
)
FORMS = ("My {} is {} again.", "Why was the {} {}?", "The {} has been {}.", "I had a {1} {0}.")


def simulate(seed: int) -> tuple[list[str], np.ndarray]:
    """Texts of two or three sentences, and each one's subject. Some words are any text's."""
    rng = np.random.default_rng(seed)
    subjects = rng.choice(len(SHARES), N_TEXTS, p=SHARES)

    def sentence(subject: int) -> str:
        owners = np.where(rng.random(2) < STRAY_WORDS, rng.choice(subjects, 2), subject)
        words = (rng.choice(SUBJECTS[owner][kind].split()) for kind, owner in enumerate(owners))
        return str(rng.choice(FORMS)).format(*words)

    return [" ".join(map(sentence, [own] * rng.integers(2, 4))) for own in subjects], subjects


def simulated_row(seed: int, overrides: list[str]) -> list[object]:
    texts, subjects = simulate(seed)
    model = _fitted(texts, seed, overrides)
    table = model.trends(texts, group=["all"] * len(texts))
    _, share, low, high = next(table.nlargest(1, "share")[["share", "low", "high"]].itertuples())
    figures = (f"{each:.1%}" for each in ((subjects == 0).mean(), share, low, high))
    return [seed, len(table), *figures, "yes" if low <= SHARES[0] <= high else "no"]


def by_class(table: pd.DataFrame, seed: int, overrides: list[str]) -> pd.DataFrame:
    """For each class: its true share, that of its themes, their number, and recall by subthemes."""
    model, known = _fitted(table["text"], seed, overrides), table.dropna(subset="label")
    labels, shares = known["label"].to_numpy(), model.transform_themes(known["text"])
    documents = model.documents(known["text"])
    themes, finer = (documents[level].fillna(-1).to_numpy() for level in ("theme", "subtheme"))
    finer = finer if model.predictor_.plan.model.subthemes else themes
    homes, finer_homes = (
        pd.crosstab(groups, labels).idxmax(axis=1).drop(-1, errors="ignore")
        for groups in (themes, finer)
    )
    sizes = shares.mean().set_axis([theme.id for theme in model.predictor_.themes])
    right = pd.Series(finer_homes.reindex(finer).to_numpy() == labels)
    columns = {
        "True share": known["label"].value_counts(normalize=True),
        "Its themes' share": sizes.groupby(homes).sum(),
        "Themes": homes.value_counts(),
        "Recall by subthemes": right.groupby(labels).mean(),
    }
    return pd.DataFrame(columns).fillna(0).nlargest(CLASSES_SHOWN, "True share")


def _fitted(texts: object, seed: int, overrides: list[str]) -> ConvPGDS:
    overrides = ["data.validation_share=0", *overrides]
    return ConvPGDS(n_themes="auto", seed=seed, overrides=overrides).fit(texts)


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("path", help="a Parquet file with text and label, or `simulated`")
    parser.add_argument("overrides", nargs="*", default=[], help="as for `convpgds explore`")
    parser.add_argument("--seeds", type=int, default=3)


def run(options: Namespace) -> None:
    seeds = range(options.seeds)
    if options.path == "simulated":
        header = "Seed", "Themes", "In the sample", "Largest theme", "Low", "High", "Holds 60%"
        print_table(header, (simulated_row(seed, options.overrides) for seed in seeds))
        return
    table = pd.read_parquet(options.path, columns=["text", "label"])
    runs = pd.concat(by_class(table, seed, options.overrides) for seed in seeds)
    means = runs.groupby(level=0, sort=False).mean()
    rows = ([name, *(f"{each:.3f}" for each in row)] for name, *row in means.itertuples())
    print_table(["Class", *means], rows)
