"""Times warpfit beside Kernel Tuner, which gets the sweep's shapes or those that warpfit tried. Needs a GPU.

usage: pip install kernel_tuner cupy-cuda13x; python3 bench/against_kernel_tuner.py [CASE:tried|CASE:all ...]
"""

import sys
import time
from pathlib import Path
from typing import Any

import kernel_tuner
import numpy as np
from tuning import BIN, output_of, tune

Problem = tuple[list[Any], list[Any]]  # the arguments, and the answer for each output
RANDOM = np.random.default_rng(1)


# The sizes are those of cases.cuh.
def gather() -> Problem:
    table = RANDOM.random(160_000_000, np.float32)
    indices = RANDOM.integers(table.size, size=32_000_000, dtype=np.int32)
    out = np.zeros(indices.size, np.float32)
    return [table, indices, out, np.int32(out.size)], [None, None, table[indices], None]


def matmul() -> Problem:
    a, b = RANDOM.random((2, 1400, 1400), np.float32)
    return [a, b, np.zeros_like(a), np.int32(len(a))], [None, None, a @ b, None]


def run_kernel_tuner(case: str, problem: Problem, wanted: set[tuple[int, ...]]) -> tuple[int, float]:
    """How many shapes it timed, and its seconds. Making the data and the answer is not counted."""
    arguments, answer = problem
    whole = (Path(__file__).parent / "kernels.cuh").read_text()
    macros = "".join(line for line in whole.splitlines(keepends=True) if line.startswith("#define"))
    first = whole.index(f"__global__ void {case}(")
    source = macros + whole[first : whole.index("\n}\n", first) + 3]
    names = ["blocks_x", "blocks_y", "block_size_x", "block_size_y"]
    start = time.perf_counter()
    results, _ = kernel_tuner.tune_kernel(
        case,
        source,
        ("blocks_x", "blocks_y"),
        arguments,
        {name: sorted({shape[axis] for shape in wanted}) for axis, name in enumerate(names)},
        grid_div_x=[],
        grid_div_y=[],
        restrictions=[f"({', '.join(names)}) in {sorted(wanted)}"],
        answer=answer,
        atol=1e-2,
        lang="cupy",
        quiet=True,
    )
    return len(results), time.perf_counter() - start


def main() -> None:
    print("| Kernel | Its µs | Kernel Tuner's shapes | warpfit, s | Kernel Tuner, s | Ratio |")
    print("|---|--:|---|--:|--:|--:|")
    for row in sys.argv[1:] or ["matmul:all", "matmul:tried", "gather:tried"]:
        case, which = row.split(":")
        launch, ours = tune(case)
        listed = output_of(BIN / "sweep", case, "shapes").splitlines()
        wanted = {
            "all": {tuple(map(int, line.split())) for line in listed},
            "tried": {(*shape["grid"][:2], *shape["block"][:2]) for shape in launch["tried"]},
        }[which]
        shapes, theirs = run_kernel_tuner(case, {"matmul": matmul, "gather": gather}[case](), wanted)
        cells = [
            f"{launch['best']['microseconds']:.0f}",
            f"{shapes} ({which})",
            f"{ours:.2f}",
            f"{theirs:.1f}",
        ]
        print(f"| {case} | {' | '.join(cells)} | {ours / theirs:.3f} |", flush=True)


if __name__ == "__main__":
    main()
