"""A few tiny checkpoints, each trained once and only if a test asks for it."""

from functools import cache

import pandas as pd
import pytest

from convpgds.cli.main import main
from convpgds.fitted.checkpoint import read_checkpoint, to_predictor
from convpgds.model.planted import planted_documents
from tests.reporting.pages import MARKUP, Html, awkward_articles
from tests.reporting.tweets import checked_tweets, tweets

FILTERS = 9
FORMULA_GIVEN = "formula='connecting + s(age)'"
SMALL = [
    "encoder.embedding_size=16",
    "encoder.hidden_size=16",
    "encoder.context_size=8",
    "data.batch_size=16",
    "trainer.val_check_interval=1000",
]
KINDS = {
    "head": ["model=bi_conv_pgds", "inference=hybrid", "head=attention", "trainer.max_steps=60"],
    "probe": ["model=conv_pgds", "inference=hybrid", "loss=unsupervised", "data.label=marked"],
    "sampled": ["model=cpfa", "inference=sgmcmc", "model.width=4", "trainer.max_steps=30"],
    "multilabel": ["inference=hybrid", "head=mean", "data.label=tags", "data.multilabel=true"],
    "unlabelled": ["model=bi_conv_pgds", "inference=sgmcmc", "data.label=null"],
}
CLASSIFIERS = ["head", "probe", "sampled", "multilabel"]


def run(*arguments):
    assert main([str(argument) for argument in arguments]) == 0


def refusal(capsys, *arguments):
    assert main([str(argument) for argument in arguments]) == 2
    return capsys.readouterr().err


@pytest.fixture(scope="session")
def table():
    """Planted text. Every fourth row is unlabelled, and ids and some labels hold markup."""
    table = pd.DataFrame(planted_documents(160, seed=1), columns=["text", "label"])
    table["id"] = [f"{MARKUP}{row}" if row % 2 else f"{row:03}" for row in table.index]
    table["marked"] = table["label"].replace({"cooking": MARKUP, "sailing": "=1+1"})
    rice = table["text"].str.contains("rice").map({True: ";rice", False: ""})
    table["tags"] = table["label"].replace("sailing", ";") + rice
    table.loc[::4, ["label", "marked", "tags"]] = None
    return table


@pytest.fixture(scope="session")
def checkpoint(table, tmp_path_factory):
    folder = tmp_path_factory.mktemp("trained")
    table.to_csv(folder / "data.csv", index=False)

    @cache
    def train(kind):
        data = "data=file", f"data.path={folder / 'data.csv'}", f"out={folder / kind}"
        size = f"model.filters={FILTERS}", "trainer.max_steps=10", "+trainer.logger=false"
        run("train", *data, *size, *SMALL, *KINDS[kind])
        return folder / kind / "checkpoints" / "best.ckpt"

    return train


@pytest.fixture(scope="session")
def predictor(checkpoint):
    return cache(lambda kind: to_predictor(read_checkpoint(checkpoint(kind))))


@pytest.fixture(scope="session")
def explored(tmp_path_factory):
    """The folder of `explore` on `awkward_articles`, with a time, a group and a kept column."""
    folder = tmp_path_factory.mktemp("explored")
    awkward_articles().to_parquet(folder / "data.parquet")
    columns = "data.time=year", "data.group=desk", "data.keep=[author]"
    data = f"data.path={folder / 'data.parquet'}", *columns
    sizes = "model.themes=4", "model.subthemes=0"  # each pair of subjects would be a subtheme
    run("explore", *data, *sizes, "+trainer.logger=false", f"out={folder / 'run'}")
    return folder / "run"


@pytest.fixture
def report(tmp_path):
    def report(ckpt, *settings):
        run(
            "report", f"ckpt={ckpt}", f"out={tmp_path / 'report.html'}", "overwrite=true", *settings
        )
        return Html((tmp_path / "report.html").read_text("utf-8"))

    return report


@pytest.fixture(scope="session")
def complaints(tmp_path_factory):
    """The folder of `explore` on `tweets`. Its page holds 400 of the 904."""
    folder = tmp_path_factory.mktemp("complaints")
    tweets().to_csv(folder / "tweets.csv", index=False)
    data = f"data.path={folder / 'tweets.csv'}", "data.time=date", "data.group=airline"
    sizes = "model.themes=5", "model.subthemes=10", "documents=400"
    run("explore", *data, *sizes, "+trainer.logger=false", f"out={folder / 'run'}")
    return folder / "run"


@pytest.fixture(scope="session")
def checked(complaints):
    """The settings for a file of `checked_tweets`. Its page is numbers.html, beside the run."""
    checked_tweets(complaints).to_csv(path := complaints.parent / "checked.csv", index=False)
    given = (
        f"ckpt={complaints / 'checkpoints/best.ckpt'}",
        f"data.path={path}",
        "data.weight=weight",
    )
    run("report", *given, FORMULA_GIVEN, "documents=300", f"out={path.with_name('numbers.html')}")
    return given
