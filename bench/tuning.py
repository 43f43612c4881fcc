"""Tunes each benchmark kernel, and holds the pick against an exhaustive sweep. Needs a GPU.

usage: python3 bench/tuning.py [CASE...]
"""

import json
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

BIN = Path(__file__).resolve().parent.parent / "build" / "bin"


def output_of(*command: object) -> str:
    return subprocess.run(
        [str(word) for word in command], check=True, stdout=subprocess.PIPE, text=True
    ).stdout


def tune(case: str) -> tuple[dict[str, Any], float]:
    """The report on the case's launch, and the seconds that the whole command took."""
    start = time.perf_counter()
    command = [str(BIN / "warpfit"), "tune", "--json", "--kernel", f"{case}(", "--", str(BIN / "sweep"), case]
    # A binary's pick may be a suggestion, with exit code 3. The sweep verifies it.
    report = subprocess.run(command, check=False, stdout=subprocess.PIPE, text=True).stdout
    return json.loads(report)["launches"][0], time.perf_counter() - start


def shape_text(shape: dict[str, Any]) -> str:
    def extent(sides: list[int]) -> str:
        return "×".join(map(str, sides)).removesuffix("×1").removesuffix("×1")

    return f"{extent(shape['grid'])}, {extent(shape['block'])}"


def measure(case: str) -> str:
    launch, seconds = tune(case)
    best = launch["best"]
    result = json.loads(output_of(BIN / "sweep", case, *best["grid"], *best["block"], best["shared_bytes"]))
    floor = result["sweep"]["microseconds"]

    def against_sweep(name: str) -> str:
        return f"{result[name]['microseconds'] / floor:.3f}" if result[name]["right"] else "WRONG"

    cells = [
        case,
        shape_text(result["guess"]),
        shape_text(result["pick"]),
        shape_text(result["sweep"]),
        f"{floor:.1f}",
        *map(against_sweep, ["guess", "occupancy", "pick"]),
        f"{len(launch['tried']) + len(launch['rejected'])} / {result['shapes']}",
        f"{seconds:.1f}",
    ]
    row = f"| {' | '.join(cells)} |"
    if "memcpy_microseconds" in result:
        row += f" {result['memcpy_microseconds'] / result['pick']['microseconds']:.3f} of cudaMemcpyAsync"
    return row


def main() -> None:
    print(
        "| Kernel | Guess | Pick | Sweep's best | Its µs | Guess | Occupancy call | Pick | Shapes | Seconds |"
    )
    print("|---|---|---|---|--:|--:|--:|--:|--:|--:|")
    for case in sys.argv[1:] or output_of(BIN / "sweep").split():
        print(measure(case), flush=True)


if __name__ == "__main__":
    main()
