"""The chains' traces for TensorBoard.

Its own writer uses a thread, in which a full disk prints a traceback and stalls the run.
"""

from pathlib import Path
from time import time, time_ns

from tensorboard.compat.proto.event_pb2 import Event, SessionLog
from tensorboard.compat.proto.summary_pb2 import Summary
from tensorboard.summary.writer.record_writer import RecordWriter

from convpgds.io.storage import atomic
from convpgds.tucker.chain import TRACED
from convpgds.tucker.checkpoint import Fit


def log_traces(folder: Path, fit: Fit, since: int) -> None:
    """Add one file with the sweeps from `since` on. It supersedes what others say of them."""
    restart = SessionLog(status=SessionLog.START)
    events = [Event(file_version="brain.Event:2"), Event(step=since, session_log=restart)]
    for step in range(since, fit.done):
        values = [
            Summary.Value(tag=f"{name}/chain_{number}", simple_value=value)
            for number, chain in enumerate(fit.chains)
            for name, value in zip(TRACED, chain.trace[step], strict=True)
        ]
        events.append(Event(step=step, summary=Summary(value=values)))
    with atomic(folder / f"events.out.tfevents.{time_ns()}") as partial, partial.open("wb") as file:
        writer = RecordWriter(file)
        for event in events:
            event.wall_time = time()
            writer.write(event.SerializeToString())
