"""Times PyTorch on arrays of equal length, where they are the rows of a matrix.

usage: python3 bench/library/against_pytorch.py >> results.csv

The rows have the form of those of `library-bench ragged`. Outputs are allocated beforehand.
"""

import statistics
from collections.abc import Callable

import torch

K = 32


def microseconds(run: Callable[[], object]) -> float:
    start, stop = torch.cuda.Event(enable_timing=True), torch.cuda.Event(enable_timing=True)
    times: list[float] = []
    while len(times) < 3 or (len(times) < 301 and sum(times) < 4000):
        run()
        torch.cuda.synchronize()
        start.record()
        run()
        stop.record()
        stop.synchronize()
        times.append(1000 * start.elapsed_time(stop))
    return statistics.median(times)


def comparison(total: int, length: int) -> None:
    rows = torch.rand(total // length, length, device="cuda") * 2 - 1
    out, indices = torch.empty_like(rows), torch.empty_like(rows, dtype=torch.int64)
    sums = rows.new_empty(len(rows))
    best, ranks = rows.new_empty(len(rows), K), indices.new_empty(len(rows), K)
    lengths = "one array" if length == total else f"all {length}"
    powers = rows.double().exp()

    def show(job: str, run: Callable[[], object], is_right: Callable[[], bool]) -> None:
        run()
        if not is_right():
            raise SystemExit(f"PyTorch's {job} gives a wrong result")
        print(f"{job},float,{lengths},{total},PyTorch,{microseconds(run):.2f}", flush=True)

    show(
        "sum",
        lambda: torch.sum(rows, 1, out=sums),
        lambda: torch.allclose(sums.double(), rows.double().sum(1), atol=1e-4 * length**0.5),
    )
    show(
        "softmax",
        lambda: torch.softmax(rows, 1, out=out),
        lambda: torch.allclose(out.double(), powers / powers.sum(1, keepdim=True), rtol=1e-3, atol=0),
    )
    show(
        "sort",
        lambda: torch.sort(rows, dim=1, stable=True, out=(out, indices)),
        lambda: bool((out.diff() >= 0).all()) and torch.equal(rows.gather(1, indices), out),
    )
    if length >= K:
        show(
            "top_k",
            lambda: torch.topk(rows, K, out=(best, ranks)),
            lambda: torch.equal(best, out[:, -K:].flip(1)),
        )


def main() -> None:
    for total in (2**20, 2**26):
        for length in (1, 32, 128, 1024, total):
            comparison(total, length)


if __name__ == "__main__":
    main()
