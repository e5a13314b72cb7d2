"""What NVRTC makes of the kernels for an H100. `pytest -s` prints the table in docs/gpu.md."""

import re

import pytest

from convpgds.kernels.cuda import layout, program


@pytest.mark.slow
def test_every_kernel_fits_the_largest_block_without_spilling(compiled):
    reports = dict(re.findall(r"entry function '(\w+)'(.*?)Compile time", compiled.log, re.DOTALL))
    assert set(reports) == set(program.signatures())
    assert "warning" not in compiled.log
    for kernel, report in sorted(reports.items()):
        registers, stack, spills, shared = (
            max(map(int, re.findall(rf"(\d+) {unit}", report)), default=0)
            for unit in ("registers", "bytes stack frame", "bytes spill", "bytes smem")
        )
        print(f"| `{kernel}` | {registers} | {spills} |")
        assert registers * program.MOST_THREADS <= 2**16, kernel
        assert stack == spills == 0, kernel
        assert shared + layout.SHARED_BYTES <= 48 * 1024, kernel
