"""Which files of a folder are a run's, and the switch from an old run's to a new one's.

A new run is made in a hidden folder, its stage. Writing its record there decides the switch: the
old files leave, `metrics.json` first, and then the new ones come in, `metrics.json` last. So the
two never mix, and a switch that was cut short needs only `complete`.
"""

import json
import re
import shutil
from collections.abc import Iterable
from contextlib import suppress
from glob import glob
from pathlib import Path

from convpgds.errors import UserError
from convpgds.io.storage import exclusive, keep_permissions, leftovers_of, write_json

LAST, BEST, METRICS = "checkpoints/last.ckpt", "checkpoints/best.ckpt", "metrics.json"
_OF_A_CHAIN = ("config.yaml", "tensorboard/events.*", "tensorboard/hparams.yaml", BEST, LAST)
# What a run writes as it goes. Its other files, the results, lie at the top of its folder.
PROGRESS = (*(f"chains/[0-9]*/{name}" for name in _OF_A_CHAIN), *_OF_A_CHAIN)

UNFINISHED, RESUMED, EXPORTING = ".unfinished", ".resumed", ".exporting"  # the stages
_RUN, _EXPORT, _LEAVING = ".run-files.json", ".export-files.json", ".leaving.json"
_RECORDS = {UNFINISHED: _RUN, RESUMED: _RUN, EXPORTING: _EXPORT}  # a folder can hold one of each

# Release 0.1 kept no record. Where all of a key's files are found, the value's are ours too.
_TABLES = "words factor_weights transitions_forward transitions_backward filter_pairs".split()  # noqa: SIM905
_UNRECORDED: dict[str, dict[tuple[str, ...], tuple[str, ...]]] = {
    _RUN: {
        (LAST,): (*PROGRESS, METRICS),
        (BEST,): (METRICS,),
        (BEST, "tensorboard/events.*"): PROGRESS,
        (BEST, "themes.json", "documents.csv"): ("changes.csv",),
        (BEST, "themes.json", "documents.csv", "tensorboard/events.*"): ("report.html",),
        (LAST, "core.csv", "factors.csv"): (
            *("report.html", "imputed.csv", "subjects.csv", "projected.csv"),
            *("groups.csv", "differences.csv", "trajectories.csv"),
        ),
    },
    _EXPORT: {
        ("filters.npy", "topics.json"): (
            *(f"{name}.{suffix}" for name in _TABLES for suffix in ("csv", "parquet", "jsonl")),
            "sentences.parquet",
        )
    },
}


def files_in(folder: Path, names: Iterable[str]) -> list[Path]:
    """What the names and patterns match, with `metrics.json` last."""
    ordered = sorted(set(names), key=lambda name: (name == METRICS, name))
    return [folder / found for name in ordered for found in sorted(glob(name, root_dir=folder))]  # noqa: PTH207 (Path's skips broken links)


def record_of(stage: Path) -> Path:
    """The list of the files that came, or will come, from this stage into its folder."""
    return stage.with_name(_RECORDS[stage.name])


def recorded(record: Path) -> set[str]:
    """The names in a record. A folder may come from anyone, so none may lead out of it."""
    if not record.exists():
        groups = _UNRECORDED[record.name].items()
        found = (k + v for k, v in groups if all(files_in(record.parent, [name]) for name in k))
        return {name for names in found for name in names}
    try:
        names = json.loads(record.read_bytes())
        return {name for name in names if name in PROGRESS or re.fullmatch(r"\w[\w.-]*", name)}
    except (ValueError, TypeError):
        raise UserError(f"{record} is damaged; delete it.") from None


def staged(stage: Path) -> set[str]:
    results = {path.name for path in files_in(stage, ["*"]) if path.is_file()}
    return results | {name for name in PROGRESS if files_in(stage, [name])}


def switch(stage: Path, leaving: Iterable[str], staying: Iterable[str]) -> None:
    """Put the stage's files in place of those that are `leaving`. All that takes room is first."""
    names = staged(stage)
    for path in files_in(stage, names):
        (target := stage.parent / path.relative_to(stage)).parent.mkdir(parents=True, exist_ok=True)
        keep_permissions(target, path)
    write_json(stage / _LEAVING, sorted({*leaving, *names}))
    write_json(stage / _RECORDS[stage.name], sorted({*staying, *names}))
    complete(stage.parent)


def complete(out: Path) -> None:
    """Take any switch that was decided to its end. The caller holds the folder."""
    for stage in _decided(out):
        if (leaving := stage / _LEAVING).exists():
            remove(out, recorded(leaving))
            leaving.unlink()
        for path in files_in(stage, staged(stage)):
            shutil.move(path, out / path.relative_to(stage))  # checkpoints/ may link to a big disk
        (stage / _RECORDS[stage.name]).replace(record_of(stage))
        shutil.rmtree(stage)
        for folder in reversed(files_in(out, ["chains", "chains/*", "chains/*/*", "tensorboard"])):
            with suppress(OSError):  # unless it is empty
                folder.rmdir()


def complete_around(checkpoint: Path) -> bool:
    """For a reader: `complete` the switch of the checkpoint's folder. True if there was one."""
    with suppress(UserError, OSError):  # its writer is at it, or the folder is not ours to change
        if _decided(out := folder_of(checkpoint)):
            with exclusive(out):
                complete(out)
                return True
    return False


def folder_of(checkpoint: Path) -> Path:
    """The `out` of the run that wrote a file in `checkpoints/`."""
    folder = checkpoint.parent.parent
    return folder.parent if folder.name in _RECORDS else folder


def remove(out: Path, names: Iterable[str]) -> None:
    """With whatever a killed writer left of them."""
    leftovers = [str(each) for name in names for each in leftovers_of(Path(name))]
    for path in (*reversed(files_in(out, names)), *files_in(out, leftovers)):
        path.unlink()


def _decided(out: Path) -> list[Path]:
    stages = (out / name for name, record in _RECORDS.items() if (out / name / record).exists())
    return [stage for stage in stages if not stage.is_symlink()]
