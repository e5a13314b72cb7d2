import json
import signal
from base64 import b64decode

import pandas as pd
import pytest
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from convpgds import HurdleTucker
from convpgds.cli import tucker
from convpgds.cli.main import main
from convpgds.config import load_config
from convpgds.errors import Interrupted
from convpgds.tucker.chain import Chain
from convpgds.tucker.example import example_table

QUICK = ["warmup=30", "sweeps=10", "thin=2", "core=4"]


def run(out, *overrides):
    return tucker.run(load_config("tucker", [f"out={out}", *overrides]))


@pytest.fixture(scope="module")
def example(tmp_path_factory):
    out = tmp_path_factory.mktemp("example")
    return out, run(out, *QUICK)


def test_the_example_writes_everything(example):
    out, metrics = example
    assert json.loads((out / "metrics.json").read_text()) == metrics
    assert {"heldout/log_likelihood", "core/active", "seconds_per_sweep"} <= set(metrics)
    assert HurdleTucker.load(out / "checkpoints" / "last.ckpt").metrics() == metrics

    factors, core = pd.read_csv(out / "factors.csv"), pd.read_csv(out / "core.csv")
    for mode, rows in factors.groupby("mode"):
        assert set(rows["component"]) == set(core[mode])
        assert rows.groupby("component")["mean"].sum().to_numpy() == pytest.approx(1)
    assert len(pd.read_csv(out / "imputed.csv")) == example_table()["count"].isna().sum()
    events = EventAccumulator(str(out / "tensorboard")).Reload()
    assert [event.step for event in events.Scalars("active/chain_0")] == list(range(40))
    page = (out / "report.html").read_text("utf-8")
    assert all(f'id="{view}"' in page for view in ("time", "subjects", "core"))


def test_the_command_and_the_estimator_share_their_defaults():
    config, defaults = load_config("tucker", ["out=."]), HurdleTucker().get_params()
    assert {name for name in defaults if config[name] != defaults[name]} == {"sweeps", "heldout"}


def test_an_interrupted_run_resumes_to_the_same_result(example, tmp_path, monkeypatch):
    def interrupted(chain, *arguments, advance=Chain.advance):
        if len(chain.trace) == 12:
            signal.raise_signal(signal.SIGINT)
        advance(chain, *arguments)

    with monkeypatch.context() as patch:
        patch.setattr(Chain, "advance", interrupted)
        with pytest.raises(Interrupted, match="Stopped at sweep 13"):
            run(tmp_path, *QUICK)
    run(tmp_path, f"resume={tmp_path}/checkpoints/last.ckpt", "core=4")
    assert (tmp_path / "core.csv").read_text() == (example[0] / "core.csv").read_text()


def test_labels_stay_text(tmp_path):
    odd = ["<i>x</i> & $^$", "=1+1", "电池"]
    cells = pd.MultiIndex.from_product([odd, ["p", "q"]], names=["<b>", "$day"])
    table = cells.to_frame().assign(n=range(20, 26), kind=cells.get_level_values(0))
    table.to_csv(tmp_path / "odd.csv", index=False)
    config = load_config("tucker", [f"out={tmp_path}/run", *QUICK, "heldout=0"])
    config["data"] |= {"modes": list(cells.names), "count": "n"}
    config["data"] |= {"path": str(tmp_path / "odd.csv"), "group": "kind", "time": "$day"}
    tucker.run(config)
    page = (tmp_path / "run" / "report.html").read_text("utf-8")
    assert "&lt;i&gt;x&lt;/i&gt; &amp; $^$" in page
    assert "<i>" not in page
    legend = b64decode(page.split('id="subjects"')[1].split("base64,")[1].split('"')[0]).decode()
    assert "&lt;i&gt;x&lt;/i&gt; &amp; $^$" in legend
    assert "'=1+1" in set(pd.read_csv(tmp_path / "run" / "factors.csv")["label"])


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        (["out={done}"], "already holds a run"),
        (["out={new}", "resume={done}/checkpoints/last.ckpt", "seed=3"], "can change only sweeps"),
        (["out={new}", "resume={done}/core.csv"], "not a convpgds Tucker checkpoint"),
        (["out={new}", "data.path={new}/none.csv", "data.modes=[a,b]"], "There is no file"),
        (["out={new}", "data.modes=[a,b]"], "Give data.path"),
        (["out={new}", "core=[2,2]"], "each of the 3 modes"),
        ([], "Give out="),
    ],
)
def test_a_mistake_gets_one_message(example, tmp_path, capsys, overrides, message):
    assert main(["tucker", *(o.format(done=example[0], new=tmp_path) for o in overrides)]) == 2
    assert message in capsys.readouterr().err
    assert (example[0] / "metrics.json").exists()
