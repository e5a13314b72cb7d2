"""The documents to label next: which they are, and the file that they come in."""

import shlex
from itertools import pairwise

import pandas as pd
import pytest

from convpgds import ConvPGDS
from convpgds.analysis import suggestions
from convpgds.cli.main import main
from convpgds.errors import UserError
from convpgds.text import DataSettings, prepare, read_documents
from tests.text.reading import json_lines
from tests.training.newsroom import SUBJECTS, newsroom
from tests.training.tiny import metrics_in, refusal, write_csv

TEXTS, TRUTH, _ = newsroom(150, seed=0)


@pytest.fixture(scope="module")
def free():
    return ConvPGDS(n_themes=3).fit(TEXTS)


@pytest.fixture(scope="module")
def ckpt(free, tmp_path_factory):
    free.save(path := tmp_path_factory.mktemp("suggest") / "model.ckpt")
    return f"ckpt={path}"


def test_three_suggestions_cover_three_subjects_in_any_order_of_the_rows(free):
    texts = pd.Series(TEXTS, index=range(1000, 1150))
    table = free.suggest(texts, 3)
    assert list(table) == ["id", "text", "label", "guess"]
    assert {TRUTH[name - 1000] for name in table["id"]} == set(SUBJECTS)
    assert table["label"].isna().all()
    assert set(table["guess"]) == set(free.themes()["name"])
    assert table.equals(free.suggest(texts[::-1], 3))


def test_labelled_rows_their_copies_and_unusable_ones_are_passed_over(free):
    texts = [*TEXTS[:4], TEXTS[0].upper(), TEXTS[1], "", "zzz", None]
    with pytest.warns(UserWarning, match="only 3 documents"):
        table = free.suggest(texts, 5, labels=["a"] + [None] * 8)
    assert sorted(table["id"]) == [1, 2, 3]
    with pytest.warns(UserWarning, match="every row has a label"):
        assert free.suggest(TEXTS, 2, TRUTH).equals(free.suggest(TEXTS, 2))
    with pytest.raises(UserError, match="No unlabelled document"):
        free.suggest(["zzz"])
    with pytest.raises(UserError, match="n is 0"):
        free.suggest(TEXTS, 0)


def test_a_large_collection_is_sampled(free, monkeypatch):
    monkeypatch.setattr(suggestions, "CANDIDATES", 20)
    with pytest.warns(UserWarning, match="only 20"):
        assert free.suggest(TEXTS, 30)["id"].max() > 30


def test_a_classifier_asks_about_what_it_doubts():
    model = ConvPGDS().fit(TEXTS, [7, 8, 9] + [None] * 147)
    mixed = [f"{a} {b}" for a, b in pairwise(TEXTS[:16])]
    table = model.suggest(TEXTS[:60] + mixed, 3)
    assert (table["id"] >= 60).sum() >= 2
    assert table["guess"].tolist() == model.predict(table["text"]).tolist()


def test_the_file_is_safe_to_open_and_never_replaces_work(ckpt, tmp_path, capsys):
    rows = [(f"00{j}", f"={text}", "x") for j, text in enumerate(TEXTS)]
    data, out = write_csv(tmp_path / "a.csv", rows, ("id", "text", "by")), tmp_path / "next.csv"
    command = ["suggest", ckpt, f"data.path={data}", "n=5", "data.keep=[by]"]
    assert main([*command, f"out={out}"]) == 0
    table = pd.read_csv(out, dtype=str)
    assert list(table) == ["id", "text", "label", "guess", "by"]
    assert table["text"].tolist() == [f"'={TEXTS[int(name)]}" for name in table["id"]]
    assert (len(table), table["label"].count()) == (5, 0)
    assert "overwrite=true" in refusal(capsys, *command, f"out={out}")
    assert str(data) in refusal(capsys, *command, f"out={data}", "overwrite=true")


def test_signs_handles_and_long_texts_come_back_from_two_rounds(ckpt, tmp_path):
    texts = [*TEXTS[:-1], f"=Café. {TEXTS[-1]} " + "x" * 40_000]
    signs = ["+" if subject == TRUTH[0] else "-" for subject in TRUTH]
    rows = [(f"@ua{j}", text, signs[j] * (j >= 130)) for j, text in enumerate(texts)]
    data = write_csv(tmp_path / "a.csv", rows, ("id", "text", "label"))
    for out in (tmp_path / "round1.csv", tmp_path / "round2.csv"):
        assert main(["suggest", ckpt, f"data.path={data}", "n=6", "rest=true", f"out={out}"]) == 0
        table = pd.read_csv(out, dtype=object)
        assert out.read_bytes().startswith(b"\xef\xbb\xbfid,")
        assert table["text"].str.len().max() <= 32_767
        table.loc[:5, "label"] = [signs[int(name[4:])] for name in table["id"][:6]]
        table.to_csv(data := out, index=False)
    run = tmp_path / "run"
    assert main(["train", f"data.path={data}", "data.test_share=0", f"out={run}"]) == 0
    assert metrics_in(run)["data/classes"] == 2
    corpus = prepare(DataSettings(path=data), 0)
    assert (sorted(corpus.codebook.classes), corpus.labelled.sum()) == (["+", "-"], 32)
    assert sorted(zip(corpus.ids, corpus.texts, strict=True)) == sorted(row[:2] for row in rows)


def test_lists_of_labels_and_sentences_come_back_by_the_printed_command(ckpt, tmp_path, capsys):
    labels = [["a", "b;c"], [], ["a"], *[None] * 147]
    texts = [[text, "One. Two"] for text in TEXTS]
    (data := tmp_path / "a.jsonl").write_text(json_lines(text=texts, label=labels))
    out = tmp_path / "next.tsv"
    assert main(["suggest", ckpt, f"data.path={data}", "n=2", "rest=true", f"out={out}"]) == 0
    assert shlex.split(capsys.readouterr().out.splitlines()[-1])[-1] == "data.label_separator=';'"
    again = read_documents(DataSettings(path=out, label_separator=";"))
    assert sorted(again, key=lambda d: int(d.id)) == list(read_documents(DataSettings(path=data)))


@pytest.mark.slow
def test_the_whole_file_can_be_filled_in_and_trained_on(ckpt, tmp_path):
    parts = ["train"] * 120 + ["test"] * 30
    labels = [TRUTH[0], *[""] * 119, *TRUTH[120:]]
    rows = zip(TEXTS, labels, parts, strict=True)
    data, out = write_csv(tmp_path / "a.csv", rows, ("text", "label", "split")), tmp_path / "b.csv"
    assert main(["suggest", ckpt, f"data.path={data}", "n=6", "rest=true", f"out={out}"]) == 0
    table = pd.read_csv(out, dtype={"label": object})
    assert sorted(table["id"]) == list(range(1, 151))
    assert table["id"][:6].between(2, 120).all()
    table.loc[:5, "label"] = [TRUTH[number - 1] for number in table["id"][:6]]
    table.to_csv(out, index=False)
    assert main(["train", f"data.path={out}", f"out={tmp_path / 'run'}", "data.workers=1"]) == 0
    metrics = metrics_in(tmp_path / "run")
    assert metrics["data/test_labelled"] == 30
    assert metrics["test/accuracy"] > 0.9
