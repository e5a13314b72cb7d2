"""Many labels: the text classifier beside a head, the scores of every run, and classes' phrases."""

import json

import numpy as np
import pytest
import torch

from convpgds import ConvPGDS
from convpgds.analysis.class_phrases import telling_phrases
from convpgds.cli.main import main
from convpgds.config.overrides import load_settings
from convpgds.config.request import Request
from convpgds.features.sample import Sample
from convpgds.features.source import Source
from convpgds.labels.blending import weigh
from convpgds.labels.teacher import teach
from convpgds.text import DataSettings, Document, prepare_documents
from convpgds.training import encoder_choice
from convpgds.training.encoder_choice import choose_source
from tests.features.encoders import Lexicon
from tests.training.tiny import QUICK, SMALL_MODEL

# Each word of a subject occurs in one text, so only its meaning can tell its class.
WORDS = ["w" + "".join("bcdfghjklm"[int(digit)] for digit in f"{n:03}") for n in range(240)]
LEXICON = Lexicon({"even": " ".join(WORDS[::2]), "odd": " ".join(WORDS[1::2])})
TEXTS, LABELS = [f"It is about {word}." for word in WORDS], ["even", "odd"] * 120
VERDICTS = {"bad": "a waste of time", "good": "truly superb"}


def reviews(n, start=0):
    random, rows = np.random.default_rng(start), []
    for label in list(VERDICTS) * (n // 2):
        first, second = random.choice(WORDS[:30], 2)
        rows.append((f"In the {first} of the {second}. It was {VERDICTS[label]}.", label))
    return rows


def corpus_of(rows, **settings):
    documents = [Document(str(n), text, label and (label,)) for n, (text, label) in enumerate(rows)]
    return prepare_documents(documents, DataSettings(workers=1, **settings), 0)


def test_vectors_classify_what_words_cannot_and_explanations_say_so():
    model = ConvPGDS(sentence_encoder=LEXICON, overrides=[*QUICK, *SMALL_MODEL])
    model.fit(TEXTS[:200], LABELS[:200])
    assert model.score(TEXTS[200:], LABELS[200:]) == 1
    why = model.explain([f"It is about it. It is {WORDS[201]}."], label="odd")[0]
    assert why.sentences["meaning"].idxmax() == 1
    assert why.bias + why.sentences["share"].sum() == pytest.approx(why.logit, abs=1e-4)


def test_a_head_marks_a_text_far_from_every_class_as_other(tmp_path):
    model = ConvPGDS(sentence_encoder=LEXICON, overrides=[*QUICK, *SMALL_MODEL])
    model.fit(TEXTS[:200], LABELS[:200]).save(tmp_path / "model.ckpt")
    model = ConvPGDS.load(tmp_path / "model.ckpt", sentence_encoder=LEXICON)
    table = model.classify([*TEXTS[200:], "Where is my pizza?", ""])
    assert model.predictor_.plan.has_head
    assert table["status"].tolist()[-2:] == ["other", "empty"]
    assert table["label"][40] in LABELS
    assert (table["status"][:40] == "other").sum() <= 2  # 1% are expected


def test_the_teacher_reads_the_vectors():
    corpus = corpus_of(zip(TEXTS, [*LABELS[:40], *[None] * 200], strict=True), test_share=0)
    sample = Sample.of_training(corpus, source=Source.of_encoder(LEXICON, corpus, False, "cpu"))
    assert teach(sample, np.arange(40, 240)).argmax(1).tolist() == [0, 1] * 100


def test_the_weights_are_those_that_drew_the_labels():
    generator = torch.Generator().manual_seed(0)
    logits, margins = torch.randn(2, 4000, 3, generator=generator)
    for truth in ([1.0, 2.0], [0.0, 2.0]):
        chances = (truth[0] * logits + truth[1] * margins).softmax(1)
        targets = torch.multinomial(chances, 1, generator=generator)[:, 0]
        assert weigh(logits, margins, targets)[0] == pytest.approx(truth, abs=0.15)  # 3 errors


def test_a_barely_trained_head_is_as_good_as_its_baseline_and_every_score_is_printed(
    tmp_path, capsys
):
    for name, rows in (("own", reviews(120)), ("other", reviews(40, 1))):
        lines = ["text,label", *map(",".join, rows)]
        (tmp_path / f"{name}.csv").write_text("\n".join(lines))
    run = [f"data.path={tmp_path}/own.csv", "data.test_share=0", f"out={tmp_path}/run"]
    assert main(["train", *QUICK, *SMALL_MODEL, *run, "evaluation.baseline=true"]) == 0
    metrics, printed = (
        json.loads((tmp_path / "run/metrics.json").read_text()),
        capsys.readouterr().out,
    )
    assert metrics["validation/accuracy"] == metrics["baseline/tfidf_accuracy"] == 1
    assert printed.count("(95%: ") == 2
    assert "waste" in printed.split("  bad: ")[1].split("|")[0]

    (tmp_path / "own.csv").unlink()
    report = [f"ckpt={tmp_path}/run/checkpoints/best.ckpt", f"data.path={tmp_path}/other.csv"]
    assert main(["report", *report, f"out={tmp_path}/report.html"]) == 0
    scored = [line.split()[:2] for line in capsys.readouterr().out.splitlines() if "(95%" in line]
    assert scored == [["baseline/tfidf_accuracy", "1.000"], ["test/accuracy", "1.000"]]


def test_a_classs_phrases_are_its_own_and_not_grammar():
    corpus, rows = corpus_of(reviews(200)), np.arange(200)
    bad, good = telling_phrases(corpus, rows, corpus.targets(rows)[:, None] == [0, 1], 1)
    assert "waste" in bad[0].split()
    assert {"truly", "superb"} & set(good[0].split())


@pytest.mark.parametrize(
    ("overrides", "length", "n", "encodes"),
    [
        ([], 5, 1500, True),
        ([], 130, 100, True),
        ([], 130, 1500, False),
        (["sentence_encoder=some/model"], 130, 1500, True),
        (["loss=unsupervised"], 5, 100, False),
        *(
            ([f"experiment={name}"], 5, 100, False)
            for name in (
                "paper_hybrid",
                "imdb_500_labels",
                "imdb_supervised",
                "reuters_multilabel",
                "imdb_hybrid",
                "imdb_sgmcmc",
            )
        ),
    ],
)
def test_which_runs_with_labels_open_an_encoder(monkeypatch, overrides, length, n, encodes):
    monkeypatch.delenv(encoder_choice.AUTO)
    monkeypatch.setattr(encoder_choice, "_from_encoder", lambda *_: "opened")
    corpus = corpus_of((f"{'word ' * length} {row}", LABELS[row % 2]) for row in range(n))
    assert (choose_source(load_settings(Request, overrides), corpus, False) == "opened") == encodes
