"""Outputs: nothing that exists is replaced without `overwrite`, and an input never is.

Whatever writes for a user does its work inside a claim, which refuses at once and keeps others out.
"""

import os
import shutil
from collections.abc import Collection, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import NamedTuple

from convpgds.errors import UserError
from convpgds.io import staging
from convpgds.io.staging import BEST, LAST, PROGRESS, RESUMED, UNFINISHED, files_in
from convpgds.io.storage import exclusive, reserved, write_json, writing

Inputs = Iterable[Path | str | None]

_ADVICE = "Give another out=, or overwrite=true to replace it."


class Places(NamedTuple):
    """Where a run writes. When it ends well, all is in `out`."""

    progress: Path  # for `staging.PROGRESS`: `out` itself, unless that holds something to replace
    results: Path  # for all else


@contextmanager
def claim_files(
    paths: Collection[Path], overwrite: bool, inputs: Inputs = (), advice: str = _ADVICE
) -> Iterator[None]:
    protect_inputs(paths, inputs)
    with ExitStack() as stack:
        for path in paths:
            stack.enter_context(reserved(path, None if overwrite else f"{path} exists. {advice}"))
        yield


@contextmanager
def claim_path(path: Path | str, overwrite: bool, inputs: Inputs = ()) -> Iterator[Path]:
    """`claim_files` for an argument in Python."""
    path = Path(path).expanduser()
    with claim_files([path], overwrite, inputs, "Give another path, or overwrite=True."):
        yield path


@contextmanager
def claim_folder(
    out: Path,
    names: Collection[str],
    overwrite: bool,
    inputs: Inputs = (),
    resume: Path | None = None,
    stage_name: str = UNFINISHED,
) -> Iterator[Places]:
    """For a run that may write `names`. An old run stays whole until the block ends well.

    Then all of it goes, and the user's other files stay. Resuming the folder's own last.ckpt, as
    `newest` gives it, replaces that run without `overwrite`.
    """
    if out.exists() and not out.is_dir():
        raise UserError(f"out={out} is a file; give a folder.")
    with writing(out):
        out.mkdir(parents=True, exist_ok=True)
    with exclusive(out):
        with writing(out):
            staging.complete(out)
        own = staging.recorded(record := staging.record_of(out / stage_name))
        stages = [out / stage_name] + [out / RESUMED] * (stage_name == UNFINISHED)
        source = next((each for each in (out, *stages) if _is_last_of(each, resume)), None)
        waiting = [each for each in stages if (each / LAST).exists() and each != source]
        doomed = files_in(out, {*own, *names})
        doomed += [path for each in waiting for path in files_in(each, PROGRESS)]
        protect_inputs(doomed, [*inputs, None if source else resume])

        finished, foreign = not own <= set(PROGRESS), files_in(out, set(names) - own)
        old = files_in(out, own if finished else own & {LAST, BEST})  # or else it never got going
        if folders := [path for path in doomed if path.is_dir()]:
            raise UserError(f"Cannot write {folders[0]}: it is a folder.")
        if not overwrite:
            if waiting or (old and not source):
                raise UserError(_holds_a_run(out, stage_name, waiting))
            _refuse_any(foreign)

        in_stage = source not in (None, out)
        apart = in_stage or bool(foreign or (old and (finished or not source)))
        stage = source if source and in_stage else out / (RESUMED if source else stage_name)
        try:
            with writing(out):
                _clear(each for each in stages if each != source)
                stage.mkdir(exist_ok=True)
                if in_stage:  # results of an attempt that failed
                    staging.remove(stage, staging.staged(stage) - set(PROGRESS))
                elif apart and source:  # the run itself brings its checkpoints
                    _copy(out, stage, own & set(PROGRESS) - {LAST, BEST})
                elif not apart and not source:
                    staging.remove(out, own)
                    own = set(PROGRESS) if LAST in names else set()
                    write_json(record, sorted(own))
            yield Places(stage if apart else out, stage)
            if not overwrite:  # what the user has saved there meanwhile
                _refuse_any(files_in(out, staging.staged(stage) - own))
            with writing(out):
                staging.switch(stage, own if apart else (), () if apart else own & set(PROGRESS))
        finally:
            with writing(out):
                staging.complete(out)  # Ctrl-C does not stop a switch halfway
                if LAST not in names or not (stage / LAST).exists():
                    _clear([stage])
                if not files_in(out, staging.recorded(record)):
                    record.unlink(missing_ok=True)


def newest(resume: Path) -> Path:
    """The checkpoint to go on from: a finished run's last.ckpt stands for any later one of it."""
    out = staging.folder_of(resume)
    if staging.complete_around(resume) and not resume.exists():
        return out / "checkpoints" / resume.name
    later = out / RESUMED / LAST
    return later if _is_last_of(out, resume) and later.exists() else resume


def _is_last_of(folder: Path, resume: Path | None) -> bool:
    return resume is not None and os.path.realpath(resume) == os.path.realpath(folder / LAST)


def _holds_a_run(out: Path, stage_name: str, waiting: list[Path]) -> str:
    if stage_name != UNFINISHED:
        return f"{out} already holds an export. {_ADVICE}"
    last = (*waiting, out)[0] / LAST
    carry_on = f", resume={last} to continue it" if last.exists() else ""
    which = " that is unfinished" if waiting else ""
    return (
        f"{out} already holds a run{which}. Give another out={carry_on}, "
        "or overwrite=true to replace it."
    )


def _refuse_any(paths: list[Path]) -> None:
    if paths:
        raise UserError(f"{paths[0]} exists. {_ADVICE}")


def _clear(stages: Iterable[Path]) -> None:
    for stage in filter(Path.exists, stages):
        if not stage.is_symlink():  # which `rmtree` refuses
            (stage / LAST).unlink(missing_ok=True)  # so that half a stage is never resumed
        shutil.rmtree(stage)


def _copy(source: Path, target: Path, names: Iterable[str]) -> None:
    for path in files_in(source, names):
        (copy := target / path.relative_to(source)).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(path, copy)


def keep_out_of(data: str | None, out: Path) -> None:
    """For a run that writes pages or tables, which a later reader would take for documents."""
    if data and out.resolve().is_relative_to(Path(data).resolve()) and Path(data).is_dir():
        raise UserError(f"out={out} is in the folder of documents {data}; give another out=.")


def protect_inputs(outputs: Iterable[Path | str], inputs: Inputs) -> None:
    """Refuse to replace or delete a file that is an input, by any name, or in an input folder."""
    sources = [Path(str(source)).expanduser() for source in inputs if source is not None]
    sources = [source for source in sources if source.exists()]
    for output in (Path(output).expanduser() for output in outputs):
        for source in sources if output.is_file() else ():
            if output.samefile(source):
                raise UserError(f"{output} is the input file {source}; give another out=.")
            if any(map(source.samefile, output.resolve().parents)):
                raise UserError(f"{output} is in the input folder {source}; give another out=.")
