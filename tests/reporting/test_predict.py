import shutil
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from convpgds.analysis import frames
from convpgds.text import Document
from tests.reporting.conftest import CLASSIFIERS, FILTERS, KINDS, MARKUP, SMALL, refusal, run

TEXTS = ["Heat olive oil, gently.", "", "  ", "...", "zxqv blorp", "oil", "raise sails " * 5001]
STATUSES = ["ok", "empty", "empty", "empty", "no_known_words", "ok", "truncated"]
READABLE = np.isin(STATUSES, ["ok", "truncated"])
IDS = ["007", "NA", "1.0", "same", "same", "-1", "é"]


def read(path):
    if path.suffix == ".parquet":
        return pd.read_parquet(path)
    return pd.read_csv(path, dtype={"id": str, "label": str}, keep_default_na=False)


@pytest.fixture
def apply(checkpoint, tmp_path):
    def apply(command, kind, content, *more, out="out.csv"):
        path = tmp_path / "new.csv"
        text = content if isinstance(content, str) else pd.DataFrame(content).to_csv(index=False)
        path.write_bytes(text.encode())
        more += ("overwrite=true",)
        run(
            command, f"ckpt={checkpoint(kind)}", f"data.path={path}", f"out={tmp_path / out}", *more
        )
        return read(tmp_path / out)

    return apply


@pytest.mark.parametrize("kind", CLASSIFIERS)
def test_predict_writes_a_row_for_each_row(apply, predictor, kind):
    result = apply("predict", kind, {"id": IDS, "text": TEXTS}, "threshold=0", out="out.parquet")
    classes = predictor(kind).codebook.classes
    columns = ["id", "label", *(f"p_{name}" for name in classes), "status", "confidence"]
    assert list(result) == columns
    assert (result["id"].tolist(), result["status"].tolist()) == (IDS, STATUSES)
    assert result[~READABLE].drop(columns=["id", "status"]).isna().all(axis=None)
    result = result[READABLE]
    probabilities = result.filter(regex="^p_").to_numpy()
    assert ((probabilities >= 0) & (probabilities <= 1)).all()
    if kind == "multilabel":
        expected = [";".join(np.array(classes)[row > 0.5]) for row in probabilities]
    else:
        expected = [classes[number] for number in probabilities.argmax(1)]
        np.testing.assert_allclose(probabilities.sum(1), 1)
    assert result["label"].tolist() == expected


@pytest.mark.parametrize("kind", KINDS)
def test_proportions_sum_to_one_at_any_length(apply, kind):
    result = apply("embed", kind, {"id": IDS, "text": TEXTS})
    assert list(result) == ["id", *(f"topic_{k}" for k in range(FILTERS)), "status"]
    assert (result["id"].tolist(), result["status"].tolist()) == (IDS, STATUSES)
    proportions = result.filter(like="topic_")
    np.testing.assert_allclose(proportions[READABLE].astype(float).sum(axis=1), 1, atol=1e-5)
    assert (proportions[~READABLE] == "").all(axis=None)


@pytest.mark.parametrize("kind", ["head", "sampled"])
def test_a_row_does_not_depend_on_its_place_or_chunk(apply, table, monkeypatch, kind):
    rows = table[["id", "text"]][:12]
    whole = apply("predict", kind, rows)
    assert whole.equals(apply("predict", kind, rows))
    monkeypatch.setattr(frames, "DOCUMENTS_IN_A_CHUNK", 5)
    backwards = apply("predict", kind, rows[::-1])[::-1].reset_index(drop=True)
    pd.testing.assert_frame_equal(whole, backwards, atol=1e-5)


def test_chunks_are_read_only_when_needed(predictor):
    documents = (Document(str(number), "oil") for number in range(10**9))
    assert len(next(frames.in_chunks(documents, predictor("head").codebook))) == 1000
    assert next(documents).id == "1000"


def test_a_file_as_people_save_it_predicts_like_a_clean_one(apply):
    clean = apply("predict", "head", 'id,text\na,"Heat olive oil, gently. Raise both sails."\n')
    saved = '\ufeffID; Text \r\na;"Heat olive\r\noil, gently. Raise both sails.\r\n"\r\n\r\n'
    assert clean.equals(apply("predict", "head", saved))


def test_labels_and_splits_are_ignored(apply):
    bare = apply("predict", "head", {"text": ["oil", "sails"]})
    extra = {"text": ["oil", "sails"], "label": ["new;class", None], "split": ["q3", "train"]}
    assert bare.equals(apply("predict", "head", extra))
    assert bare["id"].tolist() == ["1", "2"]


def test_a_new_file_needs_only_the_text_column(checkpoint, tmp_path, capsys):
    (tmp_path / "new.txt").write_text("Heat olive oil.\nRaise both sails.\n")
    given = f"ckpt={checkpoint('probe')}", f"data.path={tmp_path / 'new.txt'}"
    run("export", *given, f"out={tmp_path}")
    assert "no 'marked'" in capsys.readouterr().err
    assert read(tmp_path / "sentences.parquet")["id"].tolist() == ["1", "2"]
    assert "'key'" in refusal(capsys, "predict", *given, "data.id=key", f"out={tmp_path / 'a.csv'}")


@pytest.mark.parametrize("out", ["out.csv", "out.parquet"])
def test_no_rows_give_a_header(apply, out):
    result = apply("predict", "head", "id,text\n", out=out)
    assert (len(result), list(result)[:2]) == (0, ["id", "label"])


def test_no_cell_becomes_a_formula_but_parquet_is_verbatim(apply, table):
    rows = {"id": ["=A1", "-1"] * 10, "text": table["text"][:20]}
    safe, verbatim = (apply("predict", "probe", rows, out=out) for out in ("a.csv", "a.parquet"))
    assert (set(safe["id"]), set(safe["label"])) == ({"'=A1", "-1"}, {"'=1+1", MARKUP})
    assert (set(verbatim["id"]), set(verbatim["label"])) == ({"=A1", "-1"}, {"=1+1", MARKUP})


def test_mistakes_are_named_and_lose_nothing(checkpoint, tmp_path, capsys):
    data, out = tmp_path / "new.csv", tmp_path / "out.csv"
    data.write_text("id,text\n" + "a,oil\n" * 1500 + 'b,"never closed\n')
    out.write_text("earlier")
    head, given = (
        f"ckpt={checkpoint('head')}",
        (f"data.path={data}", f"out={out}", "overwrite=true"),
    )
    assert "1502" in refusal(capsys, "predict", head, *given).replace(",", "")
    assert out.read_text() == "earlier"
    assert "is the input" in refusal(capsys, "embed", head, given[0], f"out={data}")
    assert "data.path" in refusal(capsys, "predict", head, *given[1:])
    assert ".parquet" in refusal(capsys, "embed", head, given[0], f"out={tmp_path / 'a.xls'}")
    unlabelled = f"ckpt={checkpoint('unlabelled')}"
    assert "without labels" in refusal(capsys, "predict", unlabelled, *given)


@pytest.mark.slow
def test_a_moved_checkpoint_predicts_alike_in_a_new_process(table, tmp_path):
    """With its own tokenising and column names, 1% of the labels, and classes -1 and 1."""
    rows = pd.concat([table] * 4, ignore_index=True)
    sign = rows["label"].map({"cooking": "-1", "sailing": "1"})
    few = sign.dropna().groupby(sign).head(3)
    pd.DataFrame({"body": rows["text"], "sign": few}).to_csv(tmp_path / "a.csv", index=False)
    data = f"data.path={tmp_path / 'a.csv'}"
    own = "data.text=body", "data.label=sign", "data.lowercase=false", "data.stop_words=[oil]"
    size = "model.filters=17", "trainer.max_steps=10"
    run("train", "data=file", data, *own, *size, *SMALL, f"out={tmp_path / 'run'}")
    best = tmp_path / "run" / "checkpoints" / "best.ckpt"
    run("predict", f"ckpt={best}", data, f"out={tmp_path / 'before.csv'}")
    best.rename(tmp_path / "moved.ckpt")
    shutil.rmtree(tmp_path / "run")
    command = "predict", "ckpt=moved.ckpt", "data.path=a.csv", "out=after.csv"
    subprocess.run([sys.executable, "-m", "convpgds", *command], cwd=tmp_path, check=True)
    before, after = read(tmp_path / "before.csv"), read(tmp_path / "after.csv")
    pd.testing.assert_frame_equal(before, after, atol=1e-6)
    assert set(after["label"]) <= {"-1", "1"}
    assert len(after) == len(rows)
