"""Other data is scored only where the model has not seen it, and the overlap is told truly."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from convpgds import ConvPGDS
from convpgds.fitted.seen import Seen, _hashes, _is_in, _to_set
from convpgds.model.planted import planted_documents
from convpgds.text import Document, encode, prepare
from tests.reporting.conftest import run
from tests.reporting.pages import Html

RELEASED = Path(__file__).parents[1] / "fixtures" / "checkpoint_v1"
FRESH = pd.DataFrame(planted_documents(30, seed=7), columns=["text", "label"])
N_TAUGHT, N_READ = 20, 7


@pytest.fixture(scope="module")
def mixed(predictor, table):
    """Rows that taught their label, rows that were read without one, and `FRESH`."""
    model = predictor("head")
    corpus = prepare(model.plan.data, 0, model.codebook)
    rows = table.iloc[np.r_[corpus.validation, corpus.train]][["text", "label"]]
    taught, read = rows.dropna()[:N_TAUGHT], rows[rows["label"].isna()][:N_READ]
    taught = taught.assign(text=taught["text"].str.upper())  # to the model, the same text
    return pd.concat([taught, read.assign(label="cooking"), FRESH], ignore_index=True)


@pytest.fixture
def evaluated(tmp_path):
    def evaluated(ckpt, rows):
        rows.to_parquet(tmp_path / "rows.parquet")
        data, out = f"data.path={tmp_path / 'rows.parquet'}", tmp_path / "scores"
        run("evaluate", f"ckpt={ckpt}", data, f"out={out}", "overwrite=true")
        return json.loads((out / "metrics.json").read_bytes())

    return evaluated


def overlap_in(metrics):
    return [metrics[f"overlap/{name}"] for name in ("texts", "labels", "scored")]


def test_evaluate_scores_as_if_the_seen_rows_were_not_there(checkpoint, mixed, evaluated, capsys):
    ckpt = checkpoint("head")
    found = evaluated(ckpt, mixed)
    assert overlap_in(found) == [N_TAUGHT + N_READ, N_TAUGHT, N_READ + len(FRESH)]
    assert f"It saw the labels of {N_TAUGHT}," in capsys.readouterr().out
    unlearned = evaluated(ckpt, mixed[N_TAUGHT:])
    for name in ("accuracy", "accuracy_low", "macro_f1", "calibration_error"):
        assert found[f"test/{name}"] == pytest.approx(unlearned[f"test/{name}"], abs=1e-5)
    assert overlap_in(evaluated(ckpt, FRESH)) == [0, 0, len(FRESH)]
    assert not [name for name in evaluated(ckpt, mixed[:N_TAUGHT]) if name.startswith("test/")]


def test_empty_rows_are_not_called_another_part(checkpoint, evaluated, capsys):
    evaluated(checkpoint("sampled"), pd.concat([FRESH[:1].assign(text="..."), FRESH]))
    assert f"every row that has a word: {len(FRESH)} of {len(FRESH) + 1}" in capsys.readouterr().out


def test_the_command_and_python_report_the_same_overlap(checkpoint, mixed, report, tmp_path):
    mixed.to_parquet(tmp_path / "a.parquet")
    model = ConvPGDS.load(checkpoint("head"))
    page = report(checkpoint("head"), f"data.path={tmp_path / 'a.parquet'}", "documents=0")
    for data in (page.data, Html(model.report(mixed["text"], mixed["label"]).html).data):
        scores, rest = data["scores"], mixed[N_TAUGHT:]
        assert data["corpus"]["seen"] == N_TAUGHT + N_READ
        assert (scores["learned"], scores["counted"]) == (N_TAUGHT, len(rest))
        accuracy = model.score(rest["text"], rest["label"])
        assert scores["metrics"]["test/accuracy"] == pytest.approx(accuracy)
    scores = Html(model.report(*mixed[:N_TAUGHT].T.to_numpy()).html).data["scores"]
    assert "byClass" not in scores
    assert "test/accuracy" not in scores["metrics"]


def test_an_update_adds_its_texts_and_forgets_no_label(checkpoint, mixed, evaluated, tmp_path):
    model, later = ConvPGDS.load(checkpoint("head")), FRESH[:10].copy()
    later["text"] += " Zxqv blorp."
    model.partial_fit(later["text"]).save(tmp_path / "later.ckpt")
    assert "zxqv" in model.predictor_.codebook.words
    found = evaluated(tmp_path / "later.ckpt", pd.concat([mixed, later]))
    assert overlap_in(found) == [N_TAUGHT + N_READ + 10, N_TAUGHT, N_READ + len(FRESH) + 10]


def test_an_older_checkpoint_asks_its_file_or_says_it_cannot_tell(evaluated, tmp_path, capsys):
    content = torch.load(RELEASED / "gibbs.ckpt", weights_only=True)
    content["config"]["data"]["path"] = str(data := shutil.copy(RELEASED / "data.csv", tmp_path))
    torch.save(content, ckpt := tmp_path / "old.ckpt")
    own = ConvPGDS.load(ckpt).predictor_
    corpus, old = prepare(own.plan.data, 0, own.codebook), pd.read_csv(data)
    rows = pd.concat([old.iloc[corpus.train], FRESH[:5]])
    assert overlap_in(evaluated(ckpt, rows)) == [len(corpus.train), len(corpus.train), 5]

    old[1:].to_csv(data, index=False)
    assert "overlap/texts" not in evaluated(ckpt, rows)
    assert "any of them is unknown" in capsys.readouterr().out
    page = Html(ConvPGDS.load(ckpt).report(rows["text"], rows["label"]).html).data
    assert (page["corpus"]["seen"], page["scores"]["learned"]) == (None, None)


def test_the_record_keeps_no_order_and_no_rare_word(predictor):
    def record(*texts):
        corpus = encode([Document("", text) for text in texts], predictor("head").codebook)
        corpus.train = corpus.test
        return Seen.of(corpus).texts.tolist()

    assert record("oil 4111", "sails", "") == record("sails", "oil 5500", "sails")
    assert record("oil", "sails") != record("oil oil", "sails")


def test_stored_hashes_keep_their_values(predictor):
    codebook = replace(predictor("head").codebook, words=["<unk>", "oil", "sails"])
    corpus = encode([Document("", "Oil sails. Zxqv.")], codebook)
    assert _hashes(corpus, corpus.test, 3).tolist() == [27444438811772917]
    assert _hashes(corpus, corpus.test, 2).tolist() == [9713155278793980]


@settings(derandomize=True, deadline=None, max_examples=20)
@given(st.integers(0, 3_000), st.integers(0, 99))
def test_a_set_finds_its_members_and_hardly_any_other(n, seed):
    hashes = np.random.default_rng(seed).integers(2**56, size=n + 10_000)
    stored = _to_set(np.tile(hashes[:n], 2))
    assert stored.nbytes == 4 * n
    assert _is_in(hashes[:n], stored).all()
    assert _is_in(hashes[n:], stored).sum() <= 2  # 0.01 are expected
