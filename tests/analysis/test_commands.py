"""passages, trends, edit and update on files: their tables, their messages and what they spare."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from convpgds import ConvPGDS, UserError
from tests.analysis.subjects import SUBJECTS, articles, model, theme_of
from tests.reporting.conftest import refusal, run

MODEL, NEWS = "ckpt=model.ckpt", "data.path=news.csv"
TABLE = articles(60, SUBJECTS, seed=1)
READERS = {
    "csv": lambda path: pd.read_csv(path, dtype={"id": str}),
    "parquet": pd.read_parquet,
    "jsonl": lambda path: pd.read_json(path, lines=True, dtype={"id": str}),
}


@pytest.fixture(autouse=True)
def _files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    model().save("model.ckpt")
    TABLE.to_csv("news.csv", index=False)
    Path("edits.yaml").write_text("names:\n  0: '=War <b>'\nmerge: [[0, 1]]\nhide: [2]\n")


def contents():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


@pytest.mark.parametrize("suffix", READERS)
def test_passages_join_back_to_the_users_table(suffix):
    run("passages", MODEL, NEWS, "data.keep=[desk]", f"out=p.{suffix}", f"successions=s.{suffix}")
    table = READERS[suffix](f"p.{suffix}")
    expected = model().passages(TABLE.set_index("id")["text"]).merge(TABLE[["id", "desk"]])
    pd.testing.assert_frame_equal(table, expected, check_dtype=False)
    assert list(table)[:6] == ["id", "start", "end", "theme", "probability", "text"]
    assert Path(f"s.{suffix}").is_file()


def test_trends_are_those_of_the_method_and_count_rows_with_no_date(capsys):
    table = TABLE.assign(year=TABLE["year"].mask(TABLE.index < 3))  # saved as 2003.0
    table.to_csv("news.csv", index=False)
    columns = "data.time=year", "data.group=desk"
    run("trends", MODEL, NEWS, *columns, "out=t.parquet", "differences=d.csv", "figure=t.svg")
    printed = capsys.readouterr()
    with pytest.warns(UserWarning, match="no date: 3 rows"):
        expected = model().trends(table["text"], table["year"], table["desk"])
    pd.testing.assert_frame_equal(pd.read_parquet("t.parquet"), expected, check_dtype=False)
    assert list(expected)[:7] == ["theme", "time", "group", "share", "low", "high", "documents"]
    assert "no date: 3 rows" in printed.err
    assert "in 2000, home" in printed.out
    assert "seaba" in Path("t.svg").read_text("utf-8")


def test_groups_alone_are_compared():
    run("trends", MODEL, NEWS, "data.group=desk", "out=t.csv", "differences=d.csv", "figure=t.png")
    sea = pd.read_csv("d.csv").set_index("theme").loc[theme_of(model())["sea"]]
    assert (sea["group"], sea["other"]) == ("abroad", "home")
    assert sea["low"] < sea["difference"] < sea["high"] < 0


def test_chosen_themes_keep_their_shares_of_the_whole():
    ids = theme_of(model())
    run("trends", MODEL, NEWS, f"themes=[{ids['sea']},lawbe]", "out=t.csv")
    table = pd.read_csv("t.csv")
    assert set(table["theme"]) == {ids["sea"], ids["law"]}
    assert table["share"].max() < 0.4


def test_every_theme_that_matches_is_kept_and_named(capsys):
    Path("twins.yaml").write_text("names: {0: War, 2: War}")
    run("edit", MODEL, "edits=twins.yaml", "out=twins.ckpt")
    run("trends", "ckpt=twins.ckpt", NEWS, "data.time=year", "themes=[war]", "out=t.csv")
    assert "'war' matches themes 0 (War); 2 (War)." in capsys.readouterr().out
    assert set(pd.read_csv("t.csv")["theme"]) == {0, 2}


def test_a_shuffled_date_shows_no_trend(capsys):
    shuffled = np.random.default_rng(0).permutation(TABLE["year"])
    TABLE.assign(year=shuffled).to_csv("news.csv", index=False)
    run("trends", MODEL, NEWS, "data.time=year", "out=t.csv")
    assert "No theme differs" in capsys.readouterr().out


def test_longer_documents_are_no_difference(capsys):
    table = articles(200, seed=3)
    twice = table.assign(text=table["text"] + " " + table["text"], id=table["id"] + "b")
    pd.concat([table.assign(desk="short"), twice.assign(desk="long")]).to_csv("news.csv")
    run("trends", MODEL, NEWS, "data.group=desk", "out=t.csv")
    assert "No theme differs" in capsys.readouterr().out


def test_an_ambiguous_date_asks_for_its_order(capsys):
    TABLE.assign(day=np.tile(["03/04/2024", "05/04/2024"], 30)).to_csv("news.csv", index=False)
    command = "trends", MODEL, NEWS, "data.time=day", "out=t.csv", "period=month"
    assert "date_order=dmy or date_order=mdy" in refusal(capsys, *command)
    run(*command, "date_order=mdy")
    assert pd.read_csv("t.csv")["time"].unique().tolist() == ["2024-03", "2024-05"]


def test_every_later_output_honours_an_edit():
    before = Path("model.ckpt").read_bytes()
    run("edit", MODEL, "edits=edits.yaml", "out=edited.ckpt")
    edited = "ckpt=edited.ckpt"
    run("themes", edited, "out=themes.json")
    run("embed", edited, NEWS, "level=themes", "out=e.csv")
    run("passages", edited, NEWS, "out=p.csv")
    run("trends", edited, NEWS, "data.time=year", "out=t.csv")
    themes = json.loads(Path("themes.json").read_text("utf-8"))
    assert themes[0]["name"] == "=War <b>"
    assert [theme["id"] for theme in themes] == [0, 3]
    assert pd.read_csv("e.csv").filter(regex=r"theme_\d").columns.tolist() == ["theme_0", "theme_3"]
    for table in map(pd.read_csv, ("p.csv", "t.csv")):
        assert set(table["theme"]) == {0, 3}
        assert set(table.query("theme == 0")["theme_name"]) == {"'=War <b>"}  # no formula
    assert Path("model.ckpt").read_bytes() == before


def test_an_update_writes_a_run_that_the_other_commands_open(capsys):
    before = Path("model.ckpt").read_bytes()
    run("update", MODEL, NEWS, "data.time=year", "data.keep=[desk]", "out=june")
    assert "New themes: 1." in capsys.readouterr().out
    assert Path("model.ckpt").read_bytes() == before
    assert pd.read_csv("june/documents.csv")["desk"].equals(TABLE["desk"])
    assert pd.read_csv("june/changes.csv").query("new and subtheme.isna()").theme.tolist() == [4]
    metrics = json.loads(Path("june/metrics.json").read_text("utf-8"))
    assert (metrics["update/new_themes"], metrics["data/rows"]) == (1, 60)

    june = "ckpt=june/checkpoints/best.ckpt"
    expected = model().partial_fit(TABLE["text"]).transform_themes(TABLE["text"])
    assert ConvPGDS.load(june[5:]).transform_themes(TABLE["text"]).equals(expected)
    run("report", june, "out=june.html")
    assert "Going without documents" not in capsys.readouterr().err
    assert "another out=" in refusal(capsys, "update", june, NEWS, "out=june", "overwrite=true")
    assert "already holds a run" in refusal(capsys, "update", MODEL, NEWS, "out=june")

    TABLE.drop(columns="desk").to_csv("july.csv", index=False)
    run("update", june, "data.path=july.csv", "out=july")
    assert "no 'desk'" in capsys.readouterr().err
    run("trends", "ckpt=july/checkpoints/best.ckpt", NEWS, "out=t.csv")
    assert pd.read_csv("t.csv")["time"].nunique() == 5


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("passages out=news.csv", "is the input file"),
        ("passages out=p.csv successions=news.csv", "is the input file"),
        ("passages out=p.csv successions=./p.csv", "same file"),
        ("passages out=p.csv successions=s.txt", "must end in"),
        ("passages out=p.csv data.keep=[dsk]", "'dsk'"),
        ("passages out=p.csv data.time=year", "no effect"),
        ("trends out=t.csv data.group=desk differences=news.csv", "is the input file"),
        ("trends out=t.csv data.time=year differences=d.csv", "data.group"),
        ("trends out=t.csv data.time=desk", "not dates"),
        ("trends out=t.csv data.time=year data.keep=[desk]", "no effect"),
        ("trends out=t.csv data.group=desk period=year", "data.time"),
        ("trends out=t.csv data.time=year figure=t.pdf", ".svg or .png"),
        ("update out=june new_themes=-1", "new_themes"),
        ("update out=june data.lowercase=false", "no effect"),
        ("update out=news.csv", "news.csv"),
        ("edit edits=edits.yaml out=model.ckpt overwrite=true", "is the input file"),
        ("edit edits=none.yaml out=new.ckpt", "no file at none.yaml"),
        ("edit edits=news.csv out=new.ckpt", "no edits"),
    ],
)
def test_a_refusal_names_its_cause_and_touches_no_file(command, message, capsys):
    before, data = contents(), [] if command.startswith("edit") else [NEWS]
    assert message in refusal(capsys, *command.split(), MODEL, *data)
    assert contents() == before


@pytest.mark.parametrize(
    ("command", "name"),
    [
        ("themes out=a.json", "a.json"),
        ("topics out=a.json", "a.json"),
        ("edit edits=edits.yaml out=a.ckpt", "a.ckpt"),
        (f"embed {NEWS} out=a.csv", "a.csv"),
        (f"suggest {NEWS} n=2 out=a.csv", "a.csv"),
        (f"evaluate {NEWS} out=.", "metrics.json"),
        (f"passages {NEWS} out=a.csv successions=b.csv", "b.csv"),
        (f"trends {NEWS} data.group=desk out=a.csv differences=b.csv", "b.csv"),
        (f"trends {NEWS} data.time=year out=a.csv figure=b.svg", "b.svg"),
        ("report out=a.html", "a.html"),
        ("export documents=0 out=.", "words.csv"),
        (f"update {NEWS} out=.", "documents.csv"),
    ],
)
def test_no_command_replaces_a_file_unless_asked(command, name, capsys):
    Path(name).write_text("mine")
    before = contents()
    assert f"{name} exists" in refusal(capsys, *command.split(), MODEL)
    assert contents() == before
    run(*command.split(), MODEL, "overwrite=true")
    assert Path(name).read_bytes() != b"mine"


def test_no_method_replaces_a_file_unless_asked():
    fitted = model()
    for write in (fitted.save, fitted.report().save, lambda p, **k: fitted.report(out=p, **k)):
        Path("a").write_text("mine")
        with pytest.raises(UserError, match="overwrite=True"):
            write("a")
        assert Path("a").read_text() == "mine"
        write("a", overwrite=True)
        assert Path("a").read_bytes() != b"mine"
    with pytest.raises(UserError, match="is a checkpoint"):
        fitted.report(out="model.ckpt", overwrite=True)


def test_a_file_with_no_usable_row_gives_a_table_with_only_its_header(capsys):
    Path("news.csv").write_text("id,text\na,\nb,qqq\n")
    run("passages", MODEL, NEWS, "out=p.csv")
    assert "1 empty, 1 no_known_words" in capsys.readouterr().out
    assert pd.read_csv("p.csv").shape == (0, 7)
