import sys
import time

from convpgds.io import progress


def test_a_log_gets_each_stage_once_and_only_on_request(capsys):
    for shown in (False, True):
        with progress.showing_stages(shown):
            for _ in range(2):
                with progress.stage("Reading the documents"):
                    pass
    assert capsys.readouterr() == ("Reading the documents\n", "")


def test_a_terminal_sees_a_line_that_is_then_erased(capsys, monkeypatch):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    with progress.showing_stages(True), progress.stage("Compiling kernels"):
        time.sleep(0.01)
    shown = capsys.readouterr()
    assert "Compiling kernels" in shown.err
    assert shown.err.endswith(" \r")
    assert not shown.out
