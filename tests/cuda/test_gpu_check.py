"""`make gpu-check`, as far as it can be tried without a GPU."""

import re
import subprocess
import sys
import time
from dataclasses import dataclass

import benchmark
import benchmark_gpu
import gpu_check
import pytest
import torch
from bench.setting import Setting
from gpu_check import Stage, outcome_of

from convpgds.kernels.cuda import backend
from tests.training.tiny import SMALL_MODEL, corpus_of, planted

TESTS = "24 passed, 61 deselected, 2 warnings in 71.20s (0:01:11)\n"
RACES = "========= RACECHECK SUMMARY: {0} hazards displayed (0 errors, {0} warnings)\n"


@pytest.mark.parametrize(
    ("status", "output", "outcome"),
    [
        (0, TESTS, "passed: 24 passed"),
        (0, "3 passed, 10 skipped in 1.00s\n", "FAILED: 3 passed, 10 skipped"),
        (1, "1 failed, 3 passed in 1.00s\n", "FAILED: 1 failed, 3 passed"),
        (0, f"{TESTS}========= ERROR SUMMARY: 0 errors\n", "passed: 24 passed; 0 errors"),
        (0, RACES.format(0), "passed: 0 hazards displayed (0 errors, 0 warnings)"),
        (0, RACES.format(2), "FAILED: 2 hazards displayed (0 errors, 2 warnings)"),
        (-11, "", "FAILED: status -11"),
        (None, TESTS, "FAILED: out of time"),
    ],
)
def test_a_skip_or_a_warning_of_a_race_is_no_pass(status, output, outcome):
    assert outcome_of(status, output) == outcome


def python(name, code):
    return Stage(name, [sys.executable, "-S", "-c", code], {})


def test_a_stage_that_hangs_or_fails_costs_the_others_nothing(tmp_path, monkeypatch):
    monkeypatch.setattr(gpu_check, "SECONDS_FOR_CHECKS", 0.2)
    table = "| Work | ms |\n|---|---|\n| A step | 4 |\n"
    together = [python("hangs", "import time; time.sleep(600)"), Stage("absent", ["no-such"], {})]
    alone = [python("fails", f"print({table!r}); 1 / 0"), python("works", "")]
    gpu_check.run_all(together, alone, "A card.", tmp_path, time.monotonic())
    written = (tmp_path / "results.md").read_text()
    assert re.findall(r"^\| ([a-z]+) \| (.*) \| \d+ \|$", written, re.MULTILINE) == [
        ("hangs", "FAILED: out of time"),
        ("absent", "not run: no-such is not on PATH"),
        ("fails", "FAILED: status 1"),
        ("works", "passed"),
    ]
    assert written.startswith("A card.\n\n| Stage |")
    assert written.endswith(f"|\n\n{table}")
    assert "ZeroDivisionError" in (tmp_path / "log.txt").read_text()


@pytest.mark.slow
@pytest.mark.skipif(torch.cuda.is_available(), reason="there is a GPU")
def test_without_a_gpu_it_fails_and_writes_nothing(tmp_path):
    command = [sys.executable, gpu_check.__file__, "--out", tmp_path / "out"]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert (done.returncode, "sees no GPU" in done.stderr) == (1, True)
    assert not list(tmp_path.iterdir())


def test_the_stages_reach_every_file_with_a_test_for_a_gpu():
    named = {word for stage in gpu_check.checks() for word in stage.command}
    for path in gpu_check.ROOT.glob("tests/*/test_*.py"):
        if re.search(r"mark\.gpu|on_every_backend", path.read_text("utf-8")):
            assert f"tests/{path.parent.name}" in named, path


def test_the_benchmark_has_the_sections_that_are_asked_for():
    commands = [stage.command for stage in gpu_check.benchmarks() if "--sections" in stage.command]
    asked = {name for command in commands for name in command[command.index("--sections") + 1 :]}
    assert {"steps", "kernels"} <= asked <= set(benchmark.SECTIONS)


@pytest.mark.slow
def test_its_own_benchmark_runs_on_the_emulator(emulated_cuda, capsys):
    @dataclass
    class Tiny(Setting):
        corpus = corpus_of([(text[:90], label) for text, label in planted()])

        def settings(self, *overrides):
            small = "model.background=2", "inference.sweeps=1", "word_vectors=null"
            return super().settings(*SMALL_MODEL, *small, "data.batch_size=2", *overrides)

    benchmark_gpu.run(setting := Tiny(None, "cpu", quick=True), n_steps=4, themes=2)
    assert setting.learner.sampler.kernels is backend
    assert len(re.findall(r"\| \d+\.\d\d \|", capsys.readouterr().out)) == 7
