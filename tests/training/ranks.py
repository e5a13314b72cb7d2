"""What torchrun starts in `test_distributed`: several commands in turn, each rank's state saved."""

import json
import os
import sys
from pathlib import Path
from unittest.mock import patch

import torch

from convpgds.cli.main import main
from convpgds.features import encoders
from convpgds.features.encoders import encode_with
from convpgds.model.state import Globals
from convpgds.text import cache
from tests.training.tiny import after_step

STEPS = 4


def run(folder, commands):
    rank, write_store, start = int(os.environ["RANK"]), cache.write_store, Globals.start_filters

    def note_preparing(*arguments):
        (folder / f"prepared-by-{rank}-for-{name}").touch()
        write_store(*arguments)

    def note_encoding(encoder, texts):
        with (folder / f"encoded-by-{rank}").open("a") as log:
            log.writelines(f"{text}\n" for text in texts)
        return encode_with(encoder, texts)

    def start_apart(state, counts, homes, key):  # as ranks on different machines may
        start(state, counts, homes, key + rank)

    for name, command in commands.items():
        path = folder / f"{name}-{rank}.pt"
        with (
            patch.object(cache, "write_store", note_preparing),
            patch.object(encoders, "encode_with", note_encoding),
            patch.object(Globals, "start_filters", start_apart),
            after_step(STEPS, lambda learner, path=path: torch.save(learner.state_dict(), path)),
        ):
            assert main(command) == 0
        torch.distributed.barrier()


if __name__ == "__main__":
    run(Path(sys.argv[1]), json.loads(sys.argv[2]))
