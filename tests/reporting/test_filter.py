"""What the filter and the map are made from: the census, the documents held, and their places."""

import html
import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial import KDTree

from convpgds import ConvPGDS
from convpgds.analysis.coding import code, predictions
from convpgds.analysis.explanation import explain
from convpgds.report import census, theme_summaries
from convpgds.report.comparisons import are_thin
from convpgds.report.contents import gather
from convpgds.report.layout import SIDE, lay_out
from convpgds.report.objects import corpus_of
from convpgds.report.phrase_counts import count_phrases
from convpgds.report.shown_text import ShownText
from convpgds.text import prepare
from tests.reporting.pages import Html, as_a_browser_cuts
from tests.reporting.tweets import coded, theme_of

QUICK = settings(derandomize=True, deadline=None, max_examples=25)
COLUMNS = {"theme": "theme", "subtheme": "subtheme", "time": "date", "group": "airline"}


@pytest.fixture(scope="module")
def data(complaints):
    return Html((complaints / "report.html").read_text("utf-8")).data


def values_of(counts, cells):
    """[cell, facet], as the page's script reads them."""
    table = pd.DataFrame(cells, columns=list(counts["facets"]))
    return table.apply(lambda own: own.map(dict(enumerate(counts["facets"][own.name]))))


def cells_of(counts):
    cells = [[]]
    for _, *changed in counts["cells"]:
        cells.append(cells[-1][: len(counts["facets"]) - len(changed)] + changed)
    return values_of(counts, cells[1:]).assign(n=[cell[0] for cell in counts["cells"]])


def test_the_census_is_that_of_the_table_of_documents(data, complaints):
    table, cells = coded(complaints), cells_of(data["census"])
    assert (data["census"]["counted"], data["census"]["weight"]) == (len(table), 1)
    expected = table.groupby(list(COLUMNS.values())).size().to_dict()
    assert cells.groupby(list(COLUMNS))["n"].sum().to_dict() == expected
    held = values_of(data["census"], [record["cell"] for record in data["documents"]])
    own = table.loc[[record["row"] for record in data["documents"]], list(COLUMNS.values())]
    assert held[list(COLUMNS)].to_numpy().tolist() == own.to_numpy().tolist()
    for comparison in data["comparisons"]:
        counts = pd.crosstab(table["theme"], table[comparison["column"]])[comparison["bins"]]
        assert [comparison["themes"][str(m)]["counts"] for m in counts.index] == [
            own.tolist() for own in counts.to_numpy()
        ]


def test_every_cell_of_a_click_has_a_document_in_the_page(data, complaints):
    table = coded(complaints)
    held = table.loc[[record["row"] for record in data["documents"]]]
    assert len(held) == 400
    for keys in (["subtheme"], ["theme", "date"], ["theme", "airline"]):
        sizes = table.groupby(keys).size()
        assert (held.groupby(keys).size().reindex(sizes.index) >= sizes.clip(upper=3)).all()


def test_a_small_page_keeps_room_for_a_random_sample(report, complaints):
    records = report(complaints / "checkpoints" / "best.ckpt", "documents=200").data["documents"]
    assert len(records) == 200
    assert {record["drawn"] for record in records} >= set(range(60))


def test_the_best_of_many_topics_leave_room_for_the_cells(predictor, table):
    model = predictor("unlabelled")
    corpus = corpus_of(model, [*table["text"].dropna(), ""], None, {})
    contents = gather(model, corpus, {}, 4)
    assert len({row for topic in contents.topics for row in topic.documents}) > 4
    assert "empty" in [record["status"] for record in contents.documents]


@pytest.mark.parametrize("limit", ["cells", "tokens"])
def test_a_large_collection_is_counted_on_a_sample(report, complaints, monkeypatch, limit):
    if limit == "cells":
        monkeypatch.setattr(census, "MOST_CELLS", 150)
    else:
        monkeypatch.setattr(theme_summaries, "MOST_TOKENS", 2_500)
    counts = report(complaints / "checkpoints" / "best.ckpt", "documents=60").data["census"]
    table, cells = coded(complaints), cells_of(counts)
    assert len(cells) <= census.MOST_CELLS
    assert cells["n"].sum() == counts["counted"] < len(table)
    assert counts["counted"] * counts["weight"] == pytest.approx(len(table))
    shares = cells.groupby("time")["n"].sum() / counts["counted"]
    errors = (shares - table["date"].value_counts(normalize=True)).abs()
    assert errors.max() < 4 * np.sqrt(0.17 * 0.83 / counts["counted"])


def test_classes_and_statuses_are_those_of_predict(predictor):
    model = predictor("head")
    corpus = prepare(model.plan.data, 0, model.codebook)
    contents, classes = gather(model, corpus, {}), model.codebook.classes
    table, cells = predictions(model, corpus, code(model, corpus)), cells_of(contents.census)
    cells["label"] = [classes[own[0]] for own in cells["class"]]
    assert (
        cells.groupby(["label", "status"])["n"].sum().to_dict()
        == table.groupby(["label", "status"]).size().to_dict()
    )
    scored = cells[cells["scored"] == 1].groupby(["given", "class"])["n"].sum()
    confusion = contents.scores.outcomes.confusion()
    assert scored.to_dict() == {((i,), (j,)): confusion[i, j] for i, j in np.argwhere(confusion)}


def test_a_wrong_class_has_the_case_for_the_given_one_and_no_phrase_twice(predictor):
    model = predictor("head")
    text = "Heat olive oil. heat olive oil. Heat olive oil."
    corpus = corpus_of(model, [text] * 2, model.codebook.classes[:2], {})
    records = gather(model, corpus, {}, rows=np.arange(2)).documents
    record = next(each for each in records if each["given"] != each["predicted"])
    (rival,) = record["given"]
    why = next(explain(model, corpus, np.array([record["row"]]), rival))
    assert record["rival"]["class"] == rival
    assert dict(record["chances"])[rival] == pytest.approx(why.probability, abs=1e-3)
    texts = [phrase[0].lower() for phrase in record["rival"]["phrases"]]
    assert len(set(texts)) == len(texts) < len(why.phrases)
    total = sum(phrase[2] for phrase in record["rival"]["phrases"])
    assert total == pytest.approx(why.phrases["share"].sum(), abs=0.01)


def test_without_text_there_is_no_census_and_no_map(report, complaints):
    data = report(complaints / "checkpoints" / "best.ckpt", "include_text=false").data
    assert (data["census"], data["documents"], data["words"]) == (None, [], [])


def test_the_map_repeats_and_keeps_subjects_together(report, data, complaints):
    places = {record["row"]: record["place"] for record in data["documents"]}
    again = report(complaints / "checkpoints" / "best.ckpt", "documents=400").data["documents"]
    assert {record["row"]: record["place"] for record in again} == places
    points, subjects = np.array([*places.values()]), coded(complaints)["subject"][[*places]].values
    distances, near = KDTree(points).query(points, 2)
    assert (subjects[near[:, 1]] == subjects).mean() > 0.95
    assert np.median(distances[:, 1]) > SIDE / 100  # so each can be clicked
    assert len({theme["family"] for theme in data["themes"]}) == 5


@QUICK
@given(st.integers(10, 60), st.integers(1, 4), st.integers(0, 9))
def test_copies_get_places_of_their_own(n, n_distinct, seed):
    which = np.random.default_rng(seed).integers(n_distinct, size=n)
    places = lay_out(np.eye(4, dtype=np.float32)[which], which)
    assert 0 <= places.min() <= places.max() <= 1 + 1e-6
    assert len(np.unique((SIDE * places).round(), axis=0)) == n


def test_a_thin_bin_is_small_beside_the_others(data, complaints):
    time, group = data["comparisons"]
    assert (time["thin"], any(group["thin"])) == ([True] + [False] * 6, False)
    assert not are_thin(np.array([6, 10, 10, 12])).any()
    assert are_thin(np.array([1, 1, 1, 29, 30, 900])).tolist() == [True] * 4 + [False] * 2
    table, model = coded(complaints), ConvPGDS.load(complaints / "checkpoints" / "best.ckpt")
    bags = theme_of(complaints)["bags"]
    gaps = model.differences(table["text"], group=table["airline"])
    gap = gaps.set_index(["theme", "group", "other"]).loc[bags, "Delta", "United"]
    assert group["themes"][str(bags)]["lead"] == pytest.approx(
        gap[["difference", "low", "high"]].tolist(), abs=1e-4
    )


@QUICK
@given(st.lists(st.lists(st.sampled_from(["heat", "olive", "oil", "zxqv", "."]), max_size=9)))
def test_phrases_are_counted_as_by_a_plain_search(predictor, documents):
    texts, model = ["Oil.", *map(" ".join, documents)], predictor("head")
    phrases = ["olive oil", "Olive oil", "heat olive oil", "oil oil", "oil", "oil zxqv", "?"]
    split = [model.codebook.tokenizer.split(text) for text in texts]
    expected = [
        sum(any(f" {phrase.lower()} " in f" {' '.join(s)} " for s in own) for own in split)
        for phrase in phrases[:-2]
    ]
    counts = count_phrases(corpus_of(model, texts, None, {}), phrases)
    assert counts.tolist() == [*expected, 0, 0]


def test_a_phrase_counts_in_boilerplate_too(predictor):
    texts = [
        f"{'Oil ' * n}heat.\nHeat olive oil and heat olive oil again today." for n in range(60)
    ]
    corpus = corpus_of(predictor("head"), texts, None, {})
    corpus.train = np.arange(len(texts))
    corpus = corpus.without_filler()
    assert "olive" not in corpus.own_text(0)
    assert count_phrases(corpus, ["olive oil"]).tolist() == [60]


def test_a_phrase_is_counted_in_the_whole_collection(data, complaints):
    texts = coded(complaints)["text"].str.lower().str.replace(" &amp;", "")
    phrases = [phrase for theme in data["themes"] for phrase in theme["phrases"]]
    assert phrases
    for phrase in phrases:
        assert phrase["count"] == texts.str.contains(rf"\b{phrase['text'].lower()}\b").sum()


def test_phrases_keep_their_themes_order_however_common_they_are_elsewhere(
    complaints, report, tmp_path
):
    themes = json.loads((complaints / "themes.json").read_bytes())
    first, second = (phrase["text"] for phrase in themes[0]["phrases"][:2])
    pd.DataFrame({"text": [first, *[second] * 20]}).to_csv(tmp_path / "new.csv")
    page = report(complaints / "checkpoints" / "best.ckpt", f"data.path={tmp_path / 'new.csv'}")
    phrases = next(t["phrases"] for t in page.data["themes"] if t["id"] == themes[0]["id"])
    assert [phrase["text"] for phrase in phrases[:2]] == [first, second]
    assert phrases[0]["count"] < phrases[1]["count"]


@QUICK
@given(st.lists(st.sampled_from(["a ", "😀", "&amp;", "&#x1F600;", "&lt;", "é", "&#233;", "&#1;"])))
def test_places_follow_the_text_as_it_is_shown(pieces):
    shown = ShownText("".join(pieces))
    places = shown.places(np.cumsum([0, *map(len, pieces)]))
    found = [as_a_browser_cuts(shown.text, *places[n : n + 2]) for n in range(len(pieces))]
    assert found == [html.unescape(piece) for piece in pieces]


def test_what_only_looks_like_an_entity_stays():
    assert ShownText("R&D; a&notes; &copy=1 &amp;lt;").text == "R&D; a&notes; &copy=1 &lt;"


def test_a_classifier_without_themes_is_filtered_by_group(predictor):
    model = predictor("head")
    corpus = prepare(replace(model.plan.data, group="marked"), 0, model.codebook)
    contents = gather(model, corpus, {}, 5, group="marked")
    assert contents.census["facets"]["group"] == sorted(corpus.columns["marked"].dropna().unique())
