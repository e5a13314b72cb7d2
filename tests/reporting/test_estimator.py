import pickle
from copy import copy as shallow_copy

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline

from convpgds import ConvPGDS, UserError
from convpgds.text.objects import name_labels
from tests.reporting.conftest import FILTERS, KINDS, SMALL, run


def small(**settings):
    return ConvPGDS(**{"filters": 6, "max_steps": 5, "overrides": SMALL} | settings)


@pytest.fixture(scope="module")
def fitted(table):
    labels = [{"cooking": 10, "sailing": -1}.get(label) for label in table["label"]]
    overrides = [*SMALL, "data.lowercase=false"]
    return small(inference="hybrid", overrides=overrides).fit(table["text"], labels)


def test_doubts_about_the_labels_are_pythons_warnings(table):
    labels = [(0, 1, -1, -1, -1)[n % 5] for n in range(len(table))]
    with pytest.warns(UserWarning, match=r"'-1' is taken as a class.*data\.unlabelled"):
        small(inference="sgmcmc", max_steps=1).fit(table["text"], labels)


def test_labels_keep_their_type(fitted, table):
    texts = table["text"][:5]
    assert (fitted.classes_.tolist(), fitted.predict(texts).dtype.kind) == ([-1, 10], "i")
    assert (fitted.classes_[fitted.predict_proba(texts).argmax(1)] == fitted.predict(texts)).all()
    assert [each.label for each in fitted.explain(texts)] == fitted.predict(texts).tolist()
    first, second = fitted.predict(texts)[:2]
    assert fitted.score(texts[:3], [first, 9 - second, None]) == 0.5


@pytest.mark.slow
def test_columns_follow_sorted_classes(table):
    """The model orders numerals by value, and scikit-learn orders strings by their letters."""
    labels = table["label"].map({"cooking": "10", "sailing": "2"})
    model = small(inference="sgmcmc", filters=FILTERS, max_steps=20).fit(table["text"], labels)
    assert model.classes_.tolist() == ["10", "2"]
    assert model.score(table["text"], labels) > 0.6
    explanation = model.explain(table["text"][:1], label="2")[0]
    assert explanation.probability == pytest.approx(model.predict_proba(table["text"][:1])[0, 1])


def test_missing_labels_and_known_absence_differ():
    assert name_labels([1.0, np.nan, None, pd.NA, " "]).rows == [("1",), None, None, None, None]
    assert name_labels([["b", "a"], [], None]).rows == [("a", "b"), (), None]


@pytest.mark.slow
def test_lists_are_several_labels(table):
    labels = [{"cooking": [1, 2], "sailing": []}.get(label) for label in table["label"]]
    model = small().fit(table["text"], labels)
    expected = [
        [1] * (a > 0.5) + [2] * (b > 0.5) for a, b in model.predict_proba(["oil", "sails"]).tolist()
    ]
    assert model.predict(["oil", "sails"]) == expected


@pytest.mark.slow
def test_fitting_is_quiet_repeatable_and_leaves_no_file(table, tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    model = small(model="cpfa")
    first = model.fit_transform(table["text"])
    np.testing.assert_array_equal(first, clone(model).fit(table["text"]).transform(table["text"]))
    assert (capfd.readouterr(), list(tmp_path.iterdir())) == (("", ""), [])
    assert model.transform([]).shape == (0, 6)
    np.testing.assert_array_equal(model.transform([None, ""]), 0)
    with pytest.raises(UserError, match="without labels"):
        model.predict(["oil"])
    with pytest.raises(UserError, match="no forward chain"):
        model.transitions()


@pytest.mark.slow
def test_pipelines_and_cross_validation(table):
    rows = table.dropna()
    pipeline = make_pipeline(small(loss="unsupervised"), LogisticRegression())
    for model, scoring in ((pipeline, None), (small(), "roc_auc")):
        scores = cross_val_score(
            model, rows["text"], rows["label"], cv=2, scoring=scoring, error_score="raise"
        )
        assert np.isfinite(scores).all()


def test_saving_pickling_and_the_commands_agree(fitted, table, tmp_path, capsys):
    texts, path = table["text"][:20], tmp_path / "model.ckpt"
    fitted.save(path)
    for copy in (ConvPGDS.load(path), pickle.loads(pickle.dumps(fitted))):
        np.testing.assert_array_equal(copy.predict_proba(texts), fitted.predict_proba(texts))
        assert (copy.classes_.tolist(), copy.topics()) == ([-1, 10], fitted.topics())
    texts.to_csv(tmp_path / "new.csv", index=False)
    run("predict", f"ckpt={path}", f"data.path={tmp_path / 'new.csv'}", f"out={tmp_path / 'p.csv'}")
    written = pd.read_csv(tmp_path / "p.csv")[["p_-1", "p_10"]]
    np.testing.assert_allclose(written, fitted.predict_proba(texts))
    run("export", f"ckpt={path}", f"out={tmp_path}")
    assert "Going without documents" in capsys.readouterr().err


@pytest.mark.parametrize("kind", KINDS)
def test_any_checkpoint_loads(checkpoint, predictor, kind):
    model = ConvPGDS.load(checkpoint(kind))
    assert model.classes_.tolist() == predictor(kind).codebook.classes
    assert model.transform(["oil"]).shape == (1, clone(model).filters)


def test_explanations_take_their_ids_from_a_series(fitted):
    assert fitted.explain(pd.Series({"r17": "Heat olive oil."}))[0].id == "r17"
    np.testing.assert_allclose(fitted.transitions("backward").sum(axis=1), 1, atol=1e-4)


@pytest.mark.parametrize(
    ("texts", "labels", "settings", "message"),
    [
        ("one text", None, {}, "list of strings"),
        (pd.DataFrame({"text": ["a"]}), None, {}, "one column"),
        (["a", 3], None, {}, "Text 1 is a int"),
        (["a", "b"], [1], {}, "2 texts but 1 labels"),
        (["a", "b"], [1, "1"], {}, "look alike"),
        (["a", "b"], 2 * np.eye(2), {}, "only 0 and 1"),
        (["a", "b"], None, {"filters": 0}, "model.filters"),
        (["a", "b"], None, {"overrides": ["nonsense=1"]}, "nonsense"),
        (["a", "b"], None, {"overrides": ["trainer=ddp"]}, "one process"),
    ],
)
def test_bad_input_is_named(texts, labels, settings, message):
    with pytest.raises(UserError, match=message):
        small(**settings).fit(texts, labels)


def test_an_unfitted_model_says_so():
    with pytest.raises(NotFittedError):
        pickle.loads(pickle.dumps(ConvPGDS())).predict(["oil"])


def test_scikit_learns_names_generators_and_lists_of_tokens(fitted, table):
    texts, labels = table["text"][:40], table["label"][:40]
    model = small(inference="sgmcmc", max_steps=2)
    assert model.fit_transform(X=(text for text in texts), y=iter(labels)).shape == (40, 6)
    assert model.fit(X=texts, y=labels).score(X=texts, y=labels) == model.score(
        texts, labels=labels
    )
    np.testing.assert_array_equal(fitted.predict(X=texts), fitted.predict(texts=texts))
    tokens = fitted.predict_proba(X=[["Heat", "olive", "oil", "."]])
    np.testing.assert_array_equal(tokens, fitted.predict_proba(["Heat olive oil."]))


def test_a_frame_of_proportions_keeps_the_index(fitted):
    texts = pd.Series(["Heat olive oil.", "Raise both sails."], ["a", "b"])
    frame = shallow_copy(fitted).set_output(transform="pandas").transform(texts)
    assert (list(frame.index), frame.columns[0]) == (["a", "b"], "topic_0")
    np.testing.assert_array_equal(frame, fitted.transform(texts))


def test_a_matrix_of_marks_is_scored_against_the_predicted_classes():
    marks = np.array([[1, 1, 0], [1, 1, 0], [1, 1, 1]] * 10)
    model = small(inference="sgmcmc", max_steps=2).fit(["Heat olive oil."] * 30, marks)
    assert model.predict(["Heat olive oil."]) == [[0, 1]]
    assert model.score(["Heat olive oil."] * 30, marks) == pytest.approx(2 / 3)
