"""Whole commands with the model on a GPU, or on the emulator and in a memory of its own."""

import pandas as pd
import pytest
import torch

from convpgds import ConvPGDS
from convpgds.cli.main import main
from tests.cuda.memory_double import DEVICE, SeparateMemory, WrongDevice
from tests.features.encoders import complaints, write_bert
from tests.themes.texts import collection
from tests.training.tiny import SMALL_MODEL, best_of, write_csv

BRIEF = "data.workers=1 trainer.max_steps=3 evaluation.burn_in=1 evaluation.sweeps=2"
THEMES = "model.themes=3 model.background=2"


@pytest.fixture(params=["separate_memory", pytest.param("gpu", marks=pytest.mark.gpu)])
def command(request, tmp_path, monkeypatch):
    """Runs a command line in a folder that has texts.csv and new.csv, with a year for each row."""
    request.getfixturevalue(request.param)
    monkeypatch.chdir(tmp_path)
    for name, n in (("texts", 60), ("new", 12)):
        rows = [(*row, 2000 + i % 4) for i, row in enumerate(collection(n=n, sentences=2, seed=n))]
        write_csv(tmp_path / f"{name}.csv", rows, ("text", "label", "year"))

    def command(line):
        assert main(line.split()) == 0, line

    return command


def check_themes_as_on_the_cpu(command, given):
    for backend in ("auto", "cpu"):
        command(f"embed {given} level=themes backend={backend} out={backend}.csv")
    ours, theirs = (pd.read_csv(f"{backend}.csv")["theme"] for backend in ("auto", "cpu"))
    assert ours.tolist() == theirs.tolist() == ours[:3].tolist() * 4
    return ours


def check_classes_as_on_the_cpu(command, given):
    for backend in ("auto", "cpu"):
        command(f"predict {given} backend={backend} out={backend}.csv")
    ours, theirs = (pd.read_csv(f"{name}.csv").filter(like="p_") for name in ("auto", "cpu"))
    assert (ours - theirs).abs().to_numpy().mean() < 0.05


@pytest.mark.slow
def test_themes_are_found_and_used(command, tmp_path):
    command(f"explore data.path=texts.csv data.time=year out=run {THEMES} {BRIEF}")
    given = f"ckpt={best_of(tmp_path / 'run')} data.path=new.csv"
    assert check_themes_as_on_the_cpu(command, given).nunique() == 3
    for name in ("passages", "trends", "suggest"):
        command(f"{name} {given} out={name}.csv")
        assert len(pd.read_csv(f"{name}.csv"))
    command(f"update {given} out=updated")
    assert best_of(tmp_path / "updated").is_file()


@pytest.mark.slow
@pytest.mark.parametrize(
    "settings",
    [
        "data.labelled=30 tie_themes=false",
        f"{THEMES} tie_themes=false",
        f"{THEMES} data.labelled=9 tie_themes=true",
        "inference=sgmcmc",
    ],
)
def test_a_classifier_is_trained_and_used(settings, command, tmp_path):
    small = SMALL_MODEL[:1] if "true" in settings or "sgmcmc" in settings else SMALL_MODEL
    command(f"train data.path=texts.csv out=run {' '.join(small)} {settings} {BRIEF}")
    given = f"ckpt={best_of(tmp_path / 'run')} data.path=new.csv"
    check_classes_as_on_the_cpu(command, given)
    for line in (f"report {given} out=report.html", f"export {given} out=export"):
        command(line)
    model = ConvPGDS.load(best_of(tmp_path / "run"))
    assert model.predictor_.device != torch.device("cpu")
    assert len(model.explain(["Olive oil and the garlic."])) == 1


@pytest.fixture
def with_meaning(command, tmp_path):
    """The setting of a tiny encoder, with texts.csv and new.csv in words that it knows."""
    for name, n in (("texts", 60), ("new", 12)):
        texts = map(". ".join, zip(complaints(n, n), complaints(n, n + 1), strict=True))
        rows = [(text, "abc"[i % 3], 2000 + i % 4) for i, text in enumerate(texts)]
        write_csv(tmp_path / f"{name}.csv", rows, ("text", "label", "year"))
    return f"sentence_encoder={write_bert(tmp_path / 'bert')}"


@pytest.mark.slow
def test_subthemes_are_found_and_used_with_meaning(command, with_meaning, tmp_path):
    levels = f"{THEMES} model.subthemes=6"
    command(f"explore data.path=texts.csv data.time=year out=run {with_meaning} {levels} {BRIEF}")
    given = f"ckpt={best_of(tmp_path / 'run')} data.path=new.csv"
    check_themes_as_on_the_cpu(command, given)
    for line in ("passages", "trends level=subthemes", "effects formula=year"):
        command(f"{line} {given} out=table.csv overwrite=true")
        assert len(pd.read_csv("table.csv"))
    command(f"update {given} out=updated")


@pytest.mark.slow
@pytest.mark.parametrize("settings", ["data.labelled=9", f"tie_themes=false {SMALL_MODEL[0]}"])
def test_a_classifier_is_trained_and_used_with_meaning(settings, command, with_meaning, tmp_path):
    command(f"train data.path=texts.csv out=run {with_meaning} {settings} {BRIEF}")
    given = f"ckpt={best_of(tmp_path / 'run')} data.path=new.csv"
    check_classes_as_on_the_cpu(command, given)
    command(f"suggest {given} out=suggested.csv")
    command(f"report {given} out=report.html")
    assert len(ConvPGDS.load(best_of(tmp_path / "run")).explain(["Late van. Torn seam."])) == 1


@pytest.mark.parametrize(
    "work",
    [
        lambda there, here: there + here,
        lambda there, here: torch.cat([there.sum(0, keepdim=True), here]),
        lambda there, here: here[there.long()],
        lambda there, here: (2 * there).numpy(),
        lambda there, here: there.cpu() * here.to(there),
    ],
)
def test_the_stand_in_refuses_what_a_gpu_would(work):
    with SeparateMemory():
        there, here = torch.ones(2, device=DEVICE), torch.ones(2)
        assert (there[here.long()] + here.to(there.device) * here[0]).cpu().numpy().sum() == 4
        with pytest.raises(WrongDevice):
            work(there, here)
