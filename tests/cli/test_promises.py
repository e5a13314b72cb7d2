"""Every command for themes spares its inputs, has one writer, and says what it doubts."""

import errno
import shutil
from pathlib import Path
from unittest.mock import Mock

import pandas as pd
import pytest

from convpgds.cli.main import main
from convpgds.io.storage import exclusive
from tests.analysis.subjects import SUBJECTS, articles, model
from tests.training.tiny import metrics_in, refusal

TABLE = articles(60, SUBJECTS, seed=1)
MODEL, NEWS = "ckpt=model.ckpt", "data.path=news.csv"
COMMANDS = {
    "explore": f"explore {NEWS} model.themes=2 trainer.max_steps=2 +trainer.logger=false out=new",
    "update": f"update {MODEL} {NEWS} out=new",
    "passages": f"passages {MODEL} {NEWS} out=new.csv",
    "trends": f"trends {MODEL} {NEWS} data.time=year out=new.csv",
    "effects": f"effects {MODEL} {NEWS} formula=year out=new.csv",
    "suggest": f"suggest {MODEL} {NEWS} n=3 out=new.csv",
    "prevalence": f"prevalence {MODEL} {NEWS} out=new.xlsx",
    "embed": f"embed {MODEL} {NEWS} level=themes out=new.csv",
    "edit": f"edit {MODEL} edits=edits.yaml out=new.ckpt",
}
READERS = [name for name in COMMANDS if name != "edit"]


@pytest.fixture(autouse=True)
def _files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    model().save("model.ckpt")
    TABLE.to_csv("news.csv", index=False)
    Path("edits.yaml").write_text("hide: [2]\n")


def contents():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def out_of(name):
    return Path(COMMANDS[name].rpartition("out=")[2])


@pytest.mark.parametrize("name", COMMANDS)
def test_an_output_that_is_an_input_by_another_name_is_refused(name, capsys):
    out = out_of(name) if out_of(name).suffix else out_of(name) / "documents.csv"
    out.parent.mkdir(exist_ok=True)
    out.hardlink_to("model.ckpt" if name == "edit" else "news.csv")
    before = contents()
    assert "is the input file" in refusal(capsys, *COMMANDS[name].split())
    assert contents() == before


@pytest.mark.parametrize("name", COMMANDS)
def test_a_second_writer_is_refused(name, capsys):
    Path("new").mkdir()
    with exclusive(out_of(name)):
        assert main(COMMANDS[name].split()) == 2
    assert "Another run is writing" in capsys.readouterr().err
    assert not [path for path in contents() if "new" in (path.stem, path.parent.name)]


def test_an_explored_folder_is_replaced_whole_or_not_at_all(capsys, monkeypatch):
    def shown():
        return {path: data for path, data in contents().items() if ".unfinished" not in path.parts}

    explore = COMMANDS["explore"].split()
    Path("new").mkdir()
    Path("new/report.html").write_text("mine")
    assert "report.html exists" in refusal(capsys, *explore)
    assert main([*explore, "overwrite=true"]) == 0
    before = shown()
    with monkeypatch.context() as patch:
        full = Mock(side_effect=OSError(errno.ENOSPC, "No space left on device"))
        patch.setattr("convpgds.cli.explore.write_report", full)
        assert main([*explore, "seed=1", "overwrite=true"]) == 2
    assert shown() == before
    assert main(["explore", "resume=new/.unfinished/checkpoints/last.ckpt"]) == 0
    assert contents().keys() == before.keys()
    assert "\nseed: 1\n" in Path("new/config.yaml").read_text()

    assert main([*COMMANDS["update"].split(), "overwrite=true"]) == 0
    names = {path.name for path in Path("new").rglob("[!.]*") if path.is_file()}
    assert names == {"best.ckpt", "changes.csv", "documents.csv", "metrics.json", "themes.json"}


@pytest.mark.parametrize("name", ["explore", "update"])
def test_results_do_not_join_a_folder_of_documents(name, capsys):
    Path("shards").mkdir()
    shutil.copy("news.csv", "shards")
    command = *COMMANDS[name].split(), "data.path=shards", "out=shards/run"
    assert "in the folder of documents" in refusal(capsys, *command)


@pytest.mark.parametrize("name", READERS)
def test_spilled_text_is_warned_of(name, capsys, caplog):
    TABLE.assign(**{"": ["lost words"] + [""] * 59}).to_csv("news.csv", index=False)
    assert main(COMMANDS[name].split()) == 0
    assert ("".join(capsys.readouterr()) + caplog.text).count("row 2: news.csv has cells") == 1
    if out_of(name).is_dir():
        assert metrics_in(out_of(name))["data/rows"] == 60
        assert metrics_in(out_of(name))["warnings"][0].startswith("row 2: ")


def test_explore_warns_of_dates_that_it_cannot_use_and_keeps_a_column_of_its_own_name(capsys):
    TABLE.assign(theme="=1+1").to_csv("news.csv", index=False)
    assert main([*COMMANDS["explore"].split(), "data.time=desk", "data.keep=[theme]"]) == 0
    (warning,) = metrics_in(Path("new"))["warnings"]
    assert "not dates" in warning
    assert warning in capsys.readouterr().out
    documents = pd.read_csv("new/documents.csv")
    assert (set(documents["theme"]), set(documents["input_theme"])) == ({0, 1}, {"'=1+1"})
