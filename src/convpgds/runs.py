"""Outputs: a new run never silently replaces an old one, or its own input."""

from collections.abc import Iterable
from contextlib import ExitStack
from pathlib import Path

from convpgds.errors import UserError
from convpgds.storage import exclusive

_RESULTS = ("metrics.json", "checkpoints/*.ckpt")


def claim_folder(out: Path, *, overwrite: bool, resuming: bool) -> ExitStack:
    """Make `out` ready for a run, and find out now, not hours later, if it cannot be written.

    Do the run inside `with claim_folder(...):`, and no other can claim the folder meanwhile.
    A folder with metrics or checkpoints holds a run. Nothing is deleted here, even with
    `overwrite`: the new run replaces each file once it has a complete one to put there.
    """
    if out.exists() and not out.is_dir():
        raise UserError(f"out={out} is a file; give a folder.")
    with ExitStack() as claim:
        try:
            out.mkdir(parents=True, exist_ok=True)
            claim.enter_context(exclusive(out))
        except OSError as error:
            raise UserError(f"Cannot write to {out}: {error.strerror or error}.") from error
        found = [path for pattern in _RESULTS for path in out.glob(pattern)]
        if found and not (overwrite or resuming):
            last = out / "checkpoints" / "last.ckpt"
            carry_on = f", resume={last} to continue it" if last in found else ""
            raise UserError(
                f"{out} already holds a run. Give another out={carry_on}, "
                "or overwrite=true to replace it."
            )
        return claim.pop_all()


def keep_out_of(data: str | None, out: Path) -> None:
    """For a run that writes pages or tables, which a later reader would take for documents."""
    if data and out.resolve().is_relative_to(Path(data).resolve()) and Path(data).is_dir():
        raise UserError(f"out={out} is in the folder of documents {data}; give another out=.")


def protect_inputs(outputs: Iterable[Path | str], inputs: Iterable[Path | str | None]) -> None:
    """Refuse to replace or delete a file that is an input, by any name, or in an input folder."""
    sources = [Path(str(source)).expanduser() for source in inputs if source is not None]
    sources = [source for source in sources if source.exists()]
    for output in (Path(output).expanduser() for output in outputs):
        for source in sources if output.is_file() else ():
            if output.samefile(source):
                raise UserError(f"{output} is the input file {source}; give another out=.")
            if any(map(source.samefile, output.resolve().parents)):
                raise UserError(f"{output} is in the input folder {source}; give another out=.")
