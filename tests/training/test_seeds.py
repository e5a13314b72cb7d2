"""Themes named by seeds: the file as people write it, and models with no labels at all."""

import json
from functools import cache

import pandas as pd
import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.base import clone

from convpgds import ConvPGDS
from convpgds.cli.main import main
from convpgds.config.overrides import load_settings
from convpgds.config.request import Request
from convpgds.errors import UserError
from convpgds.labels.seeds import check_seeds, descriptions_of, find_seeds, parse_seeds, read_seeds
from convpgds.training.label_route import with_seeds
from tests.features.encoders import Lexicon
from tests.training.newsroom import SUBJECTS, keep_labels, newsroom
from tests.training.tiny import (
    assert_same_runs,
    best_of,
    corpus_of,
    last_of,
    metrics_in,
    refusal,
    write_csv,
)

TEXTS, TRUTH, MOODS = newsroom(300, seed=0)
SEEDS = {"sport": ["team", "home run"], "markets": ["profit"], "science": ["Orbit", "physics"]}


@cache
def corpus():
    return corpus_of([(text, None) for text in TEXTS], test_share=0, validation_share=0)


@pytest.mark.parametrize(
    "written",
    [
        b"no: [game, home run]\n2024: ['1,000']\n",
        b"\xef\xbb\xbfno:\r\n  - game\r\n  - home  run\r\n  -\r\n2024: 1,000\r\n",
        b"# mine\n- no: game, home run,\n- 2024:\n  - 1,000\n",
        "no: [“game”, “home run”, game]\n2024: 1,000".encode("utf-16"),
        b'{"no": "game; home run", "2024": ["1,000"]}',
    ],
)
def test_a_file_reads_the_same_however_it_is_typed(written, tmp_path):
    (path := tmp_path / "seeds.yaml").write_bytes(written)
    assert read_seeds(path) == {"no": ["game", "home run"], "2024": ["1,000"]}


@pytest.mark.parametrize(
    ("written", "cause"),
    [
        ("", "a line for each theme"),
        ("game\nteam", "a line for each theme"),
        ("sport: [a]\nsport: [b]", "twice"),
        ("sport: [a]\nSport: [b]", "twice"),
        ("themes:\n  sport: [a]", "left margin"),
        ("sport: [[a, b]]", "plain list"),
        ("sport: " + "a " * 200, "add commas"),
        ("\n".join(f"t{n}: a" for n in range(501)), "limit is 500"),
    ],
    ids=lambda value: value[:20],
)
def test_a_doubtful_file_is_refused_with_its_cause(written, cause, tmp_path):
    (path := tmp_path / "seeds.yaml").write_text(written, "utf-8")
    with pytest.raises(UserError, match=cause):
        read_seeds(path)


WORDS = st.lists(st.sampled_from(["a", "home", "run", "at", "the", "team"]), min_size=1, max_size=3)


@settings(max_examples=20)
@given(WORDS)
def test_a_phrase_is_found_where_a_plain_search_finds_it(words):
    phrase = " ".join(words)
    sentences = (corpus().codebook.tokenizer.split(text) for text in TEXTS)
    holds = [any(f" {phrase} " in f" {' '.join(each)} " for each in own) for own in sentences]
    (found,) = find_seeds(parse_seeds({"a": phrase.upper()}), corpus())
    assert found.documents.tolist() == [j for j, held in enumerate(holds) if held]


def test_a_sentence_describes_whole_even_if_the_text_holds_it_or_its_clauses():
    sentences = {"held": "A home run.", "clauses": "The, team, and what else is there?"}
    sentences["long"] = "Whatever concerns profit. " * 9 + "Or stocks."
    seeds = parse_seeds(sentences | {"list": "profit, home run, stocks."})
    assert seeds == {name: [text] for name, text in sentences.items()} | {
        "list": ["profit", "home run", "stocks."]
    }
    found = find_seeds(seeds, corpus())
    assert len(found[0].documents)
    assert descriptions_of(seeds, found) == sentences


def test_what_is_amiss_is_named():
    seeds = {"a": ["team", "profitt", "run home", "!"], "b": ["Team"], "c": ["zzz"]}
    kept, warnings = check_seeds(seeds, corpus())
    assert list(kept) == ["a", "b"]
    causes = [
        "nearest words are: profit,",
        "put commas",
        "punctuation",
        "'zzz'",
        "left out",
        "both",
    ]
    assert all(cause in warning for cause, warning in zip(causes, warnings, strict=True))
    assert check_seeds(SEEDS, corpus()) == (SEEDS, [])
    with pytest.raises(UserError, match=r"(?s)none of the seeds.*stocks"):
        check_seeds({"a": ["stock"]}, corpus())


def test_seeds_alone_predict_and_their_names_keep_their_type(tmp_path):
    seeds = dict(enumerate(SEEDS.values())) | {1: ["profit", "profitt"]}
    with pytest.warns(UserWarning, match="nearest words are: profit"):
        model = clone(ConvPGDS(seeds=seeds)).fit(TEXTS)
    texts, truth, _ = newsroom(90, seed=1)
    assert model.score(texts, [list(SEEDS).index(name) for name in truth]) > 0.9
    model.save(tmp_path / "model.ckpt")
    assert (ConvPGDS.load(tmp_path / "model.ckpt").predict(texts) == model.predict(texts)).all()


@pytest.mark.parametrize(
    "encoder",
    [None, Lexicon({name: " ".join(own) for name, own in SUBJECTS.items()})],
    ids=["words", "meaning"],
)
def test_a_name_or_a_sentence_stands_for_seeds(encoder):
    seeds = {"team": None, "markets": "Whatever concerns profit, or stocks.", "orbit": []}
    model = ConvPGDS(seeds=seeds, n_themes=3, sentence_encoder=encoder).fit(TEXTS)
    texts, truth, _ = newsroom(90, seed=1)
    names = dict(zip(SEEDS, seeds, strict=True))
    assert model.score(texts, [names[name] for name in truth]) > 0.9


def test_a_name_that_is_no_class_beside_names_that_are_gets_a_warning():
    labels = [None if name == "science" else name for name in keep_labels(TRUTH, 3)]
    labelled = corpus_of(zip(TEXTS, labels, strict=True), test_share=0, validation_share=0)
    request = load_settings(Request, ["data=file"])

    def warned(*names):
        corpus, _ = with_seeds(request, labelled, {name: SEEDS[name] for name in names})
        return [each for each in corpus.warnings if "only a theme" in each]

    (warning,) = warned("sport", "science")
    assert warning.startswith("'science'")
    assert "such as 'markets'" in warning
    assert not warned(*SEEDS) + warned("science")


def test_a_class_named_for_non_answers_gets_them():
    model = ConvPGDS(seeds=SEEDS | {"don't_know": None}, n_themes=4)
    model.fit(TEXTS + ["Don't know", "I don't know"] * 15)
    assert model.predict(["don't know"]).tolist() == ["don't_know"]


def test_a_name_that_nothing_is_like_is_refused():
    with pytest.raises(UserError, match="Nothing in the text is like 'zzz'"):
        ConvPGDS(seeds={"team": None, "zzz": None}, n_themes=2).fit(TEXTS)


def test_seeds_that_cover_part_of_the_text_leave_the_rest_unlabelled(tmp_path):
    seeds = {name: SEEDS[name] for name in ("sport", "science")}
    ConvPGDS(seeds=seeds, n_themes=3).fit(TEXTS).save(tmp_path / "model.ckpt")
    model, (texts, truth, _) = ConvPGDS.load(tmp_path / "model.ckpt"), newsroom(150, seed=1)
    table = model.classify(texts)
    other = (table["status"] == "other").groupby(pd.Series(truth) == "markets").mean()
    assert other[True] > 0.8
    assert other[False] < 0.1
    assert (table["label"].isna() == (table["status"] == "other")).all()
    assert model.predict(texts).tolist() == table["label"].tolist()
    assert [why.status for why in model.explain(texts[:9])] == table["status"][:9].tolist()
    assert model.classify(texts, ["sport"] * 150)["label"].eq("sport").all()


def test_one_seeded_theme_stands_beside_free_ones_and_a_seed_is_never_background():
    model = ConvPGDS(seeds={"Games": ["team", "the"]}, n_themes=3).fit(TEXTS)
    themes = model.themes()
    assert themes["name"][0] == "Games"
    tops = [{each["word"] for each in words[:6]} - {"the"} for words in themes["words"]]
    owners = [next(name for name in SUBJECTS if top <= set(SUBJECTS[name])) for top in tops]
    assert owners[0] == "sport"
    assert sorted(owners) == sorted(SUBJECTS)
    numbers = model.predictor_.codebook.word_numbers(["the", "of"])
    assert model.predictor_.model.globals.background_words[numbers].tolist() == [False, True]


@pytest.mark.slow
def test_labels_of_some_classes_join_the_seeds_and_other_labels_stay_the_classes():
    some = [name if name == "sport" else None for name in keep_labels(TRUTH, 3)]
    assert ConvPGDS(seeds=SEEDS, n_themes=3).fit(TEXTS, some).score(TEXTS, TRUTH) > 0.9
    model = ConvPGDS(seeds=SEEDS, n_themes=3, max_steps=2).fit(TEXTS, MOODS)
    assert model.classes_.tolist() == ["glad", "sad"]
    assert model.themes()["name"].tolist() == list(SEEDS)


@pytest.mark.slow
def test_the_commands_need_the_seeds_file_only_once(tmp_path, capsys):
    data = write_csv(tmp_path / "news.csv", zip(TEXTS, TRUTH, strict=True))
    seeds, whole, parts = tmp_path / "seeds.json", tmp_path / "whole", tmp_path / "parts"
    seeds.write_text(json.dumps(SEEDS | {"markets": ["profit", "stock"]}), "utf-8")
    common = ["train", f"data.path={data}", f"model.seeds={seeds}", "data.labelled=0"]
    assert "the seeds name 3" in refusal(capsys, *common, f"out={whole}", "model.themes=2")
    assert main([*common, f"out={whole}", "trainer.max_steps=4"]) == 0
    assert main([*common, f"out={parts}", "trainer.max_steps=2"]) == 0
    assert "'stock' of 'markets'" in capsys.readouterr().out
    assert main(["themes", f"ckpt={best_of(whole)}", f"out={seeds}"]) == 2
    seeds.unlink()

    assert main(["train", f"resume={last_of(parts)}", "trainer.max_steps=4"]) == 0
    assert_same_runs(whole, parts)
    assert metrics_in(whole)["test/accuracy"] > 0.9
    assert "'stock'" in metrics_in(whole)["warnings"][0]
    assert yaml.safe_load((whole / "config.yaml").read_text("utf-8"))["seed_words"]["sport"]
    assert main(["evaluate", f"ckpt={best_of(whole)}"]) == 0
    out = tmp_path / "classes.csv"
    assert main(["predict", f"ckpt={best_of(whole)}", f"data.path={data}", f"out={out}"]) == 0
    assert (pd.read_csv(out)["label"] == TRUTH).mean() > 0.9
