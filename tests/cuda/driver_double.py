"""A stand-in for `pycuda.driver` that is as strict as the real one, and runs on the emulator."""

import struct
import threading
from functools import partial
from types import SimpleNamespace


class DriverDouble:
    class Error(Exception):
        pass

    def __init__(self, emulator):
        self.emulator = emulator
        self.schedule = 0  # the order in which the emulator runs threads
        self.launches = []  # (kernel, stream)
        self.depths = {}  # contexts pushed on each thread
        self.tape = None  # the graph that is being captured
        self.initialised = False
        self.retained = 0

    def init(self):
        self.initialised = True

    def Device(self, index):
        assert self.initialised
        return SimpleNamespace(
            compute_capability=lambda: (9, 0), retain_primary_context=self._retain
        )

    def _retain(self):
        self.retained += 1
        return SimpleNamespace(push=lambda: self._push(1), pop=lambda: self._push(-1))

    def _push(self, change):
        thread = threading.get_ident()
        self.depths[thread] = self.depths.get(thread, 0) + change
        assert self.depths[thread] >= 0, "cannot pop non-current context"

    def need_context(self):
        assert self.depths.get(threading.get_ident()), "no context is current on this thread"

    def Stream(self, flags=0):
        self.need_context()
        return _Stream(flags)

    def module_from_buffer(self, cubin):
        self.need_context()
        assert cubin.startswith(b"\x7fELF")

        def get_function(name):
            self.need_context()
            assert b".text.%b\0" % name.encode() in cubin
            return _Function(self, name)

        return SimpleNamespace(get_function=get_function)


class _Stream:
    def __init__(self, flags):
        self.handle, self.blocking = id(self), not flags


class _Function:
    def __init__(self, driver, name):
        self.driver, self.name = driver, name

    def prepare(self, arg_types):
        self.arg_format = "".join(arg_types)
        return self

    def prepared_async_call(self, grid, block, stream, *args, shared_size=0):
        self.driver.need_context()
        assert all(type(size) is int for size in (*grid, *block, shared_size))
        assert (type(grid), block[1:]) == (tuple, (1, 1))
        assert stream is None or isinstance(stream, _Stream)
        self.driver.launches.append((self.name, stream))
        arguments, schedule = struct.pack(self.arg_format, *args), self.driver.schedule
        launch = self.driver.emulator.launch
        launch = partial(launch, self.name, grid, block[0], arguments, shared_size, schedule)
        if self.driver.tape is not None:
            assert stream is not None, "a launch on the default stream spoils a capture"
            assert not stream.blocking, "a capture must not hold up the default stream"
            self.driver.tape.append(launch)
        launch()
