"""The calls of the virtual GPU that the hooks make."""

from __future__ import annotations

import atexit
import ctypes
import functools
import os
import sys
from collections.abc import Sequence
from ctypes import c_size_t, c_uint64
from pathlib import Path
from types import FrameType

HOOKS = Path(__file__).parents[1]
FOREIGN = {
    "torch",
    "triton",
    "numba",
    "numba_cuda",
    "cuda",
    __package__,
    "contextlib",
    "weakref",
    "functools",
}
ELEMENTS = {"float32": "float", "float64": "double", "int32": "int"}
TRITON, NUMBA = 1, 2

# The shim would load the system's, which is older than what the packages of a conda environment need.
ctypes.CDLL("libstdc++.so.6")
# By its own path first, so that it finds the libraries beside it.
library = ctypes.CDLL(str(HOOKS.parents[2] / "lib/libwarpfit_cudart.so"))
library.cudaGetErrorString.restype = library.warpfit_take_news.restype = ctypes.c_char_p


def call(name: str, *arguments: object) -> None:
    if error := getattr(library, name)(*arguments):
        raise RuntimeError(f"CUDA error: {library.cudaGetErrorString(error).decode()}")


def add_problem(problem: str) -> None:
    call("warpfit_add_problem", problem.encode(errors="replace"))


def unsupported(what: str) -> NotImplementedError:
    """The script may catch it, so the report names it too."""
    problem = f"the script uses {what}, which warpfit cannot run without a GPU"
    add_problem(problem)
    return NotImplementedError(problem)


def add_cubin(cubin: bytes, ptx: bytes, dialect: int) -> None:
    call("warpfit_add_cubin", cubin, c_size_t(len(cubin)), ptx, dialect)


def forget_names() -> None:
    library.warpfit_name_array(None, c_uint64(0), None, 0, None)


def name_array(name: str, address: int, element: str, element_bytes: int, shape: Sequence[int]) -> None:
    """For the findings of this thread's next launch."""
    element = ELEMENTS.get(element, element)
    axes = str(tuple(shape)) if len(shape) > 1 else ""
    library.warpfit_name_array(
        name.encode(), c_uint64(address), element.encode(), element_bytes, axes.encode()
    )


@functools.cache
def users_path(file: str, module: str) -> bytes:
    """Empty for the code of the packages that reach the GPU, and of these hooks."""
    return b"" if module.partition(".")[0] in FOREIGN else os.fsencode(os.path.abspath(file))


@ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p, c_size_t)
def find_line(file: int, room: int) -> int:
    frame: FrameType | None = sys._getframe()
    while frame is not None:
        if path := users_path(frame.f_code.co_filename, frame.f_globals.get("__name__", "")):
            ctypes.memmove(file, path, min(len(path), room))
            return frame.f_lineno or 0
        frame = frame.f_back
    return 0


library.warpfit_find_lines_with(find_line)
atexit.register(library.warpfit_find_lines_with, None)
