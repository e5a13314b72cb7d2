"""What the page of a model with themes holds, from the command and from the estimator."""

import json
import re
from html import unescape

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from convpgds import ConvPGDS, UserError
from convpgds.features.reading import Reader
from convpgds.report import payload, selection
from convpgds.report import theme_summaries as themes
from convpgds.report.contents import gather
from convpgds.report.likeness import describe_likeness
from convpgds.text import prepare
from tests.analysis.subjects import theme_of
from tests.reporting.conftest import refusal, run
from tests.reporting.pages import MIXED, Html, as_a_browser_cuts, awkward_articles
from tests.reporting.test_guide import GUIDE, run_shell

TABLE = awkward_articles()


@pytest.fixture(scope="module")
def data(explored):
    return Html((explored / "report.html").read_text("utf-8")).data


@pytest.fixture
def model(explored):
    return ConvPGDS.load(explored / "checkpoints" / "best.ckpt")


def test_themes_are_those_of_the_run(data, explored):
    stored = {theme["id"]: theme for theme in json.loads((explored / "themes.json").read_bytes())}
    held = {record["row"]: record for record in data["documents"]}
    assert [t["id"] for t in data["themes"]] == sorted(stored, key=lambda m: -stored[m]["share"])
    for theme in data["themes"]:
        own = stored[theme["id"]]
        assert (theme["name"], theme["share"]) == (own["name"], own["share"])
        assert [held[row]["id"] for row in theme["documents"]] == own["documents"][:8]
        examples = [
            (each["text"], *each["example"]) for each in theme["phrases"] if each["example"]
        ]
        assert examples
        for text, row, before, phrase, after in examples:
            assert phrase.lower() == text.lower()
            assert before + phrase + after in TABLE["text"][row]


def test_documents_have_their_text_columns_and_passages(data, model):
    passages = model.passages(TABLE["text"])
    assert len(data["documents"]) == len(TABLE)
    assert (passages["id"] == MIXED).sum() == 2
    for record in data["documents"]:
        row, own = TABLE.loc[record["row"]], passages[passages["id"] == record["row"]]
        assert (record["id"], record["text"]) == (row["id"], row["text"])
        assert record["columns"] == [str(row[name]) for name in data["corpus"]["columns"]]
        found = [(as_a_browser_cuts(row["text"], a, b), m) for a, b, m, _ in record["passages"]]
        assert found == list(zip(own["text"], own["theme"], strict=True))


@pytest.mark.filterwarnings("ignore:Left out")
def test_comparisons_and_neighbours_are_those_of_the_analyses(data, model):
    for comparison, column in zip(data["comparisons"], ("year", "desk"), strict=True):
        table = model.trends(TABLE["text"], **{comparison["kind"]: TABLE[column]})
        for theme, own in table.groupby("theme"):
            assert comparison["bins"] == own[comparison["kind"]].tolist()
            shown = comparison["themes"][str(theme)]["shares"]
            np.testing.assert_allclose(shown, own[["share", "low", "high"]], atol=1e-4)
    ids, records = theme_of(model), {theme["id"]: theme for theme in data["themes"]}
    lifts = model.successions(TABLE["text"]).query("clear")
    pairs = {(m, link[0]) for m, theme in records.items() for link in theme["after"]}
    assert pairs == {(link[0], m) for m, theme in records.items() for link in theme["before"]}
    assert pairs == set(zip(lifts["theme"], lifts["next"], strict=True))
    assert pairs <= {(ids["sea"], ids["law"]), (ids["art"], ids["oil"])}


def test_a_reading_at_hand_is_not_made_again(model, monkeypatch):
    predictor = model.predictor_
    corpus = prepare(predictor.plan.data, 0, predictor.codebook)
    remembering = predictor.remembering(corpus)
    remembering.theme_tokens(corpus, np.arange(len(corpus)))
    expected = payload.to_json(gather(predictor, corpus, {}))
    monkeypatch.setattr(Reader, "read_all", None)
    monkeypatch.setattr(themes, "MOST_TOKENS", 1)
    assert payload.to_json(gather(remembering, corpus, {})) == expected


def test_a_large_collection_is_sampled_to_fit(report, explored, monkeypatch):
    ckpt = explored / "checkpoints" / "best.ckpt"
    monkeypatch.setattr(selection, "ROOM", 30_000)
    monkeypatch.setattr(themes, "MOST_TOKENS", 2_000)
    data = report(ckpt).data
    held = {record["row"] for record in data["documents"]}
    assert 32 <= len(held) < len(TABLE) / 2
    assert all(held.issuperset(theme["documents"]) for theme in data["themes"])
    assert sum(data["comparisons"][0]["documents"]) <= data["corpus"]["measured"] < len(TABLE) / 2

    monkeypatch.setattr(payload, "MOST_BYTES", len(json.dumps(data | {"documents": []})) + 5_000)
    smaller = report(ckpt).data["documents"]
    assert 0 < len(smaller) < len(held)
    assert smaller == data["documents"][: len(smaller)]


@pytest.mark.parametrize("kind", ["themes", "head"])
def test_text_can_be_left_out(report, explored, checkpoint, table, kind):
    themed = kind == "themes"
    ckpt = explored / "checkpoints" / "best.ckpt" if themed else checkpoint(kind)
    page = report(ckpt, "include_text=false")
    assert bool(page.data["comparisons"]) == themed
    assert page.data["topics"][0]["phrases"]
    written = page.source.lower()
    for text in (TABLE if themed else table)["text"]:
        words = text.lower().split()
        assert not any(" ".join(words[n : n + 5]) in written for n in range(len(words) - 4))
    assert "author" not in json.dumps(page.data).lower()
    assert not any(f'"{name}"' in page.source for name in (TABLE if themed else table)["id"][10:])


def test_an_edited_model_shows_its_edits(report, explored, tmp_path):
    (tmp_path / "edits.yaml").write_text("names: {0: Mine}\nmerge: [[0, 1]]\nhide: [2]")
    ckpt, edited = explored / "checkpoints" / "best.ckpt", tmp_path / "edited.ckpt"
    run("edit", f"ckpt={ckpt}", f"edits={tmp_path / 'edits.yaml'}", f"out={edited}")
    data = report(edited).data
    assert [(t["id"], t["hidden"]) for t in data["themes"]] == [(0, False), (3, False), (2, True)]
    assert data["themes"][0]["name"] == "Mine"
    assert set(data["comparisons"][0]["themes"]) == {"0", "3"}
    for theme in data["themes"][:2]:  # the hidden theme's documents now count for these
        assert theme["count"] == sum(data["comparisons"][0]["themes"][str(theme["id"])]["counts"])


def test_other_columns_can_be_named_and_dates_in_doubt_are_noted(
    report, explored, tmp_path, capsys
):
    days = [f"0{1 + row % 3}/04/2020" for row in TABLE.index]
    TABLE.assign(day=days)[:40].to_parquet(tmp_path / "a.parquet")
    given = explored / "checkpoints" / "best.ckpt", f"data.path={tmp_path / 'a.parquet'}"
    assert [each["column"] for each in report(*given).data["comparisons"]] == ["year", "desk"]
    time, group = report(*given, "data.time=day", "data.group=subject").data["comparisons"]
    assert (time["bins"], group["bins"]) == ([], ["art", "law", "oil", "sea"])
    assert "date_order" in time["notes"][0]
    assert time["notes"][0] in capsys.readouterr().err
    time = report(*given, "data.time=day", "date_order=mdy", "period=month").data["comparisons"][0]
    assert time["bins"] == ["2020-01", "2020-02", "2020-03"]


def test_numbered_groups_keep_their_order_and_too_many_periods_are_noted(model, monkeypatch):
    monkeypatch.setattr("convpgds.report.columns.MOST_BINS", 3)
    rows = TABLE[4:24].assign(stars=TABLE["subject"].map({"sea": 10, "law": 9, "art": 2}))
    page = model.report(rows["text"], time=rows["year"], group=rows["stars"], period="year")
    time, group = Html(page.html).data["comparisons"]
    assert (time["bins"], group["bins"]) == ([], ["2", "9", "10"])
    assert "Give a longer period" in time["notes"][0]
    assert np.argmax(group["themes"][str(theme_of(model)["sea"])]["shares"], 0)[0] == 2


def test_a_page_shows_only_the_kept_columns_that_report_is_given(report, explored, tmp_path):
    ckpt, moved = explored / "checkpoints" / "best.ckpt", tmp_path / "moved.parquet"
    TABLE.to_parquet(moved)
    assert "Author number 7" in (explored / "documents.csv").read_text("utf-8")
    assert "Author number" not in (explored / "report.html").read_text("utf-8")
    for data in ([], [f"data.path={moved}"], ["data.keep=[subject]"]):
        assert "Author number" not in report(ckpt, *data).source
    assert "Author number 7" in report(ckpt, "data.keep=[author]").source


def test_explore_takes_the_reports_settings_and_resumes_with_them(tmp_path):
    days = [f"0{1 + row % 3}/04/2020" for row in TABLE.index]
    TABLE.assign(day=days)[4:64].to_parquet(tmp_path / "a.parquet")
    given = f"data.path={tmp_path / 'a.parquet'}", "data.time=day", "model.themes=2"
    own = "title=Ours", "include_text=false", "date_order=mdy", "period=month"
    run("explore", *given, *own, "+trainer.logger=false", f"out={tmp_path / 'a'}")
    run("explore", f"resume={tmp_path / 'a/checkpoints/last.ckpt'}", f"out={tmp_path / 'b'}")
    for name in "ab":
        page = Html((tmp_path / name / "report.html").read_text("utf-8"))
        assert "<title>Ours" in page.source
        assert page.data["documents"] == []
        assert page.data["comparisons"][0]["bins"] == ["2020-01", "2020-02", "2020-03"]


def test_later_commands_read_dates_as_explore_did_and_notes_come_once(report, tmp_path, capsys):
    table = TABLE.assign(day=[f"0{1 + row % 3}/04/2020" for row in TABLE.index])[4:64]
    table["label"] = table["subject"]
    table.loc[4:6, ["day", "label"]] = None
    table.to_parquet(tmp_path / "a.parquet")
    data, out = f"data.path={tmp_path / 'a.parquet'}", tmp_path / "run"
    run("explore", data, "data.time=day", "date_order=mdy", "model.themes=2", f"out={out}")
    printed = "".join(capsys.readouterr())
    assert (printed.count("no date: 3 rows"), printed.count("no group")) == (1, 0)
    ckpt, months = out / "checkpoints" / "best.ckpt", ["2020-01", "2020-02", "2020-03"]
    assert report(ckpt, "period=month").data["comparisons"][0]["bins"] == months
    run("trends", f"ckpt={ckpt}", data, "period=month", f"out={tmp_path / 't.csv'}")
    assert pd.read_csv(tmp_path / "t.csv")["time"].unique().tolist() == months


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("period=fortnight", "choose from"),
        ("date_order=ydm", "date_order"),
        ("documents=3001", "from 0 to 3,000"),
        ("include_text=false documents=5", "leaves out the documents"),
    ],
)
def test_explore_refuses_a_bad_page_before_it_reads(tmp_path, capsys, setting, message):
    given = f"data.path={tmp_path / 'absent.csv'}", f"out={tmp_path / 'run'}"
    assert message in refusal(capsys, "explore", *given, *setting.split())


def test_the_estimator_writes_the_same_page_and_shows_it_inline(model, report, explored, tmp_path):
    data = report(explored / "checkpoints" / "best.ckpt", "data.keep=[author]").data
    rows = TABLE.set_index("id")
    columns = {"time": rows["year"], "group": rows["desk"], "keep": rows[["author"]]}
    page = model.report(rows["text"], **columns, out=tmp_path / "mine.html", title="Mine")
    own = Html((tmp_path / "mine.html").read_text("utf-8")).data
    assert (own["comparisons"], own["census"]) == (data["comparisons"], data["census"])
    assert sorted(own["documents"], key=str) == sorted(data["documents"], key=str)
    frame = re.fullmatch(
        '<iframe [^>]*sandbox="([^"]*)"[^>]* srcdoc="([^"<]*)"></iframe>', page._repr_html_()
    )
    assert (frame[1], unescape(frame[2])) == ("allow-scripts allow-downloads", page.html)
    assert Html(model.report().html).data["corpus"] is False


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"texts": "report.html"}, "give out="),
        ({"texts": []}, "no texts"),
        ({"time": [2020]}, "give the texts too"),
        ({"texts": ["a", "b"], "group": ["x"]}, "one value for each of the 2"),
        ({"texts": ["a"], "documents": -1}, "from 0 to 3,000"),
        ({"texts": pd.Series(["a", "b"]), "time": pd.Series([1, 2], [1, 0])}, "different orders"),
    ],
)
def test_the_estimator_names_mistakes(model, arguments, message):
    with pytest.raises(UserError, match=message):
        model.report(**arguments)


@pytest.mark.slow
def test_the_examples_of_the_docs_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    TABLE[4:].rename(columns={"year": "date"}).to_csv("articles.csv", index=False)
    written = GUIDE.with_name("report.md").read_text("utf-8")
    run_shell(re.search("```sh\n(.*?)```", written, re.DOTALL)[1], monkeypatch)
    exec(re.search("```python\n(.*?)```", written, re.DOTALL)[1], {})
    for name, held in (("report", 156), ("public", 0), ("mine", 156)):
        data = Html((tmp_path / f"{name}.html").read_text("utf-8")).data
        assert [each["column"] for each in data["comparisons"]] == ["date", "desk"]
        assert len(data["documents"]) == held


@settings(derandomize=True, deadline=None, max_examples=15)
@given(st.integers(1, 12), st.integers(0, 99))
def test_twins_lie_together_on_the_map_however_small(n_pairs, seed):
    rng, twin = np.random.default_rng(seed), np.arange(2 * n_pairs) ^ 1
    subjects = rng.dirichlet(np.full(3000, 0.02), n_pairs).repeat(2, axis=0)
    counts = rng.poisson(subjects * rng.choice([200, 20_000], (2 * n_pairs, 1)))
    found = describe_likeness(counts.T + 0.3, list(range(2 * n_pairs)))
    assert [each["alike"][0][0] for each in found] == twin.tolist()
    places = np.array([each["place"] for each in found])
    assert 0 <= places.min() <= places.max() <= 1
    distances = np.linalg.norm(places[:, None] - places, axis=2)
    assert distances[range(len(twin)), twin].mean() <= distances[distances > 0].mean()
