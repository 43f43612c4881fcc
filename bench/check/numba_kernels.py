"""Prints the seconds that each of three Numba kernels takes, once compiled, and verifies its result."""

import time
from typing import Any

import numpy as np
from numba import cuda, float32

TILE = 16


@cuda.jit
def add(a: Any, b: Any, result: Any) -> None:
    i = cuda.grid(1)
    if i < result.size:
        result[i] = a[i] + b[i]


@cuda.jit
def total(a: Any, b: Any, result: Any) -> None:
    sums = cuda.shared.array(256, float32)
    own = cuda.threadIdx.x
    sums[own] = a[cuda.grid(1)] * b[cuda.grid(1)]
    half = 128
    while half > 0:
        cuda.syncthreads()
        if own < half:
            sums[own] += sums[own + half]
        half //= 2
    if own == 0:
        result[cuda.blockIdx.x] = sums[0]


@cuda.jit
def product(a: Any, b: Any, result: Any) -> None:
    rows = cuda.shared.array((TILE, TILE), float32)
    columns = cuda.shared.array((TILE, TILE), float32)
    x, y = cuda.grid(2)
    own_x, own_y = cuda.threadIdx.x, cuda.threadIdx.y
    value = float32(0)
    for start in range(0, a.shape[1], TILE):
        rows[own_y, own_x], columns[own_y, own_x] = a[y, start + own_x], b[start + own_y, x]
        cuda.syncthreads()
        for k in range(TILE):
            value += rows[own_y, k] * columns[k, own_x]
        cuda.syncthreads()
    result[y, x] = value


def seconds_of(launch: Any, shape: tuple[int, ...], expected: Any) -> float:
    """Each run has new buffers and data, so that warpfit cannot take it for a repeat."""
    for seed in range(2):
        a, b = np.random.default_rng(seed).integers(0, 8, (2, *shape)).astype(np.float32)
        arrays = [cuda.to_device(array) for array in (a, b, np.zeros_like(expected(a, b)))]
        start = time.perf_counter()
        launch(*arrays)
        cuda.synchronize()
        seconds = time.perf_counter() - start
        assert (arrays[2].copy_to_host() == expected(a, b)).all()
    return seconds


if __name__ == "__main__":
    print("add", seconds_of(add[64, 256], (16384,), np.add))
    print("total", seconds_of(total[16, 256], (4096,), lambda a, b: (a * b).reshape(-1, 256).sum(1)))
    print("product", seconds_of(product[(4, 4), (TILE, TILE)], (64, 64), np.matmul))
