"""`convpgds evaluate` and `convpgds topics`."""

import json
import shutil

import pytest

from convpgds.cli.main import main
from tests.training.tiny import best_of, metrics_in, planted, refusal, run_train, write_csv


def evaluated(checkpoint, out, *overrides):
    assert main(["evaluate", f"ckpt={checkpoint}", f"out={out}", "backend=cpu", *overrides]) == 0
    return metrics_in(out)


def scores_of(run):
    return {name: value for name, value in metrics_in(run).items() if not name.startswith("train/")}


def test_a_moved_checkpoint_reproduces_trainings_scores(trained, tmp_path, monkeypatch):
    shutil.copy(best_of(trained), tmp_path / "model.ckpt")
    monkeypatch.chdir(tmp_path)
    metrics = evaluated("model.ckpt", tmp_path / "scores")
    assert metrics == scores_of(trained)
    shares = {f"test/{name}" for name in ("accuracy", "macro_f1", "micro_f1", "probe_accuracy")}
    for name in (*shares, "baseline/tfidf_accuracy", "topics/diversity"):
        assert 0 <= metrics[name] <= 1
    assert {"test/masked_perplexity", "test/unigram_perplexity", "topics/npmi"} < metrics.keys()
    assert metrics_in(trained)["train/tokens_per_second"] > 0


def test_a_moved_file_keeps_its_split_and_a_changed_one_is_noticed(tmp_path, capsys):
    data, run = write_csv(tmp_path / "a.csv", planted(), ("review", "topic")), tmp_path / "run"
    columns = "data.text=review", "data.label=topic", "data.lowercase=false"
    run_train(data, run, "inference=sgmcmc", "seed=3", *columns)
    moved = data.rename(tmp_path / "b.csv")
    assert evaluated(best_of(run), tmp_path / "1", f"data.path={moved}") == scores_of(run)
    evaluated(best_of(run), tmp_path / "2", f"data.path={moved}", "data.test_documents=4")
    assert "the test part: 4 of 60" in capsys.readouterr().out

    write_csv(data, [*planted()[:9], ("Olive oil.", "baking")], ("review", "topic"))
    assert "changed since training" in refusal(capsys, "evaluate", f"ckpt={best_of(run)}")
    assert evaluated(best_of(run), tmp_path / "3", f"data.path={data}")["test/accuracy"] <= 0.9
    shown = capsys.readouterr().out
    assert "every row: 10 of 10" in shown
    assert "1 of them have a label that is not among" in shown


def test_a_hybrid_checkpoint_can_infer_by_sampling(trained, tmp_path):
    metrics = evaluated(best_of(trained), tmp_path, "evaluation.sample=true")
    assert metrics.keys() == scores_of(trained).keys()
    assert metrics["test/probe_accuracy"] >= 0.8


def test_evaluating_spares_a_runs_metrics(trained, capsys):
    message = refusal(capsys, "evaluate", f"ckpt={best_of(trained)}", f"out={trained}")
    assert "overwrite=true" in message


def test_topics_are_printed_and_exported(trained, tmp_path, capsys):
    command = ["topics", f"ckpt={best_of(trained)}"]
    assert main([*command, f"out={tmp_path}/topics.json"]) == 0
    topics = json.loads((tmp_path / "topics.json").read_text("utf-8"))
    assert [topic["id"] for topic in topics] == list(range(17))
    assert sum(topic["weight"] for topic in topics) == pytest.approx(1)
    text = " ".join(text.lower() for text, _ in planted())
    assert all(phrase["text"] in text for topic in topics for phrase in topic["phrases"])

    capsys.readouterr()
    assert main([*command, "top=1"]) == 0
    _, row = capsys.readouterr().out.splitlines()
    heaviest = max(topics, key=lambda topic: topic["weight"])
    assert int(row.split()[0]) == heaviest["id"]
    assert heaviest["phrases"][0]["text"] in row
    assert ".json" in refusal(capsys, *command, f"out={tmp_path}/topics.csv")
