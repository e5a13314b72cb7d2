"""Every section of `make accuracy` runs on a little generated text, and prints its table."""

import re
from importlib.util import find_spec

import accuracy
import pytest
from main_job import documents
from scoring import models, trends

from convpgds.cli.main import main
from tests.training.tiny import QUICK, SMALL_MODEL

pytestmark = pytest.mark.slow

SHORT = " ".join(QUICK)
TINY = " ".join([*SMALL_MODEL, *QUICK])
PASSAGES = "passages {file} --themes 4 --documents 3"
# Each command, and the start of a row that it must print. The four subjects share no word.
OURS = {
    "themes {file} 4 --methods ours start nmf --seeds 1 --perplexity": "start | 1.000 ± 0.000",
    "theme-sizes simulated --seeds 1": "0 | 4",
    "theme-methods {file} 4 --methods gibbs sgmcmc --steps 2": "gibbs | 1.000",
    "few-labels {file} --suggested 12 --draws 0": "Mean | 100.0 | 100.0 | 100.0",
    f"attribution --train data.path={{file}} data.labelled=40 {TINY}": "The teacher | 1.0000",
    "peers data.path={file} --peers svm nbsvm": "nbsvm | 1.000",
    f"models --only imdb --imdb {{file}} {TINY}": "imdb | `bi_conv_pgds` | `gibbs`",
    "faithfulness ckpt={folder}/run/checkpoints/best.ckpt": "attention",
    f"{PASSAGES} --no-lda": "passages | 100.0% | 1.00",
    "trends --sizes 5 --seeds 0": "5",
    "effects --runs 2 --population 960": "400 documents",
    "effects --rare --runs 2": "minority",
    "prevalence {file} --sizes 30 --draws 3 --teaching-draws 1": "Teaches too | 30",
    "updates {file} --themes 4": "none | 100.0% | 100.0% | 0",
    f"recovery {SHORT} --models conv_pgds --methods gibbs": "`conv_pgds` | `gibbs`",
    "simplex --sizes 1": "`temperature=0` | 1 | 1.000 | 0.00 | 1.000 | 0.00 | 0.116",
}
WITH_LDA = {
    "themes {file} 4 --methods lda --seeds 2": "lda | 1.000",
    "peers data.path={file} --peers lda": "lda | 1.000",
    PASSAGES: "LDA in the same chain | 100.0%",
}
NEEDS_LDA = pytest.mark.skipif(not find_spec("tomotopy"), reason="needs the peers extra")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("accuracy")
    documents().to_parquet(file := folder / "texts.parquet")
    assert main(["train", f"data.path={file}", f"out={folder}/run", *TINY.split()]) == 0
    return folder


def test_no_section_is_left_out():
    assert {command.split()[0] for command in OURS} == set(accuracy.SECTIONS)


@pytest.mark.parametrize(
    "command",
    [*OURS, *(pytest.param(command, marks=NEEDS_LDA) for command in WITH_LDA)],
    ids=lambda command: command.split()[0],
)
def test_a_section_prints_its_table(command, folder, capsys, monkeypatch):
    monkeypatch.setattr(models, "METHODS", ["gibbs"])
    monkeypatch.setattr(trends, "LEAST_DOCUMENTS", 200)
    places = {"folder": folder, "file": folder / "texts.parquet"}
    accuracy.main([word.format(**places) for word in command.split()])
    printed = capsys.readouterr().out
    assert f"\n| {(OURS | WITH_LDA)[command]} " in printed
    assert not re.search(r"\bnan\b", printed)
