import numpy as np
import pytest
from numba import cuda, float32


@cuda.jit
def double(x, is_guarded):
    i = cuda.grid(1)
    if i < x.size or not is_guarded:
        x[i] *= 2


def test_a_guarded_kernel_is_clean():
    x = np.arange(1000, dtype=np.float32)
    double[4, 256](x, True)
    assert (x == 2 * np.arange(1000)).all()


def test_a_missing_guard_is_found(found):
    double[4, 256](cuda.to_device(np.ones(1000, np.float32)), False)
    found("out-of-bounds", "x[i] *= 2", "threads 1000 to 1023", "1000 floats of `x`", "size or shape")


@cuda.jit
def transpose(image, result, waits):
    tile = cuda.shared.array((16, 17), float32)
    x, y = cuda.threadIdx.x, cuda.threadIdx.y
    left, top = cuda.blockIdx.x * 16, cuda.blockIdx.y * 16
    tile[y, x] = image[top + y, left + x]
    if waits:
        cuda.syncthreads()
    result[left + y, top + x] = tile[x, y]


def test_a_missing_barrier_is_found(found):
    image = np.random.default_rng(1).random((32, 48), np.float32)
    result = cuda.device_array((48, 32), np.float32)
    transpose[(3, 2), (16, 16)](image, result, True)
    assert (result.copy_to_host() == image.T).all()
    transpose[(3, 2), (16, 16)](image, result, False)
    found("race", "tile[", "put cuda.syncthreads() between")


def test_an_overrun_names_the_shape(found):
    transpose[(3, 2), (16, 16)](np.ones((32, 48), np.float32), cuda.device_array((40, 32), np.float32), True)
    found("out-of-bounds", "result[left", "`result`, of shape (40, 32)")


def test_a_device_array_starts_unwritten(found):
    double[1, 32](cuda.device_array(32, np.float32), True)
    found("uninitialized-read", "x[i] *= 2", "cuda.device_array")


@cuda.jit
def rotate(x, waits):
    i = cuda.grid(1)
    value = x[(i + 1) % x.size]
    if waits:
        cuda.cg.this_grid().sync()
    x[i] = value


def test_the_barrier_of_a_grid_orders_its_blocks(found):
    x = np.arange(256, dtype=np.int32)
    rotate[4, 64](x, True)
    assert (x == np.roll(np.arange(256), -1)).all()
    rotate[4, 64](x, False)
    found("race", "x[")


@pytest.mark.parametrize("factor", [2, 3])
def test_each_kernel_calls_the_file_that_it_links(factor):
    code = f'extern "C" __device__ int scale(float* result, float x) {{ *result = {factor} * x; return 0; }}'
    scale = cuda.declare_device("scale", "float32(float32)", link=cuda.CUSource(code))

    @cuda.jit
    def apply(x):
        x[cuda.grid(1)] = scale(x[cuda.grid(1)])

    x = np.ones(32, np.float32)
    apply[1, 32](x)
    assert (x == factor).all()


def test_two_streams_race(found):
    x = cuda.to_device(np.ones(64, np.float32))
    cuda.synchronize()
    first, second = cuda.stream(), cuda.stream()
    double[1, 64, first](x, True)
    double[1, 64, second](x, True)
    cuda.synchronize()
    found("stream-race", "double[1, 64, second]")
