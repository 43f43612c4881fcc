"""An extension's host code is compiled against PyTorch's real CUDA classes, which need a GPU."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from torch.utils import cpp_extension

from . import shim
from .wrapping import wrap


def refuse_cuda(build: Callable[..., Any], name: str, sources: Any, *arguments: Any, **named: Any) -> Any:
    if any(str(file).endswith((".cu", ".cuh")) for file in ([sources] if isinstance(sources, str) else sources)):
        raise shim.unsupported(f"the CUDA extension {name}")
    return build(name, sources, *arguments, **named)


def connect() -> None:
    wrap(cpp_extension, "_jit_compile", refuse_cuda)
