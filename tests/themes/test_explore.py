"""`explore` and its outputs, as users meet them."""

import json
from contextlib import redirect_stdout
from io import StringIO

import numpy as np
import pandas as pd
import pytest
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from convpgds import ConvPGDS
from convpgds.cli.main import main
from convpgds.themes.doubts import NOISE
from tests.reporting.pages import Html
from tests.themes.texts import CHINESE, ENGLISH, GERMAN, collection, explore, subject_of
from tests.training.tiny import best_of, last_of, metrics_in, refusal, step_of, write_csv


def themes_in(out):
    return json.loads((out / "themes.json").read_text("utf-8"))


@pytest.fixture(scope="module")
def explored(tmp_path_factory):
    with redirect_stdout(StringIO()) as printed:
        out = explore(tmp_path_factory.mktemp("explored"), [*collection(), ("", "cooking")])
    return out, printed.getvalue()


def test_it_chooses_the_number_of_themes_and_finds_the_subjects(explored):
    out, printed = explored
    themes = themes_in(out)
    assert "Chose 3 themes" in printed
    assert {subject_of(theme, ENGLISH) for theme in themes} == set(ENGLISH)
    assert sum(theme["share"] for theme in themes) == pytest.approx(1)
    assert all(theme["name"] in printed and not theme["flags"] for theme in themes)
    assert metrics_in(out)["themes/nmi"] == pytest.approx(1)
    assert metrics_in(out)["themes/noise"] == 0
    assert (out / "report.html").is_file()


def test_phrases_are_as_written_with_their_inner_grammar(explored):
    phrases = {each["text"] for theme in themes_in(explored[0]) for each in theme["phrases"]}
    assert {"Bank of England", "North Sea", "olive oil"} <= phrases


def test_every_row_has_shares_and_the_commands_repeat_them(explored, tmp_path):
    out, _ = explored
    given = f"ckpt={best_of(out)}", f"data.path={out.parent / 'texts.csv'}"
    assert main(["embed", *given, "level=themes", f"out={tmp_path / 'again.csv'}"]) == 0
    assert main(["themes", given[0], f"out={tmp_path / 'themes.json'}"]) == 0
    table = pd.read_csv(out / "documents.csv")
    heaviest, shares = ["theme", "theme_name", "subtheme", "subtheme_name"], [*table][5:-1]
    assert list(table) == ["id", *heaviest, "theme_0", "theme_1", "theme_2", "status"]
    assert table["status"].tolist() == ["ok"] * 90 + ["empty"]
    np.testing.assert_allclose(table[shares][:90].sum(axis=1), 1, atol=1e-5)
    assert table[90:].filter(like="theme").isna().all(axis=None)
    pd.testing.assert_frame_equal(pd.read_csv(tmp_path / "again.csv"), table, atol=1e-5)
    assert themes_in(tmp_path) == themes_in(out)


def test_tensorboard_has_the_themes_and_their_scores(explored):
    events = EventAccumulator(str(explored[0] / "tensorboard")).Reload()
    assert events.Scalars("themes/npmi")[-1].value == pytest.approx(
        metrics_in(explored[0])["themes/npmi"]
    )
    assert "themes/words/text_summary" in events.Tags()["tensors"]


def test_it_shows_its_stages_from_the_start_and_stops_once_settled(explored):
    out, printed = explored
    assert printed.startswith("Loading libraries\nReading the documents\n")
    assert f"Stopped at step {step_of(last_of(out))}: the themes have settled" in printed


def test_a_settled_run_goes_on_only_without_its_tolerance(explored, tmp_path):
    step, resume = step_of(last := last_of(explored[0])), ["explore", f"resume={last}"]
    assert main([*resume, f"out={tmp_path / 'same'}"]) == 0
    assert themes_in(tmp_path / "same") == themes_in(explored[0])
    longer = "tolerance=null", f"trainer.max_steps={step + 2}", f"out={tmp_path / 'longer'}"
    assert main([*resume, *longer]) == 0
    assert step_of(last_of(tmp_path / "longer")) == step + 2


def test_labels_play_no_part(explored, tmp_path):
    rows = [(text, str(n % 2)) for n, (text, _) in enumerate([*collection(), ("", "")])]
    assert themes_in(explore(tmp_path, rows)) == themes_in(explored[0])


@pytest.mark.parametrize(
    ("subjects", "options"),
    [
        pytest.param(ENGLISH, {"n": 40, "sentences": 2}, id="few_and_short"),
        pytest.param(ENGLISH, {"sentences": 1}, id="one_sentence"),
        pytest.param(ENGLISH, {"everywhere": "patient"}, id="one_word_everywhere"),
        pytest.param(GERMAN, {}, id="german"),
        pytest.param(CHINESE, {}, id="chinese"),
    ],
)
def test_awkward_collections_give_their_subjects(subjects, options):
    texts, labels = zip(*collection(subjects, **options), strict=True)
    model = ConvPGDS(n_themes=3, overrides=["data.workers=1"]).fit(texts)
    found = [subject_of(theme, subjects) for theme in model.themes().to_dict("records")]
    assert set(found) == set(subjects)
    heaviest = model.transform_themes(texts).to_numpy().argmax(1)
    assert np.mean(np.array(found)[heaviest] == labels) > 0.95


@pytest.mark.slow
def test_too_many_themes_are_flagged_and_stability_is_measured(tmp_path):
    out = explore(tmp_path, collection(), "model.themes=6", "inference.chains=2")
    assert sum(bool(theme["flags"]) for theme in themes_in(out)) >= 3
    assert len({theme["name"] for theme in themes_in(out)}) == 6
    assert 0.5 < metrics_in(out)["themes/stability"] <= 1


@pytest.mark.slow
def test_text_without_subjects_is_doubted(tmp_path, capsys):
    rng, words = np.random.default_rng(0), [f"w{a}{b}" for a in "abcdefghij" for b in "klmnopqrst"]
    out = explore(tmp_path, [(" ".join(rng.choice(words, 20)), "") for _ in range(150)])
    assert "no clear subjects" in capsys.readouterr().out
    assert all(theme["flags"] == [NOISE] for theme in themes_in(out))
    assert metrics_in(out)["themes/noise"] == 1
    assert Html((out / "report.html").read_text("utf-8")).data["noise"] == NOISE
    with pytest.warns(UserWarning, match="no clear subjects"):
        ConvPGDS(n_themes=3).fit(pd.read_csv(tmp_path / "texts.csv")["text"])


@pytest.mark.parametrize(
    ("rows", "setting", "message"),
    [
        (5, "model.themes=4", "4 themes need at least 8 documents"),
        (1, "seed=0", "2 themes need at least 4 documents"),
        (30, "model.themes=0", "explore needs themes"),
        (30, "tolerance=-1", "tolerance"),
    ],
)
def test_refusals_name_their_cause(rows, setting, message, tmp_path, capsys):
    data = write_csv(tmp_path / "texts.csv", collection(n=rows))
    given = f"data.path={data}", f"out={tmp_path / 'run'}", "trainer.enable_progress_bar=false"
    assert message in refusal(capsys, "explore", *given, setting)
