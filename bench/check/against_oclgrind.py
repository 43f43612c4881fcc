"""Measures `warpfit check` beside Oclgrind, on the same kernels. Needs the Debian package oclgrind.

Times are processor time on one core, the least of three runs, so that other work on the machine matters little.
"""

import json
import os
import resource
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

HERE = Path(__file__).resolve().parent
WARPFIT = HERE.parents[1] / "build/bin/warpfit"
THREADS = 256
RUNS = 3
# Oclgrind takes seconds for these, so it is compared at a smaller size than the rates are measured at.
SIZES = {
    "saxpy": (1 << 18, 1 << 22),
    "stencil": (1 << 17, 1 << 21),
    "reduce": (1 << 16, 1 << 21),
    "histogram": (1 << 17, 1 << 21),
    "blur_bytes": (1 << 17, 1 << 22),
    "gather_bytes": (1 << 17, 1 << 22),
    "matmul": (1 << 12, 1 << 16),
}
LEAST_INPUTS = 1 << 16


@dataclass
class Run:
    wall_seconds: float
    seconds: float
    bytes_used: int
    bytes_touched: int
    instructions: int


def warpfit_once(kernel: str, n: int, options: list[str]) -> Run:
    command = [str(WARPFIT), "check", "--json", *options, str(HERE / "launch.cu"), "--", kernel, str(n)]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        sys.exit(f"{kernel} is not clean:\n{done.stdout}{done.stderr}")
    wall, seconds, used, touched = done.stderr.split()
    instructions = max(launch["thread_instructions"] for launch in json.loads(done.stdout)["launches"])
    return Run(float(wall), float(seconds), int(used), int(touched), instructions)


def warpfit(kernel: str, n: int, *options: str) -> Run:
    return min((warpfit_once(kernel, n, list(options)) for _ in range(RUNS)), key=lambda run: run.seconds)


def oclgrind_once(kernel: str, n: int, threads: int) -> float:
    size = 4 * max(n, LEAST_INPUTS)
    with tempfile.TemporaryDirectory() as directory:
        (Path(directory) / "kernels.cl").write_text((HERE / "kernels.h").read_text())
        (Path(directory) / "run.sim").write_text(
            f"kernels.cl\n{kernel}\n{threads} 1 1\n{THREADS} 1 1\n"
            f"<size={size} fill=0>\n<size={size} fill=0>\n<size=4>\n{n}\n"
        )
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        command = ["oclgrind-kernel", "--data-races", "--uninitialized", "--num-threads", "1", "run.sim"]
        done = subprocess.run(command, cwd=directory, capture_output=True, text=True, check=True)
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
    if done.stderr:
        sys.exit(f"{kernel} is not clean under Oclgrind:\n{done.stderr[:2000]}")
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def oclgrind(kernel: str, n: int) -> float:
    """Less what it takes to compile the kernel and run one block."""
    whole, start = (min(oclgrind_once(kernel, n, threads) for _ in range(RUNS)) for threads in (n, THREADS))
    return whole - start


def main() -> None:
    print("| kernel | unchecked, instr/s | checked, instr/s | Oclgrind | warpfit | times faster ", end="")
    print("| memory / touched | time at 10x | memory at 10x | on all cores, speed-up | memory / touched |")
    print("|---" * 11 + "|")
    for kernel, (small, large) in SIZES.items():
        checked = warpfit(kernel, large, "--jobs", "1")
        unchecked = warpfit(kernel, large, "--jobs", "1", "--kernel", "nothing")
        tenfold = warpfit(kernel, 10 * large, "--jobs", "1")
        shared = warpfit(kernel, 10 * large)
        ours, theirs = warpfit(kernel, small, "--jobs", "1").seconds, oclgrind(kernel, small)
        cells = [
            kernel,
            f"{checked.instructions / unchecked.seconds:.1e}",
            f"{checked.instructions / checked.seconds:.1e}",
            f"{1000 * theirs:.0f} ms",
            f"{1000 * ours:.1f} ms",
            f"{theirs / ours:.0f}",
            f"{tenfold.bytes_used / tenfold.bytes_touched:.1f}",
            f"{tenfold.seconds / checked.seconds:.1f}",
            f"{tenfold.bytes_used / checked.bytes_used:.1f}",
            f"{tenfold.wall_seconds / shared.wall_seconds:.1f} on {os.cpu_count()}",
            f"{shared.bytes_used / shared.bytes_touched:.1f}",
        ]
        print("| " + " | ".join(cells) + " |", flush=True)


if __name__ == "__main__":
    main()
