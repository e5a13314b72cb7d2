"""The checkpoint format: tensors and plain data, which suffice to predict and to resume.

Version 1 is a dictionary of:

- `config`, `codebook`, `word_counts`: the settings, and how text becomes numbers
- `fingerprint`: a hash of the training corpus and its split
- `model`: the running mean of every tensor of `networks.assembly.Model`
- `usage`, `temperature`, `probe`: the other fields of `predictor.Predictor`
- `progress`: the step, the current draw and all else that only resuming needs
"""

import shutil
from pathlib import Path
from typing import Any

import torch

from convpgds.config import Config
from convpgds.errors import UserError
from convpgds.evaluation.linear import Linear
from convpgds.kernels import load_kernels
from convpgds.networks.assembly import Model
from convpgds.predict.phrases import Usage
from convpgds.predict.predictor import Predictor
from convpgds.storage import atomic, load_versioned, save_versioned
from convpgds.text import Codebook

KIND, VERSION = "convpgds text checkpoint", 1

Content = dict[str, Any]

_FIELDS = {"config", "codebook", "word_counts", "fingerprint", "model", "usage", "temperature"}
_FIELDS |= {"probe", "progress"}


def save_checkpoint(path: Path, predictor: Predictor, progress: dict[str, Any] | None) -> None:
    content = {
        "config": predictor.config,
        "codebook": predictor.codebook.to_plain(),
        "word_counts": torch.from_numpy(predictor.word_counts),
        "fingerprint": predictor.fingerprint,
        "model": dict(predictor.model.state_dict()),
        "usage": predictor.usage._asdict(),
        "temperature": predictor.temperature,
        "probe": predictor.probe and predictor.probe._asdict(),
        "progress": progress,
    }
    save_versioned(path, KIND, VERSION, content)


def read_checkpoint(path: Path | str) -> Content:
    path = Path(str(path)).expanduser()
    if path.is_dir():
        raise UserError(f"{path} is a folder; give a file such as checkpoints/best.ckpt.")
    content = load_versioned(path, KIND, VERSION)
    if missing := sorted(_FIELDS - content.keys()):
        raise UserError(f"{path} is damaged: it lacks {', '.join(missing)}.")
    return content


def copy_checkpoint(source: Path, target: Path) -> None:
    with atomic(target) as partial:
        shutil.copyfile(source, partial)


def to_predictor(
    content: Content, config: Config | None = None, backend: str = "cpu", device: str = "cpu"
) -> Predictor:
    """`config` replaces the stored one, with other evaluation settings, say."""
    config = config or content["config"]
    codebook = Codebook.from_plain(content["codebook"])
    with torch.random.fork_rng(devices=[]):  # building layers draws from torch's global generator
        model = Model.from_config(config, len(codebook.words), len(codebook.classes))
    try:
        model.load_state_dict(content["model"])
    except RuntimeError as error:  # such as after a change to the user's own encoder
        cause = " ".join(str(error).splitlines()[1].split())
        raise UserError(f"The checkpoint's tensors do not fit its model. {cause}") from error
    return Predictor(
        config,
        codebook,
        content["word_counts"].numpy(),
        content["fingerprint"],
        model.requires_grad_(False).eval().to(device),
        load_kernels(backend, device),
        Usage(**content["usage"]),
        content["temperature"],
        content["probe"] and Linear(**content["probe"]),
    )
