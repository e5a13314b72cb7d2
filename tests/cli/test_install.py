"""Installed outside the checkout, the quick start runs with no compiler and no GPU."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.training.tiny import metrics_in

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[2]
PIP = [sys.executable, "-m", "pip", "--quiet", "--disable-pip-version-check"]


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """The working tree's package, committed to a new repository."""
    folder = tmp_path_factory.mktemp("repository")
    for name in ("src", "configs"):
        shutil.copytree(ROOT / name, folder / name)
    for name in ("pyproject.toml", "README.md", "LICENSE", ".gitignore"):
        shutil.copy(ROOT / name, folder)
    git = ["git", "-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    for command in ("init -q", "add .", "commit -q --no-gpg-sign -m Test"):
        subprocess.run([*git, *command.split()], cwd=folder, check=True)
    return folder


def install(source, target):
    """Dependencies come from this environment, behind `target` on the path."""
    subprocess.run([*PIP, "install", "--no-deps", "--target", target, source], check=True)
    return target


def files_in(folder):
    files = (path for path in folder.rglob("*") if path.is_file() and path.suffix != ".pyc")
    return {path.relative_to(folder): path.read_bytes() for path in files}


def quick_start(site, *overrides):
    environment = os.environ | {"PATH": str(site / "bin"), "PYTHONPATH": str(site)}
    options = {"env": environment | {"CUDA_VISIBLE_DEVICES": ""}, "cwd": site.parent}
    where = "from convpgds.config.overrides import CONFIG_FOLDER; print(CONFIG_FOLDER)"
    found = subprocess.check_output([sys.executable, "-c", where], text=True, **options)
    assert Path(found.strip()).is_relative_to(site)
    subprocess.run(["convpgds", "train", "data=synthetic", *overrides], check=True, **options)
    (run,) = site.parent.glob("runs/*")
    return metrics_in(run)


def test_from_a_wheel(repository, tmp_path, monkeypatch):
    monkeypatch.setenv("CONVPGDS_CACHE", str(tmp_path / "cache"))  # as on a new machine
    subprocess.run([*PIP, "wheel", "--no-deps", "--wheel-dir", tmp_path, repository], check=True)
    (wheel,) = tmp_path.glob("*.whl")
    metrics = quick_start(install(wheel, tmp_path / "site"))
    assert metrics["test/accuracy"] >= 0.8
    assert metrics["test/masked_perplexity"] < metrics["test/unigram_perplexity"]


def test_from_a_git_url(repository, tmp_path):
    site = install(f"git+{repository.as_uri()}", tmp_path / "site")
    configs = {"configs" / name: text for name, text in files_in(repository / "configs").items()}
    assert files_in(site / "convpgds") == files_in(repository / "src/convpgds") | configs
    # The same files as the wheel's, so there is no need to compile the kernels again.
    short = "backend=reference", "model.filters=6", "trainer.max_steps=2"
    assert quick_start(site, *short)["train/steps"] == 2
