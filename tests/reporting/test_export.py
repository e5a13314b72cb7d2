import json
from collections import Counter
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest

from convpgds.tucker.reading import read_tensor
from tests.reporting.conftest import FILTERS, KINDS, refusal, run


@pytest.mark.parametrize("kind", KINDS)
def test_the_export_holds_the_model(checkpoint, predictor, table, tmp_path, kind):
    run("export", f"ckpt={checkpoint(kind)}", f"out={tmp_path}")
    state = predictor(kind).model.globals
    np.testing.assert_array_equal(np.load(tmp_path / "filters.npy"), state.filters)
    assert pd.read_csv(tmp_path / "words.csv")["word"].tolist() == predictor(kind).codebook.words
    weights = pd.read_csv(tmp_path / "factor_weights.csv")
    assert weights["proportion"].sum() == pytest.approx(1)
    np.testing.assert_allclose(weights.filter(like="factor").T, state.factor_weights, rtol=1e-6)

    assert len(list(tmp_path.glob("transitions_*"))) == len(state.transitions)
    for direction, matrix in zip(["forward", "backward"], state.transitions, strict=False):
        exported = pd.read_csv(tmp_path / f"transitions_{direction}.csv", index_col="topic")
        np.testing.assert_allclose(exported, matrix.T, rtol=1e-6)
        np.testing.assert_allclose(exported.sum(axis=1), 1, atol=1e-4)

    sentences = pd.read_parquet(tmp_path / "sentences.parquet")
    texts = sentences.groupby("id", sort=False)["text"].agg(" ".join)
    assert texts.to_dict() == table.set_index("id")["text"].to_dict()
    assert ("share" in sentences) == (kind != "unlabelled")
    tensor = read_tensor(tmp_path / "filter_pairs.csv", modes=["filter", "next_filter", "class"])
    if kind != "multilabel":
        assert tensor.counts.sum() == len(sentences) - len(table)


def test_a_topic_has_one_id_in_every_file(checkpoint, table, tmp_path):
    ckpt, data = f"ckpt={checkpoint('head')}", checkpoint("head").parents[2] / "data.csv"
    run("export", ckpt, f"out={tmp_path}", "format=parquet")
    run("embed", ckpt, f"data.path={data}", f"out={tmp_path / 'embeddings.parquet'}")
    tables = {path.stem: pd.read_parquet(path) for path in tmp_path.glob("*.parquet")}
    filters = np.load(tmp_path / "filters.npy")
    for k, topic in enumerate(json.loads((tmp_path / "topics.json").read_bytes())):
        word = tables["words"]["word"][filters[1:, 0, k].argmax() + 1]
        assert (topic["id"], topic["columns"][0]["words"][0]["word"]) == (k, word)
        assert topic["weight"] == tables["factor_weights"]["proportion"][k]

    sentences, columns = tables["sentences"], [f"weight_{k}" for k in range(FILTERS)]
    pooled = sentences.groupby("id", sort=False)[columns].sum().to_numpy()
    proportions = tables["embeddings"].filter(like="topic_")
    np.testing.assert_allclose(pooled / pooled.sum(1, keepdims=True), proportions, atol=1e-5)

    expected, labels = Counter(), table.dropna().set_index("id")["label"]
    for name, own in sentences.groupby("id"):
        label = labels.get(name, own["predicted"].iloc[0])
        expected.update((*pair, label) for pair in pairwise(own[columns].to_numpy().argmax(1)))
    counts = tables["filter_pairs"].set_index(["filter", "next_filter", "class"])["count"]
    assert counts.to_dict() == expected


def test_an_export_is_replaced_only_when_asked(checkpoint, tmp_path, capsys):
    command = "export", f"ckpt={checkpoint('head')}", f"out={tmp_path}"
    run(*command, "documents=3")
    assert pd.read_parquet(tmp_path / "sentences.parquet")["id"].nunique() == 3
    assert "overwrite=true" in refusal(capsys, *command)
    (tmp_path / "words.jsonl").write_text("mine")
    run(*command, "documents=0", "format=parquet", "overwrite=true")
    assert not [*tmp_path.glob("*.csv"), *tmp_path.glob("sentences.*")]
    assert (tmp_path / "words.parquet").exists()
    assert (tmp_path / "words.jsonl").read_text() == "mine"
