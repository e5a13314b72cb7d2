"""Commands that open a checkpoint spare their inputs, and apply or refuse each setting."""

import json
import shutil
import subprocess
import sys

import pandas as pd
import pytest

from convpgds.cli.main import main
from tests.training.tiny import (
    best_of,
    last_of,
    metrics_in,
    planted,
    refusal,
    run_train,
    train_arguments,
    write_csv,
)

ESCAPE = "\x1b[2J"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """A hybrid with a probe, a column of its own for the text, and an escape code in a class."""
    folder = tmp_path_factory.mktemp("inputs")
    rows = [(text, label.replace("cook", ESCAPE), len(text)) for text, label in planted()]
    data = write_csv(folder / "data.csv", rows, ("review", "label", "size"))
    write_csv(
        folder / "new.csv", [*rows[:9], ("Olive oil.", "baking", 0)], ("review", "label", "size")
    )
    run_train(data, folder / "run", "data.text=review", "loss=unsupervised")
    return folder


def arguments(command, folder, *overrides):
    return [command, f"ckpt={best_of(folder / 'run')}", f"data.path={folder}/new.csv", *overrides]


@pytest.mark.parametrize("name", ["data.csv", "new.csv"])
def test_an_output_may_not_replace_an_input(name, folder, tmp_path, capsys):
    before = (folder / name).read_bytes()
    (tmp_path / "link.csv").symlink_to(folder / name)
    for out in (folder / name, tmp_path / "link.csv"):
        assert "is the input" in refusal(capsys, *arguments("predict", folder, f"out={out}"))
    assert (folder / name).read_bytes() == before


def test_a_run_may_not_replace_its_data(tmp_path, capsys):
    data = tmp_path / "metrics.json"
    data.write_text(json.dumps([{"text": text} for text, _ in planted()]))
    assert "is the input" in refusal(capsys, *train_arguments(data, tmp_path, "overwrite=true"))


@pytest.mark.parametrize(
    "setting",
    ["data.max_tokens=50000", "data.documents=5", "data.group=size", "evaluation.part=validation"],
)
def test_a_setting_that_would_be_ignored_is_refused(setting, folder, tmp_path, capsys):
    message = refusal(capsys, *arguments("embed", folder, f"out={tmp_path}/a.csv", setting))
    assert f"{setting} would have no effect" in message


def test_kept_columns_follow_the_results_and_trainings_own_values_may_be_repeated(folder, tmp_path):
    given = f"out={tmp_path}/a.csv", "data.keep=size", "data.lowercase=true"
    assert main(arguments("predict", folder, *given)) == 0
    assert pd.read_csv(tmp_path / "a.csv")["size"].equals(pd.read_csv(folder / "new.csv")["size"])


def test_plain_text_needs_no_column(folder, tmp_path):
    (tmp_path / "new.txt").write_text("Heat olive oil.\nRaise both sails.\n")
    given = f"data.path={tmp_path}/new.txt", f"out={tmp_path}/a.csv"
    assert main(arguments("embed", folder, *given)) == 0
    assert pd.read_csv(tmp_path / "a.csv")["status"].tolist() == ["ok", "ok"]


def test_evaluating_says_and_stores_what_it_read_with_escape_codes_as_text(
    folder, tmp_path, capsys
):
    data = write_csv(tmp_path / "b.csv", [("Oil.", "sailing"), ("Oil", "?")], ("review", "label"))
    assert main(arguments("evaluate", folder, f"data.path={data}", f"out={tmp_path}")) == 0
    shown, metrics = capsys.readouterr().out, metrics_in(tmp_path)
    assert "\x1b" not in shown
    assert r"\x1b[2Jing" in shown
    (unscored,) = [warning for warning in metrics["warnings"] if "unscored" in warning]
    assert unscored in shown
    assert metrics["data/rows"] == 2
    assert metrics_in(folder / "run")["data/rows"] == 60
    assert "warnings" not in metrics_in(folder / "run")


def test_sampled_features_of_new_data_get_their_own_probe_or_a_warning(folder, tmp_path, capsys):
    def error(name, *overrides):
        assert main(arguments("evaluate", folder, f"out={tmp_path / name}", *overrides)) == 0
        return metrics_in(tmp_path / name)["test/calibration_error"]

    refitted = error("refitted", "evaluation.sample=true")
    assert "probe" not in capsys.readouterr().err
    moved = shutil.move(folder / "data.csv", tmp_path)
    try:
        assert error("warned", "evaluation.sample=true") != refitted
    finally:
        shutil.move(moved, folder)
    assert "probe was fitted to" in capsys.readouterr().err


def test_gibbs_keeps_its_link_and_its_stop_words_on_resuming(data, tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "stop.txt").write_text("oil")
    run_train(data, tmp_path / "run", "inference=gibbs", "data.stop_words=[stop.txt,rice]")
    monkeypatch.chdir(data.parent)
    resume = "train", f"resume={last_of(tmp_path / 'run')}", "trainer.max_steps=3"
    assert "the checkpoint has bernoulli" in refusal(capsys, *resume, "inference.link=poisson")
    assert main(resume) == 0


@pytest.mark.slow
def test_predicting_imports_nothing_that_only_training_needs(folder, tmp_path):
    code = "import sys, convpgds.cli.main as m; assert not m.main(); print(*sys.modules)"
    command = [sys.executable, "-c", code, *arguments("predict", folder, f"out={tmp_path}/a.csv")]
    loaded = set(subprocess.check_output(command, text=True).split())
    assert not loaded & {"pytorch_lightning", "torchmetrics", "matplotlib", "sklearn"}
