"""What the page of a model without themes holds. `browser/` checks how it is shown."""

import json
import re
import shutil
from base64 import b64encode
from dataclasses import replace
from hashlib import sha256
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest

from convpgds.analysis.explanation import explain
from convpgds.report.contents import gather
from convpgds.report.drawing import drawing, save_figures
from convpgds.report.scores import Outcomes, stored_metrics
from convpgds.text import prepare
from tests.reporting.conftest import FILTERS, refusal, run
from tests.reporting.pages import ARABIC, MARKUP, as_a_browser_cuts

RELEASED = Path(__file__).parents[1] / "fixtures" / "checkpoint_v1"


@pytest.fixture
def marked(tmp_path, table):
    """A file with markup and odd characters in a document, beside an empty one."""
    texts = [f"Heat 😀 {MARKUP} olive\x00 oil. 电池很好。<script>oil()</script>", "", "zxqv"]
    rows = pd.DataFrame({"id": [MARKUP, "empty", "007"], "text": texts, "marked": MARKUP})
    pd.concat([rows, table[list(rows)][:9]]).to_parquet(tmp_path / "marked.parquet")
    return f"data.path={tmp_path / 'marked.parquet'}"


@pytest.mark.parametrize(
    ("kind", "chains", "attends"),
    [
        ("head", 2, True),
        pytest.param("probe", 1, False, marks=pytest.mark.slow),
        ("sampled", 0, False),
        pytest.param("multilabel", 2, False, marks=pytest.mark.slow),
        ("unlabelled", 2, False),
    ],
)
def test_every_model_gets_a_page_that_stands_alone(report, checkpoint, kind, chains, attends):
    page = report(checkpoint(kind), "documents=20")
    data, scores = page.data, page.data["scores"]
    assert sorted(topic["id"] for topic in data["topics"]) == list(range(FILTERS))
    assert (len(data["transitions"]["matrices"]), len(data["documents"])) == (chains, 20)
    assert all(link.startswith("#") or link == "data:," for link in page.values("href"))
    assert not page.values("src")
    assert ("confusion" in scores) == (kind in ("head", "probe", "sampled"))
    assert ("baseline/tfidf_accuracy" in scores["metrics"]) == (kind != "unlabelled")
    for record in data["documents"]:
        assert ("why" in record) == (kind != "unlabelled")
        assert bool(record.get("why", {}).get("attention")) == attends
        assert len(record["words"]) == 2 * len(record["filters"]) > 0


@pytest.mark.parametrize("name", ["gibbs", pytest.param("hybrid", marks=pytest.mark.slow)])
def test_a_released_checkpoint_gets_a_page(report, name):
    data = report(RELEASED / f"{name}.ckpt", f"data.path={RELEASED / 'data.csv'}").data
    assert data["themes"] == []
    assert data["documents"]
    assert any(topic["examples"] and topic["documents"] for topic in data["topics"])


def test_markup_stays_text(report, checkpoint, marked):
    page = report(checkpoint("head"), marked, "title='<u>Title'")
    tags = [tag for tag, _ in page.tags]
    assert (tags.count("script"), "u" in tags, page.values("onerror")) == (2, False, [])
    script = re.findall("(?s)<script>(.*)</script>", page.source)[0]
    digest = b64encode(sha256(script.encode()).digest()).decode()
    assert any(f"; script-src 'sha256-{digest}'; " in each for each in page.values("content"))
    assert any(f"{MARKUP} olive" in record["text"] for record in page.data["documents"])


def test_a_documents_reasons_are_those_of_explain(predictor, marked):
    model = predictor("head")
    path = marked.removeprefix("data.path=")
    corpus = prepare(replace(model.plan.data, path=path, label=None), 0, model.codebook)
    (record,) = gather(model, corpus, {}, rows=np.array([0])).documents
    why = next(explain(model, corpus, np.array([0])))
    spans = np.cumsum(record["words"]).reshape(-1, 2)
    assert [as_a_browser_cuts(record["text"], *span) for span in spans] == list(why.words["text"])
    assert model.codebook.classes[record["why"]["class"]] == why.label
    shares = why.words["share"].to_numpy()
    assert record["why"]["evidence"] == pytest.approx(9 * shares / abs(shares).max(), abs=0.51)
    total = sum(sentence[2] for sentence in record["why"]["sentences"]) / 100
    assert total + record["why"]["bias"] == pytest.approx(why.logit, abs=0.03)


@pytest.mark.slow
def test_chosen_documents_and_figures(report, checkpoint, marked, tmp_path):
    settings = "ids=[empty,007,000]", "topic=3", f"figures={tmp_path / 'f'}", "figure_format=png"
    data = report(checkpoint("head"), marked, *settings).data
    held = {record["id"]: record["status"] for record in data["documents"]}
    assert list(held.items()) == [("empty", "empty"), ("007", "no_known_words"), ("000", "ok")]
    assert data["opening"] == 3
    figures = {path.stem for path in (tmp_path / "f").iterdir() if b"PNG" in path.read_bytes()[:4]}
    documents = {"document_evidence", "document_attention"}
    assert figures == {"topics", "transitions", "all_transitions", "before_and_after", *documents}


@pytest.mark.slow
def test_markup_and_escape_codes_stay_text_in_figures(report, checkpoint, table, tmp_path):
    rows = table.assign(text=f"{MARKUP}\x1b[1m " + table["text"], id=f"\x1b{MARKUP}")
    rows["label"] = rows["label"].replace({"cooking": f"\x1b[1m{MARKUP}"})
    rows[["id", "text", "label"]].to_parquet(tmp_path / "odd.parquet")
    size = "model=cpfa", "inference=sgmcmc", "model.filters=4", "trainer.max_steps=5"
    run("train", "data=file", f"data.path={tmp_path}/odd.parquet", *size, f"out={tmp_path}/run")
    report(tmp_path / "run" / "checkpoints" / "best.ckpt", f"figures={tmp_path}", "documents=1")
    drawings = {path.stem: ElementTree.parse(path).getroot() for path in tmp_path.glob("*.svg")}
    assert set(drawings) == {"topics", "confusion", "document_evidence"}
    assert not any(list(each.iterfind(".//{*}img")) for each in drawings.values())
    assert "<img src" in "".join(drawings["confusion"].itertext())


def test_a_png_that_lacks_letters_says_so_once(tmp_path):
    labels = [r"$5 to \$^{10$", "<b>&电池 배터리", ARABIC]
    with drawing(3, 2) as figure:
        figure.subplots().bar(labels, [1, 2, 3])
    assert save_figures({tmp_path / "a.svg": figure}) is None
    assert set(labels) <= set(ElementTree.parse(tmp_path / "a.svg").getroot().itertext())
    warning = save_figures({tmp_path / "a.png": figure, tmp_path / "b.png": figure})
    assert warning.startswith("The font DejaVu Sans lacks 5 of the letters, such as 电 池")


def test_an_overwrite_leaves_no_earlier_figure(report, checkpoint, tmp_path):
    for name in ("confusion.svg", "mine.svg"):
        (tmp_path / name).write_text("old")
    report(checkpoint("unlabelled"), f"figures={tmp_path}", "documents=0")
    assert not (tmp_path / "confusion.svg").exists()
    assert (tmp_path / "mine.svg").exists()


def test_a_figure_never_replaces_an_input(checkpoint, tmp_path, capsys):
    ckpt = Path(shutil.copy(checkpoint("head"), tmp_path / "topics.svg"))
    given = f"ckpt={ckpt}", f"out={tmp_path / 'report.html'}", f"figures={tmp_path}"
    assert "is the input file" in refusal(capsys, "report", *given)
    assert ckpt.read_bytes() == checkpoint("head").read_bytes()


def test_topics_show_what_the_model_and_the_text_hold(predictor, table):
    model = predictor("head")
    corpus = prepare(model.plan.data, 0, model.codebook)
    contents = gather(model, corpus, {}, 0)
    forward, backward = model.model.globals.transitions
    for topic in contents.topics:
        assert topic.phrases == model.topics()[topic.id]["phrases"][:10]
        assert all(share == forward[k, topic.id] for k, share in topic.after)
        assert all(share == backward[k, topic.id] for k, share in topic.before)
        for row, before, phrase, after in topic.examples:
            assert (before + phrase + after).strip("…") in table["text"][row]
    leaning = [topic for topic in contents.topics if topic.leanings]
    assert leaning
    for topic in leaning:  # its best phrase is commoner in the class that it leans to
        holders = table[table["text"].str.lower().str.contains(topic.phrases[0]["text"])]
        assert holders["label"].mode()[0] == topic.leanings[0].name


@pytest.mark.slow
def test_the_checkpoint_alone_gives_the_scores_of_training(report, checkpoint, tmp_path):
    metrics = json.loads((checkpoint("head").parents[1] / "metrics.json").read_bytes())
    scores = report(shutil.copy(checkpoint("head"), tmp_path / "moved.ckpt")).data["scores"]
    assert scores["scored"] > 0
    for name in ("test/accuracy", "baseline/tfidf_accuracy"):
        assert scores["metrics"][name] == pytest.approx(metrics[name])


def test_metrics_of_another_model_are_not_shown(checkpoint, predictor):
    assert "test/accuracy" in stored_metrics(checkpoint("head"), predictor("head"))
    assert stored_metrics(checkpoint("head"), predictor("probe")) is None


@pytest.mark.slow
def test_the_page_survives_the_loss_of_the_data(report, checkpoint, tmp_path, capsys):
    ckpt = checkpoint("head")
    data = ckpt.parents[2] / "data.csv"
    hidden = data.rename(data.with_name("hidden.csv"))
    try:
        page = report(ckpt)
        run("export", f"ckpt={ckpt}", f"out={tmp_path}")
    finally:
        hidden.rename(data)
    assert "There is no file" in capsys.readouterr().err
    assert (page.data["corpus"], len(page.data["topics"])) == (False, FILTERS)
    assert "test/accuracy" in page.data["scores"]["metrics"]
    assert (tmp_path / "filters.npy").is_file()


def test_confusion_counts_given_against_predicted():
    marks = np.eye(3, dtype=bool)
    outcomes = Outcomes(marks[[0, 0, 0, 1]], marks[[0, 1, 1, 1]])
    assert outcomes.confusion().tolist() == [[1, 2, 0], [0, 1, 0], [0, 0, 0]]
    assert outcomes.by_class()["f1"].to_dict() == {0: 0.5, 1: 0.5}


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("out=report.pdf", ".html"),
        ("topic=9", "from 0 to 8"),
        ("ids=[nobody]", "'nobody'"),
        ("documents=3001", "from 0 to 3,000"),
        ("include_text=false ids=[000]", "leaves out the documents"),
        ("period=fortnight", "choose from"),
        ("data.path=absent.csv", "absent.csv"),
    ],
)
def test_mistakes_are_named(checkpoint, tmp_path, capsys, setting, message):
    given = f"ckpt={checkpoint('head')}", f"out={tmp_path / 'report.html'}"
    assert message in refusal(capsys, "report", *given, *setting.split())
