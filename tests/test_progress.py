import sys
import time

import pytest

from convpgds.io import progress


def test_the_time_left_follows_this_machines_pace():
    countdown = progress.Countdown({"loading": 10, "reading": 20, "training": 100})
    assert countdown.left("loading", 4) == 126
    countdown.spent["loading"] = 30
    assert countdown.left("reading", 0) == pytest.approx(2 * 120)
    assert countdown.line("training", 500) == "Training (about 1 s left)"


def test_a_log_gets_each_stage_once_and_only_on_request(capsys):
    for shown in (False, True):
        with progress.counting_down(shown):
            progress.expect({"reading": 300})
            for _ in range(2):
                with progress.stage("reading"):
                    pass
    assert capsys.readouterr() == ("Reading the documents (about 5 min left)\n", "")


def test_a_terminal_sees_a_line_that_is_then_erased(capsys, monkeypatch):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    with progress.counting_down(True), progress.stage("compiling"):
        time.sleep(0.01)
    shown = capsys.readouterr()
    assert "Compiling kernels" in shown.err
    assert shown.err.endswith(" \r")
    assert not shown.out
