"""From `suggest random=true` to the table, as commands and in Python."""

import warnings

import numpy as np
import pandas as pd
import pytest
from openpyxl import load_workbook

from convpgds import ConvPGDS
from convpgds.analysis.prevalence import COLUMNS
from convpgds.errors import UserError
from tests.prevalence.coder import fill_in
from tests.reporting.conftest import refusal, run
from tests.training.newsroom import keep_labels, newsroom

TEXTS, SUBJECTS, MOODS = newsroom(450, seed=0)
# To the coder, glad science is markets, which no model of subjects knows.
TRUTH = [
    "markets" if own == ("science", "glad") else own[0] for own in zip(SUBJECTS, MOODS, strict=True)
]
IDS = [f"{n:04}" for n in range(450)]
CODES = dict(zip(IDS, TRUTH, strict=True))
ACTUAL = pd.Series(TRUTH).value_counts(normalize=True)
SURVEY = pd.DataFrame({"no": IDS, "answer": TEXTS, "desk": ["a", "b"] * 225, "sample": "main"})
SURVEY["w"], SURVEY["day"] = (
    [1.5 + (own == "sport") for own in TRUTH],
    ["2024-01-05"] * 200 + ["2024-02-05"] * 250,
)


@pytest.fixture(scope="module")
def ckpt(tmp_path_factory):
    folder = tmp_path_factory.mktemp("survey")
    SURVEY.assign(code=keep_labels(SUBJECTS, 4)).to_csv(folder / "coded.csv", index=False)
    columns = "data.text=answer", "data.id=no", "data.label=code"
    run("train", f"data.path={folder}/coded.csv", *columns, f"out={folder}/run")
    return folder / "run/checkpoints/best.ckpt"


@pytest.fixture(scope="module")
def model(ckpt):
    return ConvPGDS.load(ckpt)


@pytest.fixture(scope="module")
def themes():
    return ConvPGDS(n_themes=3).fit(TEXTS)


@pytest.fixture
def command(ckpt, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    SURVEY.to_excel("survey.xlsx", index=False)
    return lambda name, *more: run(name, f"ckpt={ckpt}", "overwrite=true", *more)


def checked(n, labels=TRUTH, seed=0):
    drawn = np.random.default_rng(seed).permutation(len(labels)) < n
    return [own if is_drawn else None for own, is_drawn in zip(labels, drawn, strict=True)]


def noted(model, *arguments, **options):
    """The table by class, and its notes."""
    with warnings.catch_warnings(record=True, action="always") as notes:
        table = model.prevalence(*arguments, **options)
    return table.set_index("class"), " ".join(str(each.message) for each in notes)


def holds(table, actual=ACTUAL):
    return actual.between(table["low"][actual.index], table["high"][actual.index]).all()


def test_a_drawn_sheet_is_filled_in_and_corrects_the_counts(command, model, capsys):
    command("suggest", "data.path=survey.xlsx", "random=true", "n=150", "rest=true", "out=c.xlsx")
    assert "points needs about" in capsys.readouterr().out
    sheet = pd.read_excel("c.xlsx", dtype={"id": str})
    assert list(sheet) == [
        "id",
        "text",
        "label",
        "guess",
        "sample",
        "sample_order",
        "desk",
        "input_sample",
        "w",
        "day",
    ]
    assert sheet["sample"].fillna("").tolist() == ["random"] * 150 + [""] * 300
    assert [c.value for c in load_workbook("c.xlsx").worksheets[1]["A"][1:]] == [*model.classes_]

    command("prevalence", "data.path=c.xlsx", "out=a.csv")
    plain = pd.read_csv("a.csv", index_col="class")
    assert "suggest random=true" in capsys.readouterr().err
    assert plain["low"].isna().all()
    assert plain["share"].equals(plain["counted"])

    fill_in("c.xlsx", CODES)
    bins = "data.group=desk", "data.time=day", "data.weight=w"
    command("prevalence", "data.path=c.xlsx", *bins, "out=a.xlsx", "workbook=all.xlsx")
    table = pd.read_excel("a.xlsx", keep_default_na=False)
    assert (list(table), len(table)) == (COLUMNS, 3 * (1 + 2 + 2 + 4))
    whole, actual = (
        table[:3].set_index("class"),
        SURVEY["w"].groupby(TRUTH).sum() / SURVEY["w"].sum(),
    )
    assert holds(whole, actual)
    assert whole["counted"]["science"] > whole["high"]["science"]
    assert whole[["checked", "documents"]].drop_duplicates().to_numpy().tolist() == [[150, 450]]
    np.testing.assert_allclose(table.groupby(["time", "group"])["share"].sum(), 1)

    book = pd.read_excel("all.xlsx", None, dtype={"id": str}, keep_default_na=False)
    assert list(book) == ["percentages", "code frame", "answers", "notes"]
    answers = book["answers"]
    assert book["percentages"].equals(table)
    assert answers["code"][:150].tolist() == [CODES[name] for name in answers["id"][:150]]
    assert answers["code"][150:].tolist() == model.predict(answers["text"][150:]).tolist()
    assert answers["status"].eq("checked").tolist() == [True] * 150 + [False] * 300
    assert dict(book["code frame"][["code", "answers"]].to_numpy()) == dict(
        answers["code"].value_counts()
    )

    sheet = pd.read_excel("c.xlsx")
    given = (sheet[name] for name in ("text", "label", "day", "desk", "w"))
    pd.testing.assert_frame_equal(
        model.prevalence(*given, sample=sheet["sample"]), table, check_dtype=False
    )


def test_only_the_drawn_rows_correct_and_a_sample_can_stop_early_or_grow(command, ckpt, capsys):
    def shares(path):
        command("prevalence", f"data.path={path}", "out=a.csv")
        return pd.read_csv("a.csv", index_col="class")

    coded = f"data.path={ckpt.parents[2] / 'coded.csv'}"
    command("suggest", coded, "random=true", "n=100", "rest=true", "out=c.xlsx")
    assert pd.read_excel("c.xlsx")["sample"].value_counts().to_dict() == {
        "random": 100,
        "earlier": 12,
    }
    fill_in("c.xlsx", CODES, most=60)
    assert (shares("c.xlsx")["checked"] == 60).all()
    assert "Not checked yet, at the sample's end: 40 rows" in capsys.readouterr().err

    fill_in("c.xlsx", CODES)
    before = shares("c.xlsx")
    command("suggest", "data.path=c.xlsx", "n=30", "rest=true", "out=unsure.csv")
    sheet = pd.read_csv("unsure.csv", dtype=str)
    sheet.loc[:29, "label"] = "sport"
    sheet.to_csv("unsure.csv", index=False)
    pd.testing.assert_frame_equal(shares("unsure.csv"), before)

    command("suggest", "data.path=c.xlsx", "random=true", "n=120", "rest=true", "out=d.xlsx")
    assert list(pd.read_excel("d.xlsx")) == list(pd.read_excel("c.xlsx"))
    fill_in("d.xlsx", CODES)
    after = shares("d.xlsx")
    assert (after["checked"] == 220).all()
    assert (after["high"] - after["low"] < (before["high"] - before["low"])[after.index]).all()


def test_a_sheet_that_is_partly_filled_in_may_be_sorted(command):
    command("suggest", "data.path=survey.xlsx", "random=true", "n=100", "rest=true", "out=c.xlsx")
    fill_in("c.xlsx", CODES, most=60)
    command("prevalence", "data.path=c.xlsx", "out=a.csv")
    pd.read_excel("c.xlsx", dtype=str).sort_values("id").to_csv("sorted.csv", index=False)
    command("suggest", "data.path=sorted.csv", "random=true", "n=10", "rest=true", "out=more.csv")
    command("suggest", "data.path=sorted.csv", "n=10", "rest=true", "out=unsure.csv")
    for name in ("sorted", "more", "unsure"):
        command("prevalence", f"data.path={name}.csv", "out=b.csv")
        pd.testing.assert_frame_equal(pd.read_csv("b.csv"), pd.read_csv("a.csv"), atol=1e-6)


def test_rows_that_suggest_chose_are_no_sample(command, capsys):
    command("suggest", "data.path=survey.xlsx", "n=5", "rest=true", "out=c.csv")
    sheet = pd.read_csv("c.csv", dtype=str)
    sheet.loc[:4, "label"] = "sport"
    sheet.to_csv("c.csv", index=False)
    command("prevalence", "data.path=c.csv", "out=a.csv")
    assert "random=true" in capsys.readouterr().err
    assert pd.read_csv("a.csv")["high"].isna().all()
    command("prevalence", "data.path=c.csv", "random=true", "out=a.csv")
    assert (pd.read_csv("a.csv")["checked"] == 5).all()


def test_a_margin_sets_the_size_and_a_seed_the_rows(model):
    sizes = [len(model.suggest(TEXTS * 4, random=True, margin=each)) for each in (0.1, 0.05, 0.001)]
    assert 30 <= sizes[0] < sizes[1] < 385 < sizes[2] == 1800
    texts, labels = ["", *TEXTS[:9]], [None, "sport", *[None] * 8]
    draws = [model.suggest(texts, 2, labels, random=True, seed=n)["id"] for n in range(40)]
    counts = pd.concat(draws).value_counts()
    assert sorted(counts.index) == list(range(2, 10))
    assert counts.max() < 10 + 3 * np.sqrt(40 * 0.25 * 0.75)


def test_unmarked_labels_serve_unless_they_were_chosen_or_learned(model):
    table, notes = noted(model, TEXTS, checked(120))
    assert holds(table)
    assert "120 rows with a label served" in notes
    unsure = np.argsort(model.predict_proba(TEXTS).max(1))[:60]
    table, notes = noted(
        model, TEXTS, [own if j in unsure else None for j, own in enumerate(TRUTH)]
    )
    assert table["low"].isna().all()
    assert "differ from the others in confidence" in notes

    taught = keep_labels(SUBJECTS, 30)
    learner = ConvPGDS().fit(TEXTS, taught)
    assert noted(learner, TEXTS, taught)[0]["low"].isna().all()
    fresh = [None] * 90 + checked(100, TRUTH[90:])
    table, notes = noted(learner, TEXTS, [a or b for a, b in zip(taught, fresh, strict=True)])
    assert (table["checked"] == 100).all()
    assert "learned from them: 90 rows" in notes


def test_labels_that_training_held_out_at_random_stay_with_the_rest(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    table = pd.DataFrame({"id": IDS, "text": TEXTS, "label": "", "guess": "", "by": checked(200)})
    table.drop(columns="guess").to_csv("a.csv", index=False)
    run("train", "data.path=a.csv", "data.label=by", "tie_themes=true", "out=run")
    run("prevalence", "ckpt=run/checkpoints/best.ckpt", "data.path=a.csv", "out=b.csv")
    assert (pd.read_csv("b.csv")["checked"] == 200).all()

    table.to_csv("sheet.csv", index=False)  # like ours, but with training's column of labels
    run(
        "prevalence",
        "ckpt=run/checkpoints/best.ckpt",
        "data.path=sheet.csv",
        "random=true",
        "out=c.csv",
    )
    assert pd.read_csv("c.csv").equals(pd.read_csv("b.csv"))


def test_a_sample_that_taught_the_model_does_not_flatter_it():
    """The labels are noise, so a model that has them by heart must narrow nothing."""
    noise = np.random.default_rng(0).choice([7, 8], 450, p=[0.7, 0.3]).tolist()
    labels = checked(100, noise)
    table, notes = noted(ConvPGDS().fit(TEXTS, labels), TEXTS, labels)
    assert "cross-fitted" in notes
    assert holds(table, pd.Series(noise).value_counts(normalize=True))
    assert table["high"][7] - table["low"][7] > 0.85 * 2 * 1.96 * np.sqrt(0.21 / 100)


def test_labels_go_by_any_spelling_and_an_unknown_one_is_a_class(model):
    labels = checked(150)
    usual, _ = noted(model, TEXTS, labels)
    typed = [own and (own, own.upper(), f"{own}.")[j % 3] for j, own in enumerate(labels)]
    pd.testing.assert_frame_equal(noted(model, TEXTS, typed)[0], usual)
    truth = ["weather" if j % 10 == 0 else own for j, own in enumerate(TRUTH)]
    table, notes = noted(model, TEXTS, checked(150, truth))
    assert holds(table, pd.Series(truth).value_counts(normalize=True))
    assert table["counted"]["weather"] == 0
    assert "'weather'" in notes


@pytest.mark.filterwarnings("ignore:labels that look alike", "ignore:.*is taken as one class")
@pytest.mark.parametrize("trained", [False, True])
def test_typed_codes_count_as_meant_even_once_a_model_has_learned_them(themes, trained):
    truth = [
        [subject] + ["glad"] * (mood == "glad" and subject != "markets")
        for subject, mood in zip(SUBJECTS, MOODS, strict=True)
    ]
    typed = [
        "; ".join(own).upper() if j % 5 == 0 else "; ".join(own) for j, own in enumerate(truth)
    ]
    labels = checked(150, typed)
    model = ConvPGDS().fit(TEXTS, labels) if trained else themes
    table, _ = noted(model, TEXTS, labels, random=True)
    actual = pd.Series(truth).explode().value_counts() / 450
    assert set(table.index) - {"(no class)"} == set(actual.index)
    assert holds(table, actual)
    np.testing.assert_allclose(table["counted"][actual.index], actual, atol=0.1)


def test_blanks_are_left_out_and_what_has_no_class_stays_in_the_base(model):
    texts = [*TEXTS, *["Don't know"] * 30, *["qqq zzz"] * 20, *["", None] * 25]
    table, notes = noted(model, texts)
    assert table["share"][["(no answer)", "(no class)"]].tolist() == [0.06, 0.04]
    assert (table["documents"] == 500).all()
    assert "no text: 50 rows" in notes

    drawn = pd.Series("random", range(550)).where(np.arange(550) % 3 == 0)
    for refused, name in [(None, "(no answer)"), ("dk", "dk")]:
        labels = pd.Series([*TRUTH, *[refused] * 30, *[None] * 70]).where(drawn.notna())
        order = np.r_[450:550, 0:450]  # so that the sample ends with a label
        given = ([own[j] for j in order] for own in (texts, labels, drawn))
        table, notes = noted(model, next(given), next(given), sample=next(given))
        np.testing.assert_allclose(table["share"][[name, "(no class)"]], [0.06, 0.04], atol=0.006)
        assert "counted as (no class): 7 rows" in notes


def test_copies_of_a_checked_row_add_no_certainty(model):
    """Coders disagree on one text, so its copies are as unknown as any other row."""
    truth = ["sport", "markets"] * 200
    table, _ = noted(model, [TEXTS[2]] * 400, checked(40, truth))
    assert (table["checked"] == 40).all()
    assert table["high"]["sport"] - table["low"]["sport"] > 0.25


def test_named_and_merged_themes_are_classes(themes):
    ids = themes.documents(TEXTS)["theme"].groupby(SUBJECTS).agg(lambda own: int(own.mode()[0]))
    edited = ConvPGDS()
    vars(edited).update(vars(themes))
    edited.edit(names={int(ids["sport"]): "Sport", int(ids["markets"]): "Serious"})
    edited.edit(merge=[[int(ids["markets"]), int(ids["science"])]])
    truth = ["Sport" if own == "sport" else "Serious" for own in TRUTH]
    table, notes = noted(edited, TEXTS, checked(100, truth))
    assert list(table.index) == ["Serious", "Sport"]
    assert "cross-fitted" not in notes
    assert holds(table, pd.Series(truth).value_counts(normalize=True))


def test_a_persons_own_codes_displace_unnamed_themes_and_may_be_several(themes):
    truth = [
        [subject] + ["glad"] * (mood == "glad")
        for subject, mood in zip(SUBJECTS, MOODS, strict=True)
    ]
    table, notes = noted(themes, TEXTS, checked(150, truth))
    actual = pd.Series(truth).explode().value_counts() / 450
    assert set(table.index) - {"(no class)"} == set(actual.index)
    assert "cross-fitted" in notes
    assert holds(table, actual)
    assert table["share"].sum() > 1.4
    np.testing.assert_allclose(table["counted"][actual.index], actual, atol=0.1)


def test_several_labels_come_back_from_the_sheet(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    truth = [
        [subject] + ["glad"] * (mood == "glad")
        for subject, mood in zip(SUBJECTS, MOODS, strict=True)
    ]
    ConvPGDS().fit(TEXTS, checked(60, truth)).save("a.ckpt")
    pd.DataFrame({"id": IDS, "text": TEXTS}).to_csv("a.csv", index=False)
    run("suggest", "ckpt=a.ckpt", "data.path=a.csv", "random=true", "rest=true", "out=c.xlsx")
    fill_in("c.xlsx", dict(zip(IDS, map("; ".join, truth), strict=True)))
    run("prevalence", "ckpt=a.ckpt", "data.path=c.xlsx", "out=b.csv")
    table = pd.read_csv("b.csv", index_col="class")
    assert (table["checked"] == 300).all()
    assert holds(table, pd.Series(truth).explode().value_counts() / 450)


def test_a_row_with_no_group_counts_overall_and_thin_groups_are_named(model):
    groups = [None] * 50 + ["small"] * 3 + ["large"] * 397
    table, notes = noted(model, TEXTS, checked(120), group=groups)
    assert table.groupby("group")["documents"].first().to_dict() == {
        "": 450,
        "large": 397,
        "small": 3,
    }
    assert "only overall, for having no group: 50 rows" in notes
    assert "1 of 2 times or groups" in notes


def test_the_users_numbers_are_numbers_in_a_workbook_whatever_their_names(command):
    table = SURVEY.assign(no=range(450), w=1.0 + np.arange(450) / 7, confidence=3)
    table["self"] = 2
    table.to_csv("a.csv", index=False)
    given = "data.path=a.csv", "data.keep=[self,confidence]"
    command("prevalence", *given, "data.weight=w", "workbook=a.xlsx")
    command("predict", *given, "out=b.xlsx")
    coded, predicted = (
        pd.read_excel(*each, dtype=object).iloc[7] for each in [("a.xlsx", "answers"), ["b.xlsx"]]
    )
    assert coded[["id", "self", "input_confidence", "w"]].tolist() == [7, 2, 3, 2]
    assert predicted[["id", "self", "input_confidence"]].tolist() == [7, 2, 3]


def test_embeddings_name_their_themes_in_a_workbook(command):
    command("embed", "data.path=survey.xlsx", "level=themes", "out=a.xlsx")
    assert "theme_0: markets" in pd.read_excel("a.xlsx")


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("prevalence data.weight=desk", "data.weight has 'a'"),
        ("prevalence data.cluster=desk", "would have no effect"),
        ("prevalence data.keep=[desk]", "workbook=FILE"),
        ("prevalence period=year", "data.time=COLUMN"),
        ("prevalence out=a.xlsx workbook=a.xlsx", "the same file"),
        ("prevalence workbook=survey.xlsx overwrite=true", "survey.xlsx"),
        ("suggest out=a.csv margin=0.03", "random=true"),
        ("suggest out=a.csv random=true margin=3", "such as 0.03"),
    ],
)
def test_a_bad_request_is_refused_with_its_cause(command, ckpt, capsys, words, cause):
    assert cause in refusal(capsys, *words.split(), f"ckpt={ckpt}", "data.path=survey.xlsx")


def test_bad_arguments_are_refused(model):
    with pytest.raises(UserError, match="No row has any text"):
        model.prevalence(["", " "])
    with pytest.raises(UserError, match="sample has '17'"):
        model.prevalence(TEXTS[:2], sample=[17, 4])
