"""Answers a script's questions about devices, and decides where each call puts its new tensors."""

from __future__ import annotations

import contextlib
import threading
from collections.abc import Callable, Iterator
from typing import Any

import torch
import torch.utils._device
from torch import Tensor
from torch.overrides import TorchFunctionMode

from . import shim
from .torch_storage import address_of, buffer_of, tensors_in

GPU = torch.device("cuda", 0)


class Placement(threading.local):
    on_device = False  # for the call in hand
    is_given = False  # by the script; otherwise an operation follows its inputs, if it has any


placement = Placement()


@contextlib.contextmanager
def placing(on_device: bool, is_given: bool) -> Iterator[None]:
    before = placement.on_device, placement.is_given
    placement.on_device, placement.is_given = on_device, is_given
    try:
        yield
    finally:
        placement.on_device, placement.is_given = before


def is_gpu(device: object) -> bool:
    if isinstance(device, int):
        device = torch.device("cuda", device)
    chosen = torch.device(device)
    if chosen.type == "cuda" and chosen.index:
        raise shim.unsupported("a second GPU in PyTorch")
    return chosen.type == "cuda"


class Transfer(torch.autograd.Function):
    """Its gradient goes back the other way."""

    @staticmethod
    def forward(context: Any, tensor: Tensor) -> Tensor:
        with placing(buffer_of(tensor) is None, True), torch._C.DisableTorchFunction():
            return tensor.clone()

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> Tensor:
        return Transfer.apply(gradient)


def moved(tensor: Tensor, to_device: bool) -> Tensor:
    return tensor if to_device == (buffer_of(tensor) is not None) else Transfer.apply(tensor)


def to(tensor: Tensor, *arguments: Any, copy: bool = False, **named: Any) -> Tensor:
    other = next(tensors_in([arguments, named]), None)
    if arguments and isinstance(arguments[0], int):
        arguments = (torch.device("cuda", arguments[0]), *arguments[1:])
    device, dtype, _, layout = torch._C._nn._parse_to(*arguments, **named)
    if device is not None and device.type not in ("cpu", "cuda"):
        return tensor.to(*arguments, copy=copy, **named)
    if device is not None:
        tensor = moved(tensor, is_gpu(device) or buffer_of(other) is not None)
    return tensor.to(dtype or tensor.dtype, copy=copy, memory_format=layout or torch.preserve_format)


def refuse_numpy(tensor: Tensor, *_: object, force: bool = False, **named: object) -> Any:
    if force:
        return moved(tensor.detach(), False).numpy()
    raise TypeError("can't convert cuda:0 device type tensor to numpy. Use Tensor.cpu() first.")


def array_interface(tensor: Tensor) -> dict[str, Any]:
    element = torch.empty(0, dtype=tensor.dtype, device="cpu").numpy().dtype.str
    strides = tuple(stride * tensor.element_size() for stride in tensor.stride())
    return {
        "typestr": element,
        "shape": tuple(tensor.shape),
        "strides": None if tensor.is_contiguous() else strides,
        "data": (address_of(tensor), False),
        "version": 2,
    }


# These are for any tensor.
MOVES: dict[object, Callable[..., Tensor]] = {
    Tensor.to: to,
    Tensor.cuda: lambda tensor, device=None, *_, **named: moved(tensor, is_gpu(device or GPU)),
    Tensor.cpu: lambda tensor, **named: moved(tensor, False),
    Tensor.type_as: lambda tensor, other: to(tensor, other),
    Tensor.pin_memory: lambda tensor, *_: tensor,
}

# These are for one on the device.
ANSWERS: dict[object, Callable[..., object]] = {
    Tensor.device.__get__: lambda tensor: GPU,
    Tensor.is_cuda.__get__: lambda tensor: True,
    Tensor.is_cpu.__get__: lambda tensor: False,
    Tensor.__cuda_array_interface__.__get__: array_interface,
    Tensor.get_device: lambda tensor: 0,
    Tensor.data_ptr: address_of,
    Tensor.record_stream: lambda tensor, stream: None,
    Tensor.numpy: refuse_numpy,
    Tensor.__array__: refuse_numpy,
    Tensor.tolist: lambda tensor: moved(tensor.detach(), False).tolist(),
    Tensor.__repr__: lambda tensor, **_: f"{repr(moved(tensor.detach(), False))[:-1]}, device='{GPU}')",
}

MAKE_FROM_DATA = (Tensor.new_tensor, Tensor.new, Tensor.__deepcopy__)


class Devices(TorchFunctionMode):
    def __torch_function__(self, function: Any, types: object, given: Any = (), named: Any = None) -> Any:
        named = dict(named or {})
        if function in MOVES:
            return MOVES[function](*given, **named)
        if function in ANSWERS and buffer_of(given[0]) is not None:
            return ANSWERS[function](*given, **named)
        device = named.get("device")
        if device is None and function in torch.utils._device._device_constructors():
            device = torch.utils._device.CURRENT_DEVICE
        if named.get("pin_memory"):
            named["pin_memory"] = False
        is_given = device is not None and function not in (torch.device, torch._C._nn._parse_to)
        on_device = is_gpu(device) if is_given else any(map(buffer_of, tensors_in([given, named])))
        if is_given and on_device:
            named["device"] = "cpu"
        with placing(on_device, is_given):
            result = function(*given, **named)
        if not (is_given or function in MAKE_FROM_DATA) or not isinstance(result, Tensor):
            return result
        if any(result is tensor for tensor in tensors_in(given)):
            return moved(result, on_device)
        # A tensor that is made of a list, an array or a storage comes from no operation.
        if on_device and buffer_of(result) is None:
            result.data = moved(result.detach(), True)
        return result
