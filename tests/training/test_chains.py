import shlex
import signal

import pytest
import torch

from convpgds.cli.main import main
from convpgds.fitted.checkpoint import read_checkpoint
from convpgds.kernels.keys import derive
from tests.training.tiny import after_step, assert_same_runs, last_of, run_train, train_arguments

TWO_CHAINS = ["inference=gibbs", "inference.chains=2", "inference.burn_in=4", "data.label=null"]
TWO_CHAINS += ["inference.thinning=1", "trainer.max_steps=20"]


@pytest.mark.slow
def test_chains_give_diagnostics_and_resume_in_any_chain(data, tmp_path, capsys):
    whole, parts = tmp_path / "whole", tmp_path / "parts"
    metrics = run_train(data, whole, *TWO_CHAINS)
    for name in ("word_log_likelihood", "effective_filters", "self_transition"):
        assert metrics[f"r_hat/{name}"] > 0.8
        assert 1 < metrics[f"effective_samples/{name}"] < 20  # of 16 draws
    models = [read_checkpoint(last_of(out))["model"] for out in (whole, whole / "chains/1")]
    assert not torch.equal(*(model["globals.filters"] for model in models))

    def interrupt_second_chain(learner):
        if learner.key == derive(0, "chain", 1):
            signal.raise_signal(signal.SIGINT)

    with after_step(9, interrupt_second_chain):
        assert main(train_arguments(data, parts, *TWO_CHAINS)) == 130
    assert main(shlex.split(capsys.readouterr().err.partition("with: convpgds")[2])) == 0
    assert_same_runs(whole, parts)

    # A new run in the folder takes nothing from the old one's chains.
    metrics = run_train(data, parts, *TWO_CHAINS, "trainer.max_steps=6", "overwrite=true")
    assert read_checkpoint(last_of(parts / "chains/1"))["progress"]["step"] == 6
    assert "R-hat needs 16 draws a chain" in capsys.readouterr().out
    assert not any(name.startswith("r_hat") for name in metrics)
