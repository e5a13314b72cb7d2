"""What NVRTC makes of the kernels for a T4 and an H100. `pytest -s` prints docs/gpu.md's table."""

import re
from unittest.mock import Mock

import pytest

from convpgds.kernels.cuda import layout, program


def test_machine_code_is_compiled_once_for_each_card_and_source(tmp_path, monkeypatch):
    pytest.importorskip("cuda.bindings.nvrtc")
    compiler = Mock(side_effect=lambda card: program.Compiled(cubin=card.encode(), log=""))
    monkeypatch.setattr(program, "compile_for", compiler)
    monkeypatch.setenv("CONVPGDS_CACHE", str(tmp_path))
    cards = "sm_90", "sm_80", "sm_90"
    assert [program.machine_code(card).decode() for card in cards] == list(cards)
    assert compiler.call_count == 2
    monkeypatch.setattr(program, "main_source", lambda: "// changed")
    program.machine_code("sm_90")
    assert compiler.call_count == 3


@pytest.mark.slow
@pytest.mark.usefixtures("compiled")
@pytest.mark.parametrize("architecture", ["sm_75", "sm_90"])
def test_every_kernel_fits_the_largest_block_without_spilling(architecture):
    compiled = program.compile_for(architecture)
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
