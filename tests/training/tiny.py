"""Tiny corpora and runs, for the tests of training, the commands and the analysis."""

import csv
import json
from contextlib import contextmanager
from copy import deepcopy
from functools import cache, reduce
from unittest.mock import patch

import torch
from hydra.core.override_parser.overrides_parser import OverridesParser
from pytorch_lightning import Trainer
from torch.testing import assert_close

from convpgds.cli.main import main
from convpgds.config.overrides import as_typed, load_settings
from convpgds.config.presets import CONFIG_FOLDER
from convpgds.config.request import Request
from convpgds.config.schema import from_plain, to_plain
from convpgds.fitted.checkpoint import read_checkpoint
from convpgds.model.planted import planted_documents
from convpgds.text import DataSettings, Document, prepare_documents
from convpgds.training.learner import Learner
from convpgds.training.preparation import build, plan_run
from convpgds.training.run import train

SMALL_MODEL = [
    "model.filters=6",
    *(f"encoder.{name}_size=8" for name in ("embedding", "hidden", "context")),
]
QUICK = [
    "backend=cpu",
    "trainer.max_steps=2",
    "trainer.val_check_interval=100",
    "trainer.enable_progress_bar=false",
    "evaluation.baseline=false",
    "evaluation.burn_in=1",
    "evaluation.sweeps=2",
    "data.batch_size=8",
    "data.workers=1",
    "patience=null",
]


@cache
def planted(n_documents=60):
    """Pairs of text and class, `cooking` or `sailing`."""
    return tuple(planted_documents(n_documents, seed=1))


def write_csv(path, rows, header=("text", "label")):
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, lineterminator="\n").writerows([header, *rows])
    return path


def corpus_of(rows, **settings):
    """From (text, labels) or (text, labels, split), where one label may stand without a tuple."""
    documents = [
        Document(str(number), text, (labels,) if isinstance(labels, str) else labels, *split)
        for number, (text, labels, *split) in enumerate(rows)
    ]
    return prepare_documents(documents, DataSettings(workers=1, **settings), seed=0)


@cache
def _composed(*groups):
    return to_plain(load_settings(Request, ["data=file", *groups, *SMALL_MODEL, *QUICK]))


def tiny_settings(*overrides):
    """Composing takes as long as a tiny run, so it is done once for each choice of groups."""
    groups = [each for each in overrides if (CONFIG_FOLDER / each.partition("=")[0]).is_dir()]
    config = deepcopy(_composed(*groups))
    for override in (as_typed(Request, each) for each in overrides if each not in groups):
        parsed = OverridesParser.create().parse_override(override)
        *parents, key = parsed.key_or_group.split(".")
        group = reduce(dict.get, parents, config)
        assert key in group or parsed.is_add(), override
        group[key] = parsed.value()
    return from_plain(Request, config)


def built(request, corpus):
    """The Lightning module and its data module."""
    return build(*plan_run(request, corpus))


def outputs_of(predictor, corpus, rows):
    """[n, K + classes] proportions and logits, with none left blank."""
    proportions = predictor.reader.gather(corpus, rows, lambda reading: reading.proportions)
    return torch.cat([proportions, predictor.logits(corpus, rows)], 1)


def learner_for(corpus, *overrides):
    return built(tiny_settings(*overrides), corpus)[0]


def stock_trainer(**options):
    quiet = dict.fromkeys(["logger", "enable_checkpointing", "enable_progress_bar"], False)
    quiet |= {"enable_model_summary": False, "num_sanity_val_steps": 0, "accelerator": "cpu"}
    return Trainer(**quiet | options)


def train_arguments(data, out, *overrides):
    return ["train", f"data.path={data}", f"out={out}", *SMALL_MODEL, *QUICK, *overrides]


def run_train(data, out, *overrides):
    """The run that `train_arguments` describes. Returns its metrics."""
    train(tiny_settings(f"data.path={data}", f"out={out}", *overrides))
    return metrics_in(out)


def metrics_in(folder):
    def refuse(constant):
        raise AssertionError(f"{constant} is not JSON")

    return json.loads((folder / "metrics.json").read_text("utf-8"), parse_constant=refuse)


def last_of(out):
    return out / "checkpoints" / "last.ckpt"


def best_of(out):
    return out / "checkpoints" / "best.ckpt"


def step_of(path):
    return read_checkpoint(path)["progress"]["step"]


def assert_same_runs(one, other):
    """Bit for bit: the state, the optimiser, the running mean, the classifier and the scores."""
    for checkpoint in (last_of, best_of):
        first, second = (read_checkpoint(checkpoint(out)) for out in (one, other))
        for key in ("model", "progress", "probe", "temperature"):
            assert_close(first[key], second[key], rtol=0, atol=0)
        assert first["usage"] == second["usage"]
    speed = {"train/tokens_per_second": None}
    assert metrics_in(one) | speed == metrics_in(other) | speed


@contextmanager
def after_step(step, action):
    """Call `action(learner)` as each run's step number `step` ends."""
    finish = Learner.finish_step

    def finish_and_act(learner, statistics):
        finish(learner, statistics)
        if learner.steps_done == step:
            action(learner)

    with patch.object(Learner, "finish_step", finish_and_act):
        yield


def refusal(capsys, *arguments):
    """The one line that a command prints as it exits with status 2."""
    capsys.readouterr()
    assert main(list(arguments)) == 2
    (message,) = capsys.readouterr().err.splitlines()
    assert message.startswith("convpgds: ")
    return message
