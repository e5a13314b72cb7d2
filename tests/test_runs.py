"""Claims, with runs that only write their name into each file."""

import errno
import json
import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from itertools import count
from unittest.mock import patch

import pytest

from convpgds.errors import UserError
from convpgds.io.runs import claim_files, claim_folder, newest, protect_inputs
from convpgds.io.staging import BEST, EXPORTING, LAST, METRICS, PROGRESS, complete_around
from convpgds.io.storage import atomic

GOING = ("config.yaml", "tensorboard/events.{}", LAST, BEST)
TRAIN = (*GOING, METRICS)
EXPLORE = (*GOING, f"chains/1/{LAST}", "themes.json", "documents.csv", "report.html", METRICS)
UPDATE = ("themes.json", "documents.csv", "changes.csv", BEST, METRICS)
MINE = {"notes.txt": "mine", "checkpoints/edited.ckpt": "mine"}


def write(folder, files):
    for name, text in files.items():
        with atomic(folder / name) as partial:
            partial.write_text(text)


def files_of(kind, mark):
    return {name.format(mark): mark for name in kind}


def run(out, kind, mark, overwrite=False, resume=None, stop_at=None):
    names = [*(PROGRESS if LAST in kind else [BEST]), *(n for n in kind if "/" not in n)]
    with claim_folder(out, names, overwrite, resume=resume and newest(resume)) as places:
        for name in files_of(kind, mark):
            if name == stop_at:
                raise KeyboardInterrupt
            going = LAST in kind and ("/" in name or name in PROGRESS)
            write(places.progress if going else places.results, {name: mark})


def stopped(*arguments, stop_at=METRICS, **more):
    with pytest.raises(KeyboardInterrupt):
        run(*arguments, stop_at=stop_at, **more)


def seen(out):
    names = (str(path.relative_to(out)) for path in out.rglob("*") if path.is_file())
    return {name: (out / name).read_text() for name in names if "/." not in f"/{name}"}


@contextmanager
def before_each_change(action):
    """Call `action()` before each step that makes, moves, syncs or removes a file or folder."""
    busy = []

    def watched(call):
        def step(*arguments, **named):
            if not busy:
                busy.append(True)
                try:
                    action()
                finally:
                    busy.clear()
            return call(*arguments, **named)

        return step

    with ExitStack() as stack:
        for name in ("mkdir", "rename", "replace", "fsync", "unlink", "rmdir"):
            stack.enter_context(patch.object(os, name, watched(getattr(os, name))))
        yield


@pytest.fixture(autouse=True)
def quick_disk(monkeypatch):
    monkeypatch.setattr(os, "fsync", lambda _: None)


@pytest.fixture
def out(tmp_path):
    write(tmp_path / "out", MINE)
    return tmp_path / "out"


@pytest.mark.parametrize("kind", [TRAIN, EXPLORE, UPDATE], ids=["train", "explore", "update"])
@pytest.mark.parametrize("recorded", [True, False], ids=["recorded", "released"])
def test_a_run_is_replaced_only_on_request_and_then_wholly(out, kind, recorded):
    run(out, EXPLORE, "old")
    if not recorded:
        (out / ".run-files.json").unlink()
    with pytest.raises(UserError, match=r"resume=.*overwrite=true"):
        run(out, kind, "new")
    assert seen(out) == MINE | files_of(EXPLORE, "old")
    run(out, kind, "new", overwrite=True)
    assert seen(out) == MINE | files_of(kind, "new")
    assert (out / "chains").exists() == (kind == EXPLORE)
    assert [path.name for path in out.rglob(".*")] == [".run-files.json"]


@pytest.mark.parametrize("name", ["documents.csv", "report.html", "config.yaml", METRICS])
def test_a_users_file_goes_only_on_request_and_only_for_a_whole_run(out, name):
    write(out, {name: "mine"})
    with pytest.raises(UserError, match=f"{name} exists"):
        run(out, EXPLORE, "new")
    stopped(out, EXPLORE, "new", overwrite=True)
    assert seen(out) == MINE | {name: "mine"}
    run(out, EXPLORE, "new", overwrite=True)
    assert seen(out) == MINE | files_of(EXPLORE, "new")


def test_a_users_file_with_the_name_of_another_commands_output_stays(out):
    write(out, own := {"report.html": "mine", "config.yaml": "mine"})
    for mark in ("old", "new"):
        run(out, UPDATE, mark, overwrite=True)
        assert seen(out) == MINE | own | files_of(UPDATE, mark)


def test_a_run_and_an_export_share_a_folder(out):
    run(out, TRAIN, "old")
    with claim_folder(out, ["words.csv"], overwrite=False, stage_name=EXPORTING) as places:
        write(places.results, {"words.csv": "export"})
    run(out, TRAIN, "new", overwrite=True)
    assert seen(out) == MINE | files_of(TRAIN, "new") | {"words.csv": "export"}


def test_a_file_that_appears_during_the_work_is_kept(out):
    def in_a_folder():
        with claim_folder(out, ["a.csv"], overwrite=False) as places:
            write(places.results, {"a.csv": "new"})
            write(out, {"a.csv": "mine"})

    def alone():
        with claim_files([out / "b.csv"], overwrite=False):
            (out / "b.csv").write_text("mine")
            write(out, {"b.csv": "new"})

    for work in (in_a_folder, alone):
        with pytest.raises(UserError, match="csv exists"):
            work()
    assert seen(out) == MINE | {"a.csv": "mine", "b.csv": "mine"}


def test_a_first_run_is_live_and_can_be_resumed_or_before_a_checkpoint_repeated(out):
    stopped(out, EXPLORE, "early", stop_at=LAST)
    stopped(out, EXPLORE, "new")
    assert seen(out) == MINE | files_of(EXPLORE[:5], "new")
    with pytest.raises(UserError, match="already holds a run"):
        run(out, EXPLORE, "new")
    run(out, EXPLORE, "new", resume=out / LAST)
    assert seen(out) == MINE | files_of(EXPLORE, "new")


def test_a_stopped_extension_is_what_the_usual_path_resumes(out):
    run(out, EXPLORE, "old")
    stopped(out, EXPLORE, "new", resume=out / LAST)
    assert seen(out) == MINE | files_of(EXPLORE, "old")
    assert newest(out / LAST).read_text() == "new"
    run(out, EXPLORE, "new", resume=out / LAST)
    assert seen(out) == MINE | files_of(EXPLORE, "new") | {"tensorboard/events.old": "old"}


def test_a_stopped_overwrite_is_resumed_only_by_its_own_path(out):
    run(out, EXPLORE, "old")
    stopped(out, EXPLORE, "new", overwrite=True)
    with pytest.raises(UserError, match=f"resume={out}/.unfinished/{LAST}"):
        run(out, EXPLORE, "old", resume=out / LAST)
    run(out, TRAIN, "new", resume=out / ".unfinished" / LAST)
    assert seen(out) == MINE | files_of(EXPLORE[:5], "new") | {METRICS: "new"}


CHANGES = {
    "train over explore": (EXPLORE, TRAIN),
    "update over explore": (EXPLORE, UPDATE),
    "a first update": ((), UPDATE),
}


@pytest.mark.parametrize("change", CHANGES)
def test_a_kill_at_any_step_leaves_one_whole_run(out, tmp_path, change):
    before, kind = CHANGES[change]
    if before:
        run(out, before, "old")
    old, new, killed = seen(out), MINE | files_of(kind, "new"), []
    with before_each_change(
        lambda: killed.append(shutil.copytree(out, tmp_path / str(len(killed))))
    ):
        run(out, kind, "new", overwrite=True)
    outcomes = []
    for folder in killed:
        left = seen(folder)
        assert left.items() <= old.items() or left.items() <= new.items()
        assert METRICS not in left or left in (old, new)
        complete_around(folder / BEST)  # as any command that opens the checkpoint does
        outcomes.append([old, new].index(seen(folder)))
        run(folder, kind, "new", overwrite=seen(folder) != MINE)
        assert seen(folder) == new
    assert outcomes == sorted(outcomes)
    assert set(outcomes) == {0, 1}


@pytest.mark.parametrize("fault", [OSError(errno.ENOSPC, "No space"), KeyboardInterrupt()])
def test_a_fault_at_any_step_leaves_one_whole_run(out, tmp_path, fault):
    run(out, EXPLORE, "old")
    old, new, outcomes = seen(out), MINE | files_of(TRAIN, "new"), set()
    for failing in count():
        folder, steps = shutil.copytree(out, tmp_path / str(failing)), count()

        def fail(steps=steps, failing=failing):
            if next(steps) == failing:
                raise fault

        with suppress(UserError, KeyboardInterrupt), before_each_change(fail):
            run(folder, TRAIN, "new", overwrite=True)
        outcomes.add([old, new].index(seen(folder)))
        if next(steps) <= failing:
            break
    assert outcomes == {0, 1}


def test_a_record_reaches_no_file_outside_its_folder(out, tmp_path):
    write(tmp_path, {"other.txt": "mine"})
    names = ["../other.txt", str(tmp_path / "other.txt"), "*", ".."]
    write(out, {".run-files.json": json.dumps(names)})
    run(out, TRAIN, "new", overwrite=True)
    assert (tmp_path / "other.txt").exists()
    assert seen(out) == MINE | files_of(TRAIN, "new")


def test_an_old_runs_file_that_is_now_an_input_is_kept(out):
    run(out, EXPLORE, "old")
    claim = claim_folder(out, [METRICS], overwrite=True, inputs=[out / "documents.csv"])
    with pytest.raises(UserError, match="is the input file"), claim:
        pass


@pytest.mark.parametrize(("name", "message"), [("file", "is a file"), ("file/run", "Cannot write")])
def test_an_unusable_folder_is_refused_at_once(tmp_path, name, message):
    (tmp_path / "file").touch()
    with pytest.raises(UserError, match=message), claim_folder(tmp_path / name, [], overwrite=True):
        pass


def test_a_folder_or_a_file_has_one_writer_at_a_time(out):
    with claim_folder(out, [], overwrite=False), claim_files([out / "a.csv"], overwrite=True):
        for _ in range(2):  # a refusal does not free it
            with pytest.raises(UserError, match="Another run is writing"):
                run(out, TRAIN, "new", overwrite=True)
            with ThreadPoolExecutor() as pool, pytest.raises(UserError, match="Another run"):
                pool.submit(write, out, {"a.csv": "other"}).result()
        write(out, {"a.csv": "ours"})
    assert seen(out) == MINE | {"a.csv": "ours"}
    assert not list(out.rglob(".*"))


def test_an_input_is_never_an_output_by_any_name(tmp_path):
    (folder := tmp_path / "study").mkdir()
    (data := folder / "data.csv").touch()
    (tmp_path / "soft.csv").symlink_to(data)
    (tmp_path / "hard.csv").hardlink_to(data)
    for out in (data, folder / ".." / "soft.csv", tmp_path / "hard.csv"):
        with pytest.raises(UserError, match="is the input file"):
            protect_inputs([tmp_path / "new.csv", out], [None, "corpus", str(data)])
    with pytest.raises(UserError, match="is in the input folder"):
        protect_inputs([data], [folder])
    protect_inputs([folder / "new.csv"], [folder, data])


def test_a_private_file_stays_private_when_it_is_replaced(out):
    run(out, "explore", "old")
    for path in (alone := out / "mine.csv", out / METRICS):
        path.touch()
        path.chmod(0o600)
    run(out, "explore", "new", overwrite=True)
    with atomic(alone) as partial:
        partial.write_text("new")
    assert [path.stat().st_mode & 0o777 for path in (alone, out / METRICS)] == [0o600, 0o600]
