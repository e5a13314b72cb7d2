"""The emulator finds planted faults."""

import struct

import pytest
import torch

from tests.cuda.emulator import Emulator, EmulatorError


@pytest.fixture(scope="module")
def faults():
    return Emulator('#include "faults.cu"', ["reverse", "split_block", "split_warp"])


def reverse(faults, with_barrier=True, shared_bytes=256, schedule=0):
    values = torch.arange(64.0)
    arguments = struct.pack("Pi", values.data_ptr(), with_barrier)
    faults.launch("reverse", (1,), 64, arguments, shared_bytes, schedule)
    return values.tolist() == list(range(63, -1, -1))


@pytest.mark.parametrize("schedule", [0, 1, 2])
def test_a_missing_barrier_spoils_the_result(faults, schedule):
    assert reverse(faults, schedule=schedule)
    assert not reverse(faults, with_barrier=False, schedule=schedule)


@pytest.mark.parametrize("kernel", ["split_block", "split_warp"])
def test_a_divergent_barrier_is_reported(faults, kernel):
    with pytest.raises(EmulatorError, match="divergent barrier"):
        faults.launch(kernel, (1,), 64, b"")


def test_a_write_past_shared_memory_is_reported(faults):
    with pytest.raises(EmulatorError, match="shared memory overrun"):
        reverse(faults, shared_bytes=252)


def test_arguments_of_the_wrong_size_are_reported(faults):
    with pytest.raises(EmulatorError, match="bad arguments"):
        faults.launch("reverse", (1,), 64, struct.pack("Pq", 0, 1))
