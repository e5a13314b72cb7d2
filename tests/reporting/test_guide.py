"""Run the examples of the guide and the README as written, but with short training."""

import re
import shlex
from pathlib import Path

import pandas as pd
import pytest

from convpgds import estimator
from convpgds.config.overrides import load_settings
from tests.prevalence.coder import fill_in
from tests.reporting.conftest import run

GUIDE = Path(__file__).parents[2] / "docs" / "guide.md"
README = GUIDE.parents[1] / "README.md"
EXAMPLES = GUIDE.parents[1] / "examples"
RAIL = pd.read_csv(EXAMPLES / "rail_survey.csv", dtype=str, keep_default_na=False).set_index("id")
STEPS = ["trainer.max_steps=10", "trainer.val_check_interval=10"]
SHORT = {"train": ["model.filters=12", *STEPS], "tucker": ["warmup=20", "sweeps=20", "chains=1"]}


def run_shell(code, monkeypatch):
    """In this process, which spares importing torch for every line."""
    for line in code.replace("\\\n", " ").splitlines():
        program, command, *settings = shlex.split(line)
        if line.startswith("# fill in "):
            fill_in(settings[-1], RAIL["label"])
        elif program == "export":
            monkeypatch.syspath_prepend(Path(command.removeprefix("PYTHONPATH=")).resolve())
            monkeypatch.setenv(*command.split("="))
        else:
            assert program == "convpgds"
            run(command, *settings, *SHORT.get(command, []))


@pytest.mark.slow
def test_the_guide_runs(table, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("examples").symlink_to(EXAMPLES)
    monkeypatch.setattr(
        estimator, "load_settings", lambda kind, own: load_settings(kind, own + STEPS)
    )
    ids = [f"r{number + 1}" for number in table.index]
    reviews = pd.DataFrame({"review_id": ids, "review": table["text"], "sentiment": table["label"]})
    reviews.loc[:9, "review"] += " Sent back."  # or the guide's own text has no known word
    reviews.to_csv("reviews.csv", index=False)
    reviews[["review_id", "review"]][:20].to_csv("new.csv", index=False)

    names = {}
    for language, code in re.findall(
        r"^```(\w*)\n(.*?)^```", GUIDE.read_text("utf-8"), re.M | re.S
    ):
        if language == "sh":
            run_shell(code, monkeypatch)
        elif module := re.match(r"# (\w+\.py)\n", code):
            Path(module[1]).write_text(code)
        else:
            exec(code, names)

    assert pd.read_csv("predictions.csv")["id"].tolist() == ids[:20]
    assert names["why"].sentences["text"].tolist() == ["Didn't LOVE it.", "Sent back."]
    assert "my_parts.EndingHead" in Path("runs/mine/config.yaml").read_text("utf-8")
    assert pd.read_csv("shares.csv")["id"].tolist() == ids[:20]
    for result in ("two.html", "mine.html", "figures/confusion.svg", "runs/pairs/metrics.json"):
        assert Path(result).is_file()


def test_the_survey_goes_from_its_workbook_to_the_coders_percentages(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delitem(SHORT, "train")
    Path("examples").symlink_to(EXAMPLES)
    walk = re.search(r"## From a survey's.*?```sh\n(.*?)```", GUIDE.read_text("utf-8"), re.S)
    run_shell(walk[1], monkeypatch)

    book = pd.read_excel("coded.xlsx", None, dtype={"id": str}, keep_default_na=False)
    answers = book["answers"].join(RAIL["label"], on="id").query("text != ''")
    truth = answers["weight"].groupby(answers["label"].replace("", "(no answer)")).sum()
    table = book["percentages"].set_index(["group", "class"]).loc[""].reindex(truth.index)
    assert (truth / truth.sum()).between(table["low"], table["high"]).sum() >= len(truth) - 1
    assert set(book["percentages"]["group"]) == {"", "Coast", "Valley"}
    assert sorted(book["answers"]["id"]) == sorted(RAIL.index)
    assert answers["code"].eq(answers["label"].replace("", "(no answer)")).mean() > 0.7


@pytest.mark.slow
def test_the_readmes_commands_run(table, tmp_path, monkeypatch):
    """Its `make` commands are run by .ci/run."""
    monkeypatch.chdir(tmp_path)
    table[["text", "label"]].to_csv("reviews.csv", index=False)
    table[["text"]][:20].to_csv("new.csv", index=False)
    run_shell(
        "\n".join(re.findall(r"^convpgds .*=.*", README.read_text("utf-8"), re.M)), monkeypatch
    )
    assert len(pd.read_csv("predictions.csv")) == 20
    assert Path("report.html").is_file()
