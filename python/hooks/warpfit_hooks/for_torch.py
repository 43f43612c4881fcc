"""PyTorch's own kernels have no PTX. So a tensor on the device is one on the CPU whose storage the shim borrows."""

from __future__ import annotations

import sys
import threading
from collections.abc import Callable
from typing import Any

import torch

from . import torch_cuda
from .torch_devices import Devices
from .torch_operations import Operations
from .wrapping import wrap


def enter_modes(*_: object) -> None:
    Devices().__enter__()
    Operations().__enter__()


def enter_modes_once(*_: object) -> None:
    sys.setprofile(None)
    enter_modes()


def run_backward(apply: Callable[..., Any], *arguments: Any) -> Any:
    # PyTorch leaves a function mode for as long as a call of backward() lasts.
    with Devices():
        return apply(*arguments)


def connect() -> None:
    torch_cuda.connect()
    wrap(torch.autograd.function.BackwardCFunction, "apply", run_backward)
    enter_modes()
    # Each thread has modes of its own.
    threading.setprofile(enter_modes_once)
