"""The module and the data module under a user's own stock Trainer."""

import re
from pathlib import Path

import pandas as pd
import pytest
import torch
from pytorch_lightning.callbacks import EarlyStopping, ModelCheckpoint
from pytorch_lightning.loggers import CSVLogger
from torch.testing import assert_close

from convpgds import ConvPGDS, UserError
from convpgds.cli.main import main
from convpgds.lightning import build
from convpgds.training import preparation
from tests.training.tiny import (
    SMALL_MODEL,
    built,
    corpus_of,
    last_of,
    metrics_in,
    planted,
    step_of,
    stock_trainer,
    tiny_settings,
)

pytestmark = pytest.mark.filterwarnings("ignore:::pytorch_lightning", "ignore:::lightning_fabric")

METHODS = {
    "hybrid": ["data.labelled=12", "encoder.word_dropout=0.3", "inference.thinning=2"],
    "sgmcmc": ["inference=sgmcmc", "inference.temperature=1"],
    "gibbs": ["inference=gibbs", "inference.burn_in=2"],
}


@pytest.fixture(scope="module")
def corpus():
    return corpus_of(planted(), labelled=20)


def pair(corpus, method):
    return built(tiny_settings(*METHODS[method]), corpus)


def fitted(corpus, method, ckpt_path=None, **options):
    (learner, data), trainer = pair(corpus, method), stock_trainer(**options)
    trainer.fit(learner, datamodule=data, ckpt_path=ckpt_path)
    return learner, trainer


@pytest.mark.parametrize("method", METHODS)
def test_a_saved_trainer_resumes_exactly(method, corpus, tmp_path):
    options = {"limit_val_batches": 0}
    whole, _ = fitted(corpus, method, max_steps=7, **options)
    fitted(corpus, method, max_steps=3, **options)[1].save_checkpoint(tmp_path / "3.ckpt")
    parts, trainer = fitted(corpus, method, tmp_path / "3.ckpt", max_steps=7, **options)
    assert trainer.global_step == parts.steps_done == 7
    assert_close(parts.state_dict(), whole.state_dict(), rtol=0, atol=0)


@pytest.mark.slow
@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("every", [{"every_n_epochs": 1}, {"every_n_train_steps": 1}])
def test_each_checkpoint_of_the_stock_callback_resumes_exactly(method, every, corpus, tmp_path):
    saver = ModelCheckpoint(tmp_path, "{step}", save_top_k=-1, **every)
    whole, _ = fitted(corpus, method, max_epochs=2, callbacks=[saver], enable_checkpointing=True)
    assert whole.steps_done == (2 if method == "gibbs" else 10)
    paths = list(tmp_path.glob("step=[1256].ckpt"))
    assert paths
    for path in paths:
        parts, _ = fitted(corpus, method, path, max_epochs=2)
        assert_close(parts.state_dict(), whole.state_dict(), rtol=0, atol=0, msg=path.name)


@pytest.mark.parametrize("method", METHODS)
def test_validate_test_and_predict_agree_with_the_saved_model(method, corpus, tmp_path):
    state = torch.get_rng_state()
    learner, trainer = fitted(corpus, method, max_steps=2, logger=CSVLogger(tmp_path))
    assert torch.equal(torch.get_rng_state(), state)
    data = trainer.datamodule
    (validation,) = trainer.validate(learner, datamodule=data, verbose=False)
    (test,) = trainer.test(learner, datamodule=data, verbose=False)
    assert ("validation/loss" in validation) == (method == "hybrid")
    predicted = trainer.predict(learner, datamodule=data)
    rows, probabilities = (torch.cat([p[k] for p in predicted]) for k in ("rows", "probabilities"))
    assert rows.tolist() == list(range(len(corpus)))
    hits = probabilities.argmax(1).numpy()[corpus.test] == corpus.targets(corpus.test)
    assert test["test/accuracy"] == pytest.approx(hits.mean())

    logged = pd.read_csv(Path(trainer.logger.log_dir, "metrics.csv"))
    assert logged["test/accuracy"].max() == pytest.approx(test["test/accuracy"])
    assert logged["validation/masked_perplexity"].max() > 1
    trainer.save_checkpoint(tmp_path / "model.ckpt")
    opened = ConvPGDS.load(tmp_path / "model.ckpt", "cpu").predict_proba(corpus.texts[:])
    assert_close(torch.from_numpy(opened).float(), probabilities)


def test_a_gibbs_checkpoint_of_weights_alone_holds_no_token(corpus, tmp_path):
    trainer = fitted(corpus, "gibbs", max_steps=1)[1]
    for weights_only in (False, True):
        trainer.save_checkpoint(tmp_path / "a.ckpt", weights_only=weights_only)
        progress = torch.load(tmp_path / "a.ckpt", weights_only=True)["progress"]
        assert bool(progress["chunks"]) != weights_only
        assert ConvPGDS.load(tmp_path / "a.ckpt").topics()


def test_stock_callbacks_can_watch_the_metrics(corpus):
    stop = EarlyStopping("validation/loss", min_delta=10, patience=1)
    learner, trainer = fitted(corpus, "hybrid", max_epochs=9, callbacks=[stop], log_every_n_steps=1)
    assert learner.steps_done == 10
    assert trainer.callback_metrics["train/log_likelihood"] == learner.terms["log_likelihood"]


def test_our_runs_and_a_stock_trainers_continue_each_other(trained, data, tmp_path):
    settings = tiny_settings(f"data.path={data}", "model.filters=17")
    learner, module = built(settings, preparation.read_corpus(settings))
    trainer = stock_trainer(max_steps=7, limit_val_batches=0)
    trainer.fit(learner, datamodule=module, ckpt_path=last_of(trained))
    assert learner.steps_done == 7
    trainer.save_checkpoint(tmp_path / "7.ckpt")
    out = tmp_path / "run"
    assert main(["train", f"resume={tmp_path}/7.ckpt", f"out={out}", "trainer.max_steps=8"]) == 0
    assert step_of(last_of(out)) == metrics_in(out)["train/steps"] == 8


def test_what_cannot_work_is_refused(corpus, trained):
    learner, data = pair(corpus, "hybrid")
    with pytest.raises(UserError, match="data or its split differs"):
        stock_trainer(max_steps=9).fit(learner, datamodule=data, ckpt_path=last_of(trained))
    with pytest.raises(UserError, match="other data"):
        stock_trainer().validate(learner, datamodule=pair(corpus_of(planted(9)), "sgmcmc")[1])
    with pytest.raises(UserError, match="bf16-mixed"):
        stock_trainer(precision="64-true").fit(learner, datamodule=data)


def test_build_says_which_settings_belong_to_the_trainer(data):
    with pytest.warns(UserWarning, match=r"trainer\.max_steps"):
        learner, module = build([f"data.path={data}", "trainer.max_steps=1", *SMALL_MODEL])
    assert learner.plan.model.filters == 6
    assert len(module.corpus) == 60


@pytest.mark.slow
def test_the_documented_example_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    page = (Path(__file__).parents[2] / "docs" / "training.md").read_text("utf-8")
    (code,) = re.findall(r"^```python\n(.*?)^```", page, re.MULTILINE | re.DOTALL)
    assert len(code.strip().splitlines()) <= 10
    exec(code, names := {})
    assert names["trainer"].callback_metrics["test/accuracy"] >= 0.8
    assert ConvPGDS.load(names["trainer"].checkpoint_callback.best_model_path).topics()
