import json
from statistics import fmean, stdev

import pytest

from convpgds.cli.main import main
from tests.training.tiny import metrics_in, refusal, train_arguments


@pytest.mark.slow
def test_a_sweep_is_summarised_over_seeds(data, tmp_path, capsys):
    out = tmp_path / "it's a sweep"
    sweep = train_arguments(data, out, "inference=sgmcmc", "model.width=1,2", "seed=0,1", "-m")
    assert main(sweep) == 0
    summary = json.loads((out / "summary.json").read_text("utf-8"))
    groups = [(group["settings"], group["runs"]) for group in summary]
    assert groups == [("model.width=1", [0, 1]), ("model.width=2", [2, 3])]
    name = "test/masked_perplexity"
    values = [metrics_in(out / run)[name] for run in "23"]
    assert summary[1]["mean"][name] == pytest.approx(fmean(values))
    assert summary[1]["standard_deviation"][name] == pytest.approx(stdev(values))
    assert stdev(values) > 0
    assert "overwrite=true" in refusal(capsys, *sweep)


@pytest.mark.parametrize(
    ("sweep", "cause"), [("model=cpfa,lda", "model/lda"), ("trainer=cpu,ddp", "trainer=ddp")]
)
def test_a_bad_sweep_runs_nothing(sweep, cause, data, tmp_path, capsys):
    assert cause in refusal(capsys, *train_arguments(data, tmp_path, sweep, "--multirun"))
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("name", ["summary.json", "multirun.yaml"])
def test_a_sweep_replaces_no_file(name, data, tmp_path, capsys):
    (tmp_path / name).write_text("mine")
    assert f"{name} exists" in refusal(capsys, *train_arguments(data, tmp_path, "seed=0,1", "-m"))
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [(name, "mine")]


def test_a_shorter_sweep_leaves_no_run_of_the_one_that_it_replaces(data, tmp_path):
    def sweep(*settings):
        assert main(train_arguments(data, tmp_path, "inference=sgmcmc", *settings, "-m")) == 0

    sweep("seed=0,1,2,3")
    (tmp_path / "2" / "notes.txt").write_text("mine")
    sweep("seed=3", f"resume={tmp_path / '3/checkpoints/last.ckpt'}", "overwrite=true")
    assert not (tmp_path / "1").exists()
    assert [path.name for path in (tmp_path / "2").iterdir()] == ["notes.txt"]
    assert metrics_in(tmp_path / "0").keys() & metrics_in(tmp_path / "3").keys()
