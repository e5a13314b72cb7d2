import json
import re
import resource
import shutil
import signal
from unittest.mock import Mock

import numpy as np
import pandas as pd
import pytest
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from convpgds import HurdleTucker
from convpgds.cli import tucker
from convpgds.cli.main import main
from convpgds.config.overrides import load_settings
from convpgds.errors import Interrupted, UserError
from convpgds.io.runs import claim_folder
from convpgds.tucker.chain import Chain
from convpgds.tucker.checkpoint import load_fit
from convpgds.tucker.example import example_table
from convpgds.tucker.settings import DataSettings, TuckerCommand
from tests.tucker.test_sources import CASES

QUICK = ["warmup=30", "sweeps=10", "thin=2", "core=4", "chains=1", "likelihood=poisson"]


def run(out, *overrides):
    return tucker.run(load_settings(TuckerCommand, [f"out={out}", *overrides]))


@pytest.fixture(scope="module")
def example(tmp_path_factory):
    out = tmp_path_factory.mktemp("example")
    return out, run(out, *QUICK)


def test_the_example_writes_everything(example):
    out, metrics = example
    stored = json.loads((out / "metrics.json").read_text())
    assert {name: stored[name] for name in metrics} == metrics
    assert stored["data/counts"] == example_table()["count"].sum()
    assert {"heldout/log_likelihood", "core/active", "seconds_per_sweep"} <= set(metrics)
    assert HurdleTucker.load(out / "checkpoints" / "last.ckpt").metrics() == metrics

    factors, core = pd.read_csv(out / "factors.csv"), pd.read_csv(out / "core.csv")
    named = ["mode", "component"]
    components = pd.read_csv(out / "components.csv")[named]
    assert factors[named].drop_duplicates().values.tolist() == components.values.tolist()
    for mode, rows in factors.groupby("mode"):
        assert set(rows["component"]) == set(core[mode])
        assert rows.groupby("component")["mean"].sum().to_numpy() == pytest.approx(1)
    assert len(pd.read_csv(out / "imputed.csv")) == example_table()["count"].isna().sum()
    events = EventAccumulator(str(out / "tensorboard")).Reload()
    assert [event.step for event in events.Scalars("active/chain_0")] == list(range(40))
    page = (out / "report.html").read_text("utf-8")
    assert all(f'id="{view}"' in page for view in ("groups", "when", "time", "subjects", "trust"))


def test_the_page_and_the_tables_answer_the_study(example):
    page = (example[0] / "report.html").read_text("utf-8")
    text = re.sub(r"<style.*?</style>|<[^>]*>", " ", page, flags=re.DOTALL)
    assert "meat and plant differ" in text
    assert re.search(r"Higher in plant: fibre feeder \d+ \(day \d+", text)
    assert not re.search(r"\b(core|mode)s?\b", text, re.IGNORECASE)
    assert not re.search(r"https?://", page)

    found = pd.read_csv(example[0] / "differences.csv").query("differs")
    assert (found[found["label"].str.startswith("protein")]["lower"] > 1).all()
    assert (found[found["label"].str.startswith("fibre")]["upper"] < 1).all()
    assert pd.read_csv(example[0] / "groups.csv")["differs"].tolist() == [True]
    assert len(pd.read_csv(example[0] / "trajectories.csv")) == 2 * 40 * 14
    subjects = pd.read_csv(example[0] / "subjects.csv").set_index(["label", "group"])
    assert subjects.sum(axis=1).to_numpy() == pytest.approx([1] * 16)


def test_the_command_and_the_estimator_share_their_defaults():
    command = load_settings(TuckerCommand, ["out=."])
    assert command.arguments() == HurdleTucker(heldout=0.1).get_params()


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
    events = EventAccumulator(str(tmp_path / "tensorboard")).Reload()
    assert [event.step for event in events.Scalars("active/chain_0")] == list(range(40))


def test_the_command_says_what_it_worked_out_and_resumes_with_it(tmp_path, capsys):
    table = pd.MultiIndex.from_product(
        [[*"abc"], range(8), ["24h", "baseline", "6h"]], names=["taxon", "subject", "time"]
    ).to_frame(index=False)
    table["count"] = np.random.default_rng(0).negative_binomial(1, 0.01, len(table))
    table.to_csv(tmp_path / "reads.csv", index=False)
    data = f"data.path={tmp_path}/reads.csv", "data.modes=[taxon,subject,time]", "data.depth=total"
    run(tmp_path / "run", *data, *QUICK[:-1])
    printed = capsys.readouterr().out
    assert "A sample is one subject and time.\ntime runs baseline, 6h, 24h." in printed
    assert "The likelihood is negative binomial. The counts vary more" in printed
    assert "Each taxon has its own dispersion" in printed
    for likelihood in ("auto", "negative_binomial"):
        resume = f"resume={tmp_path}/run/checkpoints/last.ckpt"
        run(tmp_path / likelihood, resume, f"likelihood={likelihood}", *data)
        assert "The counts vary more" in (tmp_path / likelihood / "report.html").read_text("utf-8")


def test_the_order_that_is_asked_for_can_be_pasted(tmp_path, capsys):
    (tmp_path / "a.csv").write_text("who,time,count\nNA,no drug,3\nNA,007,4\nb,off,5\n")
    given = ["tucker", f"out={tmp_path}/run", f"data.path={tmp_path}/a.csv", *QUICK]
    given += ["data.modes=[who,time]", "data.na_is_name=[who]"]
    assert main(given) == 2
    assert main([*given, re.search("'(data.time_order=.*)'", capsys.readouterr().err)[1]]) == 0
    assert "time runs no drug, 007, off." in capsys.readouterr().out


def test_labels_stay_text(tmp_path, capsys):
    odd = ["<i>x</i> & $^$", "=1+1", "电池\x1b[31m"]
    names = ["<b>\x1b", "who", "$day"]
    table = pd.MultiIndex.from_product([odd, range(12), [*"pq"]], names=names).to_frame(index=False)
    table["kind"] = np.where(table["who"] < 6, odd[0], odd[2])
    table["n"] = 20 + table["who"] + 200 * (table["kind"] == table[names[0]])
    table.to_csv(tmp_path / "odd.csv", index=False)
    data = DataSettings(
        path=str(tmp_path / "odd.csv"),
        modes=names,
        count="n",
        group="kind",
        time="$day",
        time_order=[*"pq"],
    )
    tucker.run(TuckerCommand(out=tmp_path / "run", data=data, warmup=10, sweeps=4, chains=2))
    page, printed = (tmp_path / "run" / "report.html").read_text("utf-8"), capsys.readouterr()
    assert "&lt;i&gt;x&lt;/i&gt; &amp; $^$ and 电池\\x1b[31m differ" in page
    assert "<i>x" not in page
    assert "\x1b" not in page + printed.out + printed.err
    assert "'=1+1" in set(pd.read_csv(tmp_path / "run" / "factors.csv")["label"])


def test_new_subjects_are_projected(example, tmp_path):
    table = example_table().query("subject in ['S01', 'S16']")
    table.assign(subject="new " + table["subject"]).to_csv(tmp_path / "new.csv", index=False)
    run(tmp_path, f"resume={example[0]}/checkpoints/last.ckpt", f"project={tmp_path}/new.csv")
    nearest = pd.read_csv(tmp_path / "projected.csv").groupby("subject")["nearest_group"].first()
    assert nearest.to_dict() == {"new S01": "plant", "new S16": "meat"}


@pytest.mark.parametrize(("key", "name"), [("path", "imputed.csv"), ("metadata", "subjects.csv")])
def test_an_input_that_lies_in_out_is_kept(tmp_path, capsys, key, name):
    text, paths = "a,b,count,kind\nx,p,3,u\ny,q,4,v\n", {"path": "a.csv", "metadata": "b.csv"}
    paths[key] = name
    for each in paths.values():
        (tmp_path / each).write_text(text)
    given = [f"data.{setting}={tmp_path / each}" for setting, each in paths.items()]
    assert main(["tucker", f"out={tmp_path}", "data.modes=[a,b]", "data.group=kind", *given]) == 2
    assert "is the input file" in capsys.readouterr().err
    assert (tmp_path / name).read_text() == text


def test_a_doubt_about_the_data_stays_with_the_results(tmp_path):
    run(
        tmp_path,
        f"data.path={CASES}/irregular_visits_long.csv",
        "data.modes=[taxon,subject,day]",
        *QUICK,
    )
    run(tmp_path / "later", f"resume={tmp_path}/checkpoints/last.ckpt")
    warnings = json.loads((tmp_path / "later" / "metrics.json").read_text())["warnings"]
    assert "data.absent_samples=missing" in warnings[0]
    assert "data.absent_samples=missing" in (tmp_path / "later" / "report.html").read_text("utf-8")


def test_a_stopped_extension_leaves_the_finished_run_whole(example, tmp_path, monkeypatch):
    def files():
        return {path: path.read_bytes() for path in out.glob("[!.]*") if path.is_file()}

    out = shutil.copytree(example[0], tmp_path / "run")
    before, last = files(), out / "checkpoints" / "last.ckpt"
    with monkeypatch.context() as patch:
        patch.setattr(tucker, "write_report", Mock(side_effect=KeyboardInterrupt))
        assert main(["tucker", f"out={out}", f"resume={last}", "sweeps=60"]) == 130
    assert (files(), load_fit(last).done) == (before, 40)
    run(out, f"resume={last}")
    assert load_fit(last).settings.sweeps == 60
    assert files()[out / "core.csv"] != before[out / "core.csv"]


def test_the_estimator_replaces_no_file_unless_asked(example, tmp_path):
    model, path = HurdleTucker.load(example[0] / "checkpoints" / "last.ckpt"), tmp_path / "a"
    for write in (model.report, model.save):
        path.write_text("mine")
        with pytest.raises(UserError, match="overwrite=True"):
            write(path)
        write(path, overwrite=True)
        assert path.read_bytes() != b"mine"


def test_a_second_run_to_the_same_folder_is_refused(tmp_path, capsys):
    with claim_folder(tmp_path, [], overwrite=False):
        assert main(["tucker", f"out={tmp_path}", *QUICK]) == 2
    assert "nother" in capsys.readouterr().err
    assert not (tmp_path / "checkpoints").exists()


def test_a_full_disk_gets_one_line(example, tmp_path, capsys):
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (1000, limits[1]))
    try:
        status = main(["tucker", f"out={tmp_path}", *QUICK])
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert status == 2
    assert re.fullmatch(r"convpgds: Cannot write .*\n", capsys.readouterr().err)
    assert not [path for path in tmp_path.rglob("*") if path.is_file()]


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        (["out={done}"], "already holds a run"),
        (["out={new}", "resume={done}/checkpoints/last.ckpt", "seed=3"], "can change only sweeps"),
        (["out={new}", "resume={done}/checkpoints/last.ckpt", "thin=10"], "fitted with 2"),
        (["out={new}", "resume={done}/checkpoints/last.ckpt", "core=null"], "fitted with [4, 4"),
        (["out={new}", "likelihood=poisson", "subject_effects=true"], "need likelihood=neg"),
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
