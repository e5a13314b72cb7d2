import json
import re
import shutil
import subprocess
from base64 import b64decode, b64encode
from hashlib import sha256
from html import unescape
from html.parser import HTMLParser
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest

from convpgds.report.contents import gather
from convpgds.report.scores import Outcomes, stored_metrics
from convpgds.text import prepare
from tests.reporting.conftest import FILTERS, MARKUP, refusal, run


class Page(HTMLParser):
    def __init__(self, source):
        super().__init__()
        self.source, self.tags, self.text = source, [], ""
        self.feed(source)

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.text += data

    def values(self, attribute):
        return [attributes[attribute] for _, attributes in self.tags if attribute in attributes]


@pytest.fixture
def report(tmp_path):
    def report(ckpt, *settings):
        run("report", f"ckpt={ckpt}", f"out={tmp_path / 'report.html'}", *settings)
        return Page((tmp_path / "report.html").read_text("utf-8"))

    return report


@pytest.fixture
def marked(tmp_path, table):
    """A file with markup and odd characters in a document, beside an empty one."""
    texts = [f"Heat {MARKUP} olive\x00 oil. 电池很好。<script>oil()</script>", "", "zxqv"]
    rows = pd.DataFrame({"id": [MARKUP, "empty", "007"], "text": texts, "marked": MARKUP})
    pd.concat([rows, table[list(rows)][:9]]).to_parquet(tmp_path / "marked.parquet")
    return f"data.path={tmp_path / 'marked.parquet'}"


@pytest.mark.parametrize(
    ("kind", "present", "absent"),
    [
        ("head", {"transitions", "view-evidence", "view-attention"}, set()),
        pytest.param(
            "probe", {"transitions", "view-evidence"}, {"view-attention"}, marks=pytest.mark.slow
        ),
        ("sampled", {"view-evidence"}, {"transitions", "view-attention"}),
        pytest.param("multilabel", {"view-evidence"}, {"view-attention"}, marks=pytest.mark.slow),
        ("unlabelled", {"transitions"}, {"view-evidence"}),
    ],
)
def test_every_model_gets_a_page_that_stands_alone(report, checkpoint, kind, present, absent):
    page = report(checkpoint(kind))
    ids = set(page.values("id"))
    assert ids >= {"documents", "scores", *present, *(f"topic-{k}" for k in range(FILTERS))}
    assert not ids & absent
    assert all(link[1:] in ids or link == "data:," for link in page.values("href"))
    assert all(source.startswith("data:") for source in page.values("src"))
    assert ("Confusion matrix" in page.values("alt")) == (kind in ("head", "probe", "sampled"))
    assert ("Baseline: TF-IDF" in page.text) == (kind != "unlabelled")
    assert not re.search(r"\b(nan|None)\b", re.sub('src="[^"]*"', "", page.source))


def test_markup_stays_text(report, checkpoint, marked, tmp_path):
    page = report(checkpoint("probe"), marked, f"figures={tmp_path}", "title='<u>Title'")
    tags = [tag for tag, _ in page.tags]
    assert (tags.count("script"), "u" in tags, page.values("onerror")) == (1, False, [])
    digest = b64encode(
        sha256(re.findall("(?s)<script>(.*)</script>", page.source)[0].encode()).digest()
    )
    assert any(
        f"; script-src 'sha256-{digest.decode()}'; " in each for each in page.values("content")
    )
    assert f"Heat {MARKUP} olive" in page.text
    assert "<script>oil()</script>" in page.text
    drawings = [b64decode(source.split(",")[1]) for source in page.values("src")]
    for drawing in drawings + [path.read_bytes() for path in tmp_path.glob("*.svg")]:
        assert not list(ElementTree.fromstring(drawing).iterfind(".//{*}img"))


@pytest.mark.slow
def test_chosen_documents_and_figures(report, checkpoint, marked, tmp_path):
    settings = "ids=[empty,007,000]", "topic=3", f"figures={tmp_path / 'f'}", "figure_format=png"
    page = report(checkpoint("head"), marked, *settings)
    assert re.findall("<summary><b>(.*?)</b>", page.source) == ["empty", "007", "000"]
    assert "no known words" in page.text
    assert [a["id"] for tag, a in page.tags if tag == "section" and "hidden" not in a] == [
        "topic-3"
    ]
    figures = {path.stem for path in (tmp_path / "f").iterdir() if b"PNG" in path.read_bytes()[:4]}
    documents = {"document_evidence", "document_attention"}
    assert figures == {"topics", "transitions", "all_transitions", "before_and_after", *documents}


def test_topics_show_what_the_model_and_the_text_hold(predictor, table):
    model = predictor("head")
    corpus = prepare(model.settings.data, 0, model.codebook)
    contents, texts = gather(model, corpus, {}, 0), table.set_index("id")["text"]
    forward, backward = model.model.globals.transitions
    for topic in contents.topics:
        assert topic.phrases == model.topics()[topic.id]["phrases"]
        assert all(share == forward[k, topic.id] for k, share in topic.after)
        assert all(share == backward[k, topic.id] for k, share in topic.before)
        for name, before, phrase, after in topic.examples:
            assert (before + phrase + after).strip("…") in texts[name]
    leaning = [topic for topic in contents.topics if topic.leanings]
    assert leaning
    for topic in leaning:  # its best phrase is commoner in the class that it leans to
        holders = table[table["text"].str.lower().str.contains(topic.phrases[0]["text"])]
        assert holders["label"].mode()[0] == topic.leanings[0].name


@pytest.mark.slow
def test_the_checkpoint_alone_gives_the_scores_of_training(report, checkpoint, tmp_path):
    metrics = json.loads((checkpoint("head").parents[1] / "metrics.json").read_bytes())
    page = report(shutil.copy(checkpoint("head"), tmp_path / "moved.ckpt"))
    assert "Measured for this page" in page.text
    for name in ("test/accuracy", "baseline/tfidf_accuracy"):
        assert f"<b>{metrics[name]:.1%}</b>" in page.source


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
    assert {"topics", "transitions", "scores"} <= set(page.values("id"))
    assert "training data was not at hand" in page.text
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
        ("documents=101", "from 0 to 100"),
        ("data.path=absent.csv", "absent.csv"),
    ],
)
def test_mistakes_are_named(checkpoint, tmp_path, capsys, setting, message):
    given = f"ckpt={checkpoint('head')}", f"out={tmp_path / 'report.html'}"
    assert message in refusal(capsys, "report", *given, setting)


# Uses the page in a frame, as a reader would, and writes down what it sees.
READER = """<!doctype html><iframe src="report.html" width="1200" height="900"></iframe><pre></pre>
<script>onload = () => {
  const page = frames[0].document, all = (query) => [...page.querySelectorAll(query)];
  const visible = (query) => all(query).filter((each) => each.checkVisibility());
  const search = (words) => {
    page.getElementById("search").value = words;
    page.getElementById("search").dispatchEvent(new Event("input"));
    return visible(".row").map((row) => row.hash);
  };
  const seen = {title: page.title, images: all("img").map((image) => image.naturalWidth > 0)};
  Object.assign(seen, {nothing: search("no such words"), word: search(" WORD "), id: search("3")});
  const link = visible(".graph a")[0];
  link.click();
  seen.followed = [link.hash, ...visible(".explorer section").map((each) => "#" + each.id)];
  all("details").forEach((each) => each.open = true);
  seen.colours = all("input[name=view]").map((view) => {
    view.click();
    return all(".line span").map((word) => frames[0].getComputedStyle(word).background).join();
  }).filter((each, place, views) => views.indexOf(each) === place).length;
  seen.overflows = page.documentElement.scrollWidth > 1200;
  seen.text = page.querySelector(".documents").innerText;
  document.querySelector("pre").textContent = JSON.stringify(seen);
}</script>"""


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium")
def test_the_page_in_a_browser(report, checkpoint, predictor, marked, tmp_path):
    report(checkpoint("head"), marked)
    word = predictor("head").topics()[0]["columns"][0]["words"][0]["word"]
    (tmp_path / "reader.html").write_text(READER.replace("WORD", word.upper()))
    flags = "--headless --no-sandbox --disable-gpu --disable-background-networking --dump-dom"
    command = ["chromium", *flags.split(), "--allow-file-access-from-files"]
    command += [f"--user-data-dir={tmp_path / 'profile'}", (tmp_path / "reader.html").as_uri()]
    dumped = subprocess.run(command, capture_output=True, check=True, timeout=120).stdout.decode()
    seen = json.loads(unescape(re.search("<pre>(.*)</pre>", dumped, re.DOTALL)[1]))
    assert (seen["title"], seen["overflows"], seen["colours"]) == ("Phrase topics", False, 3)
    assert seen["images"] == [True]
    assert (seen["nothing"], seen["id"]) == ([], ["#topic-3"])
    assert "#topic-0" in seen["word"]
    assert len(seen["word"]) < FILTERS
    assert seen["followed"][1:] == seen["followed"][:1]
    assert f"Heat {MARKUP} olive" in seen["text"]
