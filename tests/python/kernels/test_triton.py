import pytest
import torch
import triton
import triton.language as tl
from triton.tools.tensor_descriptor import TensorDescriptor


@triton.jit
def double(x, y, n, BLOCK: tl.constexpr, MASKS_STORE: tl.constexpr = True):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    doubled = 2 * tl.load(x + i, mask=i < n)
    tl.store(y + i, doubled, mask=i < n if MASKS_STORE else None)


def test_a_masked_kernel_is_clean():
    x = torch.randn(1000, device="cuda")
    y = torch.empty_like(x)
    double[(4,)](x, y, 1000, BLOCK=256)
    assert torch.equal(y, 2 * x)


def test_a_missing_mask_is_found(found):
    x = torch.ones(10, 100).cuda()
    double[(4,)](x, y=torch.empty_like(x), n=1000, BLOCK=256, MASKS_STORE=False)
    found(
        "out-of-bounds",
        "tl.store",
        "program 3 writes past the 1000 floats of `y`, of shape (10, 100)",
        "mask",
    )


def test_an_empty_tensor_is_unwritten(found):
    double[(1,)](torch.empty(64, device="cuda"), torch.empty(64, device="cuda"), 64, BLOCK=64)
    found("uninitialized-read", "tl.load", "element 0 of `x`", "torch.empty")


def test_an_expanded_tensor_is_named_as_the_cause(found):
    x = torch.ones(1, device="cuda").expand(64)
    double[(1,)](x, torch.empty(64, device="cuda"), 64, BLOCK=64)
    found("out-of-bounds", "tl.load", "the 1 float of `x`", ".contiguous()")


def test_a_tensor_on_the_host_is_refused():
    with pytest.raises(ValueError, match="cpu tensor"):
        double[(1,)](torch.ones(64), torch.ones(64), 64, BLOCK=64)


@triton.jit
def add_to_neighbour(x, DISTANCE: tl.constexpr, BLOCK: tl.constexpr):
    i = tl.arange(0, BLOCK)
    tl.store(x + i, tl.load(x + i + DISTANCE * (i > 2)) + 1)


@pytest.mark.parametrize("block", [8, 64])
def test_a_tile_with_spare_threads_is_updated_in_place(block):
    x = torch.zeros(block, device="cuda")
    add_to_neighbour[(1,)](x, 0, block)
    assert x.tolist() == [1] * block


@pytest.mark.parametrize("block", [8, 64])
def test_a_race_among_the_working_threads_of_such_a_tile_is_found(found, block):
    add_to_neighbour[(1,)](torch.zeros(block + 1, device="cuda"), 1, block)
    found("race", "tl.store(x + i, tl.load", "of `x`")


@triton.jit
def add_previous(x, BLOCK: tl.constexpr):
    i = tl.arange(0, BLOCK) + 1
    tl.store(x + i, tl.load(x + i) + tl.load(x + i - 1))


@pytest.mark.parametrize("block", [2, 8, 32, 64])
def test_spare_threads_do_not_hide_a_working_reader(found, block):
    add_previous[(1,)](torch.ones(block + 1, device="cuda"), block)
    found("race", "tl.load(x + i - 1)", "of `x`")


@triton.jit
def sum_and_count(rows, sums, counts):
    i = tl.arange(0, 8)
    tl.store(sums, tl.sum(tl.load(rows + tl.arange(0, 512))))
    tl.store(counts + i, tl.load(counts + i) + 1)


def test_a_thread_that_works_on_one_tile_is_spare_in_another():
    sums, counts = torch.zeros(1, device="cuda"), torch.zeros(8, device="cuda")
    sum_and_count[(1,)](torch.ones(512, device="cuda"), sums, counts)
    assert [*sums, *counts] == [512] + [1] * 8


@triton.jit
def double_positive(x):
    i = tl.arange(0, 8)
    values = tl.load(x + i)
    tl.store(x + i, 2 * values, mask=values > 0)


def test_a_tile_with_spare_threads_masks_its_own_update():
    x = torch.arange(-4, 4, device="cuda")
    double_positive[(1,)](x)
    assert x.tolist() == [-4, -3, -2, -1, 0, 2, 4, 6]


@triton.jit
def clear_after_positive(x):
    i = tl.arange(0, 128)
    before = tl.load(x + i - 32, mask=(i >= 32) & (i < 64), other=1)
    tl.store(x + i, 0, mask=before > 0)


def test_a_race_that_masks_a_store_to_another_element_is_found(found):
    clear_after_positive[(1,)](torch.ones(128, device="cuda"))
    found("race", "tl.load(x + i - 32", "`x`")


@triton.jit
def claim(owners, wanted):
    i = tl.arange(0, 128)
    slots = owners + tl.load(wanted + i)
    tl.store(slots, i + 1, mask=tl.load(slots) == 0)


def test_a_race_that_masks_a_store_through_repeated_indices_is_found(found):
    wanted = torch.arange(128, device="cuda")
    wanted[100] = 4
    claim[(1,)](torch.zeros(128, dtype=torch.int32, device="cuda"), wanted)
    found("race", "tl.load(slots)", "`owners`")


@triton.jit
def claim_in_turn(owners, SLOTS: tl.constexpr, CLAIMANTS: tl.constexpr):
    i = tl.arange(0, 128)
    place = owners + i % SLOTS
    tl.store(place, i + 1, mask=(tl.load(place) == 0) & (i < CLAIMANTS))


@pytest.mark.parametrize(("slots", "claimants"), [(32, 128), (64, 128), (32, 33), (64, 100)])
def test_indices_that_repeat_like_a_small_tile_do_not_hide_a_race(found, slots, claimants):
    claim_in_turn[(1,)](torch.zeros(slots, dtype=torch.int32, device="cuda"), slots, claimants)
    found("race", "tl.load(place)", "`owners`")


@triton.jit
def flag_and_double(x, flags, rounds, ROWS: tl.constexpr):
    i = tl.arange(0, ROWS)[:, None] * 8 + tl.arange(0, 8)[None, :]
    for step in range(rounds):
        values = tl.load(x + step * ROWS * 8 + i)
        tl.store(flags + step * ROWS * 8 + i, 1, mask=values > 0)
        tl.store(x + step * ROWS * 8 + i, 2 * values, mask=(values > 0) & (values < 9))


@pytest.mark.parametrize("warps", [4, 16])
@pytest.mark.parametrize("rows", [1, 4, 8])
def test_a_spare_thread_may_mask_other_stores_that_it_never_makes(rows, warps):
    x, flags = torch.ones(16 * rows, device="cuda"), torch.zeros(16 * rows, device="cuda")
    flag_and_double[(1,)](x, flags, 2, rows, num_warps=warps)
    assert (x + flags).tolist() == [3] * 16 * rows


@triton.jit
def fill_once(x, done, HAS_MASK: tl.constexpr):
    is_due = tl.load(done) == 0
    if HAS_MASK:
        tl.store(x + tl.arange(0, 128), 1, mask=is_due & (tl.arange(0, 128) >= 32))
    elif is_due:
        tl.store(x + tl.arange(0, 128), 1, mask=tl.arange(0, 128) >= 32)
    tl.store(done, 1)


@pytest.mark.parametrize("has_mask", [False, True])
def test_a_race_that_keeps_a_thread_from_writing_is_found(found, has_mask):
    fill_once[(1,)](torch.zeros(128, device="cuda"), torch.zeros(1, device="cuda"), has_mask)
    found("race", "tl.load(done)", "`done`")


@triton.jit
def subtract_logarithm(x):
    row = tl.load(x + tl.arange(0, 8))
    tl.store(x + tl.arange(0, 8), row - tl.log(tl.sum(row)))


def test_a_spare_thread_may_branch_inside_a_function_of_its_value():
    x = torch.full((8,), 0.125, device="cuda")
    subtract_logarithm[(1,)](x)
    assert x.tolist() == [0.125] * 8


@triton.jit
def normalize(x, BLOCK: tl.constexpr):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    row = tl.load(x + i)
    tl.store(x + i, row / tl.sum(row * row))


@pytest.mark.parametrize("block", [8, 32, 64, 128])
def test_a_row_is_reduced_and_updated_in_place(block):
    x = torch.rand(64, block, device="cuda")
    expected = x / x.square().sum(1, keepdim=True)
    normalize[(64,)](x, block)
    torch.testing.assert_close(x, expected)


@triton.jit
def sum_and_clear(x, result):
    values = tl.load(x + tl.arange(0, 8))
    tl.store(x + 5, 0)
    tl.store(result, tl.sum(values))


def test_a_race_with_a_thread_that_only_hands_its_value_on_is_found(found):
    sum_and_clear[(1,)](torch.ones(8, device="cuda"), torch.ones(1, device="cuda"))
    found("race", "tl.store(x + 5", "of `x`")


@triton.jit
def total(x, result, IS_ATOMIC: tl.constexpr):
    own = tl.sum(tl.load(x + tl.program_id(0) * 256 + tl.arange(0, 256)))
    if IS_ATOMIC:
        tl.atomic_add(result, own)
    else:
        tl.store(result, tl.load(result) + own)


def test_programs_that_share_a_sum_race(found):
    x, result = torch.ones(1024, device="cuda"), torch.zeros((), device="cuda")
    total[(4,)](x, result, True)
    assert result.item() == 1024
    total[(4,)](x, result, False)
    found("race", "tl.store(result", "and program 0 writes it", "program id")


@triton.autotune([triton.Config({"K": 32}, num_stages=3), triton.Config({"K": 64}, num_stages=1)], key=["n"])
@triton.jit
def product(a, b, c, n, K: tl.constexpr):
    rows = tl.program_id(0) * 64 + tl.arange(0, 64)[:, None]
    columns = tl.program_id(1) * 64 + tl.arange(0, 64)[None, :]
    sums = tl.zeros((64, 64), tl.float32)
    for start in range(0, n, K):
        k = start + tl.arange(0, K)
        sums = tl.dot(tl.load(a + rows * n + k[None, :]), tl.load(b + k[:, None] * n + columns), sums)
    tl.store(c + rows * n + columns, sums)


def test_a_tuned_product_runs_on_tensor_cores():
    a, b = torch.randint(-4, 5, (2, 128, 128), device="cuda", dtype=torch.float16)
    c = torch.empty(128, 128, device="cuda")
    product[(2, 2)](a, b, c, 128)
    assert torch.equal(c, a.float() @ b.float())
    assert len(product.configs_timings) == 2


@triton.jit
def add_one(source, target):
    corner = [tl.program_id(0) * 32, 0]
    target.store(corner, source.load(corner) + 1)


def test_tensor_descriptors_reach_their_tensors():
    x = torch.randn(100, 32, device="cuda")
    y = torch.empty_like(x)
    add_one[(4,)](TensorDescriptor.from_tensor(x, [32, 32]), TensorDescriptor.from_tensor(y, [32, 32]))
    assert torch.equal(y, x + 1)


def doubled(x):
    y = torch.empty(x.shape, device=x.device)
    double[(1,)](x.contiguous(), y, x.numel(), BLOCK=64)
    return y


class Double(torch.autograd.Function):
    forward = backward = staticmethod(lambda context, x: doubled(x))


def test_kernels_run_in_a_backward_pass():
    x = torch.randn(50, requires_grad=True)
    Double.apply(x.cuda())[:10].cpu().sum().backward()
    assert not x.grad.is_cuda
    assert x.grad.tolist() == [2] * 10 + [0] * 40


def test_kernels_run_in_an_operator_of_the_script():
    @torch.library.custom_op("tests::double", mutates_args=(), device_types="cuda")
    def operator(x: torch.Tensor) -> torch.Tensor:
        return doubled(x)

    operator.register_autograd(lambda context, gradient: operator(gradient))
    x = torch.ones(8, device="cuda", requires_grad=True)
    y = operator(x)
    y.sum().backward()
    assert y.tolist() == x.grad.tolist() == [2] * 8


def test_a_side_stream_must_be_waited_for(found):
    x = torch.ones(64, device="cuda")
    side = torch.cuda.Stream()
    side.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(side):
        waited_for = doubled(x)
        event = side.record_event()
        forgotten = doubled(x)
    event.wait()
    waited_for.sum()
    forgotten.sum()
    torch.cuda.synchronize()
    found("stream-race", "forgotten.sum()", "wait_stream")
