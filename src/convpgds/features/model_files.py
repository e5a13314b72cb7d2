"""A pretrained model's files, from a folder or, fetched once, from the Hugging Face hub."""

import hashlib
import re
from contextlib import suppress
from pathlib import Path

from convpgds.errors import UserError

PATIENCE = 4.0  # seconds for the hub to answer

# Settings, weights and vocabularies, of the model and its numbered modules. No code and no pickles.
_SETTINGS = ["modules.json", "sentence_*_config.json", "config_sentence_transformers.json"]
_PARTS = ["config.json", "tokenizer.json", "tokenizer_config.json", "model*.safetensors*"]
_ESSENTIAL = [*_SETTINGS, *_PARTS, *(f"[0-9]_*/{part}" for part in _PARTS)]
_FILES = [*_ESSENTIAL, "*_tokens*.json", "vocab.*", "merges.txt", "*.model"]


class Unavailable(UserError):
    """A model is not on this machine, and the hub did not give it."""


def is_hub_name(name: str) -> bool:
    return re.fullmatch(r"(\w[\w.-]{0,95}/)?\w[\w.-]{0,95}", name, re.ASCII) is not None


def cached_model(name: str, revision: str | None = None) -> Path | None:
    """The folder, named for its revision, of a model that is here whole. It uses no network."""
    import huggingface_hub as hub
    from huggingface_hub.errors import CachedRepoTreeNotFoundError

    with suppress(OSError, ValueError, CachedRepoTreeNotFoundError):
        options = {"allow_patterns": _ESSENTIAL, "local_files_only": True}
        folder = Path(hub.snapshot_download(name, revision=revision, **options))  # type: ignore[call-overload]
        if not (folder / "modules.json").exists():  # another program may have left out its pooling
            hub.get_cached_repo_tree(name, revision=folder.name)
        if any(folder.rglob("*.safetensors")):
            return folder
    return None


def fetch_model(name: str, revision: str | None = None) -> Path:
    """As `cached_model`, downloading it if need be."""
    import huggingface_hub as hub
    from huggingface_hub.utils import build_hf_headers

    if folder := cached_model(name, revision):
        return folder
    try:
        # A download waits and retries for minutes, so first ask both the hub and its file store.
        listed = hub.HfApi().model_info(name, revision=revision, timeout=PATIENCE).siblings or []
        weights = [file.rfilename for file in listed if file.rfilename.endswith(".safetensors")]
        if not weights:
            raise FileNotFoundError("it has no safetensors weights, and no other kind is loaded")
        address = hub.hf_hub_url(name, weights[0], revision=revision)
        hub.get_session().head(
            address, headers=build_hf_headers(), follow_redirects=True, timeout=PATIENCE
        ).raise_for_status()
        return Path(hub.snapshot_download(name, revision=revision, allow_patterns=_FILES))
    except Exception as error:  # of the hub's client, of HTTP or of the disk
        raise Unavailable(
            f"Cannot fetch the sentence encoder {name} from the Hugging Face hub: {cause(error)}. "
            "Give sentence_encoder= a folder that holds it or, in training, null for words alone."
        ) from error


def folder_revision(folder: Path) -> str:
    """A hash of the model's files, wherever the folder lies."""
    files = sorted({file for pattern in _FILES for file in folder.glob(pattern) if file.is_file()})
    if not any(file.suffix == ".safetensors" for file in files):
        raise UserError(f"There is no sentence encoder with safetensors weights in {folder}.")
    digest = hashlib.sha256()
    try:
        for file in files:
            digest.update(file.relative_to(folder).as_posix().encode())
            with file.open("rb") as content:
                digest.update(hashlib.file_digest(content, "sha256").digest())
    except OSError as error:
        raise UserError(f"Cannot read {error.filename}: {error.strerror}.") from error
    return digest.hexdigest()[:40]


def cause(error: Exception) -> str:
    """A library's error in one line."""
    return (str(error).strip() or type(error).__name__).splitlines()[0].rstrip(".")
