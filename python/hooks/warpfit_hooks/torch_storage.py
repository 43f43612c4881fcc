"""Which tensors are on the virtual device, and where."""

from __future__ import annotations

import ctypes
import os
from collections.abc import Iterator
from typing import Any

import torch

from . import shim


class Buffer:
    """It hangs on its storage, and so is freed with it."""

    def __init__(self, storage: torch.UntypedStorage) -> None:
        self.data, self.bytes, self.process = storage.data_ptr(), storage.nbytes(), os.getpid()
        self.handle = ctypes.c_uint64()
        if self.bytes:
            data, size = ctypes.c_void_p(self.data), ctypes.c_size_t(self.bytes)
            shim.call("warpfit_borrow", ctypes.byref(self.handle), data, size)

    # The defaults outlive the interpreter's modules.
    def __del__(self, give_back: Any = shim.library.warpfit_give_back, process: Any = os.getpid) -> None:
        if self.bytes and self.process == process():
            give_back(self.handle)


def storage_of(value: object) -> torch.UntypedStorage | None:
    if not isinstance(value, torch.Tensor):
        return None
    with torch._C.DisableTorchFunction():
        return value.untyped_storage() if torch._C._has_storage(value) and value.is_cpu else None


def buffer_of(value: object) -> Buffer | None:
    return getattr(storage_of(value), "warpfit_buffer", None)


def put_on_device(storage: torch.UntypedStorage) -> None:
    storage.warpfit_buffer = Buffer(storage)


def address_of(tensor: torch.Tensor) -> int:
    buffer = buffer_of(tensor)
    with torch._C.DisableTorchFunction():
        address = tensor.data_ptr()
    return address if buffer is None or address == 0 else buffer.handle.value + address - buffer.data


def tensors_in(value: object) -> Iterator[torch.Tensor]:
    if isinstance(value, torch.Tensor):
        yield value
    elif isinstance(value, (list, tuple, dict)):
        for item in value.values() if isinstance(value, dict) else value:
            yield from tensors_in(item)
