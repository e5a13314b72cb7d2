import pytest

from tests.training.tiny import planted, run_train, write_csv


@pytest.fixture(scope="session")
def data(tmp_path_factory):
    return write_csv(tmp_path_factory.mktemp("data") / "planted.csv", planted())


@pytest.fixture(scope="session")
def trained(data, tmp_path_factory):
    """The folder of a finished hybrid run with a head. Tests must not change it."""
    out = tmp_path_factory.mktemp("trained")
    settings = "model.filters=17", "trainer.max_steps=6", "trainer.val_check_interval=3"
    run_train(data, out, *settings, "trainer.log_every_n_steps=2", "evaluation.baseline=true")
    return out
