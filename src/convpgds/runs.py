"""Output folders: a new run never silently replaces an old one."""

from pathlib import Path
from tempfile import TemporaryFile

from convpgds.errors import UserError

_RESULTS = ("metrics.json", "checkpoints/*.ckpt")


def claim_folder(out: Path, *, overwrite: bool, resuming: bool) -> None:
    """Make `out` ready for a run, and find out now, not hours later, if it cannot be written.

    A folder with metrics or checkpoints holds a run. Nothing is deleted here, even with
    `overwrite`: the new run replaces each file once it has a complete one to put there.
    """
    if out.exists() and not out.is_dir():
        raise UserError(f"out={out} is a file; give a folder.")
    found = [path for pattern in _RESULTS for path in out.glob(pattern)]
    if found and not (overwrite or resuming):
        last = out / "checkpoints" / "last.ckpt"
        carry_on = f", resume={last} to continue it" if last in found else ""
        raise UserError(
            f"{out} already holds a run. Give another out={carry_on}, "
            "or overwrite=true to replace it."
        )
    try:
        out.mkdir(parents=True, exist_ok=True)
        TemporaryFile(dir=out).close()
    except OSError as error:
        raise UserError(f"Cannot write to {out}: {error.strerror or error}.") from error
