"""The CUDA sources as one program: its constants, its kernels' parameters, and its compilation."""

import re
from contextlib import suppress
from functools import cache
from hashlib import sha256
from pathlib import Path
from typing import Any, NamedTuple

import torch

from convpgds.errors import UserError
from convpgds.io.storage import atomic, cache_folder
from convpgds.kernels.records import INVERSE_SHAPE_RANGE, NEGLIGIBLE, SIMPLEX_FLOOR

FOLDER = Path(__file__).parent

MOST_THREADS = 512
"""The largest block. It leaves each thread 128 registers."""

WORKSPACE_ROWS = 11
"""Arrays of K words in the workspace of document.cuh."""

PASSES = 3
"""Over a document in one sweep of sweep.cu: the backward tables, the forward sums, the tokens."""

_CONSTANTS = {
    "PASSES": PASSES,
    "MOST_THREADS": MOST_THREADS,
    "WORKSPACE_ROWS": WORKSPACE_ROWS,
    "NEGLIGIBLE": NEGLIGIBLE,
    "SIMPLEX_FLOOR": SIMPLEX_FLOOR,
    "LOWEST_INVERSE_SHAPE": INVERSE_SHAPE_RANGE[0],
    "HIGHEST_INVERSE_SHAPE": INVERSE_SHAPE_RANGE[1],
}
_OPTIONS = b"-std=c++17", b"-Xptxas=-v"
_SCALAR_CODES = {"int": "i", "i64": "q", "float": "f", "double": "d"}
_POINTER_TYPES = {
    "bool": torch.bool,
    "int": torch.int32,
    "Assignment": torch.int32,
    "i64": torch.int64,
    "float": torch.float32,
    "double": torch.float64,
}


class Parameter(NamedTuple):
    name: str
    code: str  # as in the `struct` module
    dtype: torch.dtype | None  # of the tensor behind a pointer


class Compiled(NamedTuple):
    cubin: bytes
    log: str  # lists each kernel's registers and spills


def main_source() -> str:
    """The translation unit: the constants that Python owns, then every .cu file."""
    lines = [f"constexpr {type(v).__name__} {name} = {v!r};" for name, v in _CONSTANTS.items()]
    return "\n".join(lines + [f'#include "{name}"' for name in sources() if name.endswith(".cu")])


@cache
def sources() -> dict[str, str]:
    return {path.name: path.read_text("utf-8") for path in sorted(FOLDER.glob("*.cu*"))}


@cache
def signatures() -> dict[str, list[Parameter]]:
    """Each kernel's parameters, read from its declaration, so that launches can be checked.

    A struct stands for its fields. It must start with a pointer and end on an 8-byte boundary.
    """
    code = re.sub(r"//.*|__launch_bounds__\(.*?\)", "", "\n".join(sources().values()))
    structs = dict(re.findall(r"struct (\w+) \{([^{}]*);\s*\};", code))

    def parse(declaration: str) -> list[Parameter]:
        kind, name = re.sub(r"\b(const|__restrict__)\b", "", declaration).split()
        if kind.endswith("*"):
            return [Parameter(name, "P", _POINTER_TYPES[kind[:-1]])]
        if kind in _SCALAR_CODES:
            return [Parameter(name, _SCALAR_CODES[kind], None)]
        fields = [field for each in structs[kind].split(";") for field in parse(each)]
        return [field._replace(name=f"{name}.{field.name}") for field in fields]

    return {
        kernel: [parameter for each in declarations.split(",") for parameter in parse(each)]
        for kernel, declarations in re.findall(r"__global__ void\s+(\w+)\((.*?)\)", code, re.DOTALL)
    }


def machine_code(architecture: str) -> bytes:
    """Kept in the cache folder, so that only a machine's first process waits for the compiler."""
    from cuda.bindings import nvrtc

    inputs = architecture, nvrtc.nvrtcVersion()[1:], _OPTIONS, main_source(), sources()
    path = cache_folder() / "cuda" / f"{sha256(repr(inputs).encode()).hexdigest()}.cubin"
    with suppress(OSError):
        return path.read_bytes()
    cubin = compile_for(architecture).cubin
    with suppress(UserError), atomic(path) as partial:  # read-only, or another process writes it
        partial.write_bytes(cubin)
    return cubin


@cache
def compile_for(architecture: str) -> Compiled:
    """Machine code for an architecture such as `sm_90`. Needs no GPU, driver or toolkit."""
    from cuda.bindings import nvrtc

    def checked(status: int, result: Any = None) -> Any:
        if status != nvrtc.nvrtcResult.NVRTC_SUCCESS:
            raise RuntimeError(f"NVRTC failed with {status!r}.")
        return result

    def fetch(size_of: Any, read: Any) -> bytes:
        buffer = bytearray(checked(*size_of(program)))
        checked(*read(program, buffer))
        return bytes(buffer)

    names, texts = ([s.encode() for s in part] for part in (sources(), sources().values()))
    source = main_source().encode()
    program = checked(*nvrtc.nvrtcCreateProgram(source, b"main.cu", len(names), texts, names))
    try:
        options = [f"-arch={architecture}".encode(), *_OPTIONS]
        (status,) = nvrtc.nvrtcCompileProgram(program, len(options), options)
        log = fetch(nvrtc.nvrtcGetProgramLogSize, nvrtc.nvrtcGetProgramLog).decode().strip("\0\n")
        if status != nvrtc.nvrtcResult.NVRTC_SUCCESS:
            raise UserError(
                f"The CUDA kernels do not compile for this GPU ({architecture}); "
                f"backend=reference runs without them. NVRTC said: {log}"
            )
        return Compiled(fetch(nvrtc.nvrtcGetCUBINSize, nvrtc.nvrtcGetCUBIN), log)
    finally:
        nvrtc.nvrtcDestroyProgram(program)
