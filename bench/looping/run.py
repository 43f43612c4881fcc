"""Tunes programs that loop, and holds each patch against timings of the program itself. Needs a GPU.

usage: python3 bench/looping/run.py [NAME...]
"""

import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve().parent
WARPFIT = HERE.parents[1] / "build" / "bin" / "warpfit"
SHAPES = ["programs.cu", "--shape-only"]
MEASURING = ["-DMEASURE", "-lcupti", "-Xlinker", "--wrap=__cudaPushCallConfiguration"]


def output_of(*command: object, folder: Path, **environment: str) -> str:
    words = [str(word) for word in command]
    return subprocess.run(
        words, cwd=folder, env=os.environ | environment, check=True, capture_output=True, text=True
    ).stdout


def tune(folder: Path, words: list[str], *names: str, **environment: str) -> tuple[dict[str, Any], float]:
    """The report, and the seconds that it took. The folder then holds the patched program."""
    shutil.copytree(HERE, folder)
    start = time.perf_counter()
    # All are tuned in one place, so that they share the original's build.
    command = [WARPFIT, "tune", "--json", "--patch", folder / "patch.diff", *words, "-O2", "--", *names]
    report = json.loads(output_of(*command, folder=HERE, **environment))
    seconds = time.perf_counter() - start
    output_of("git", "apply", "--allow-empty", "patch.diff", folder=folder)
    return report, seconds


def build(folder: Path, source: str = "programs.cu") -> None:
    output_of("nvcc", "-O2", "-arch=native", source, *MEASURING, "-o", "program", folder=folder)


def figures(folder: Path, name: str, **environment: str) -> list[list[str]]:
    return [line.split() for line in output_of("./program", name, folder=folder, **environment).splitlines()]


def measured(folder: Path, name: str) -> dict[str, float]:
    return {key: float(value) for key, value in figures(folder, name)}


def row(root: Path, name: str, report: dict[str, Any]) -> str:
    turns = [[measured(root / own, name) for own in ("original", name)] for _ in range(2)]
    is_right = all(abs(after["result"] / before["result"] - 1) < 1e-5 for before, after in turns)
    kernels, loop = (
        statistics.median(before[key] / after[key] for before, after in turns) for key in ("kernels", "loop")
    )
    best = report["launches"][0]["best"]
    shape = [*best["grid"][:2], *best["block"][:2]]
    *swept, pick = figures(root / "original", name, SWEEP=" ".join(map(str, shape)))
    fastest = min(swept, key=lambda line: float(line[1]))
    reported = report["patch"]["speedup"]
    cells = [
        name if is_right else f"{name} (WRONG)",
        f"{turns[0][0]['kernels']:.1f}",
        pick[2].replace("x1,", ",").removesuffix("x1") + ("" if report["patch"]["diff"] else " (kept)"),
        f"{reported:.2f}",
        f"{kernels:.2f}",
        f"{reported / kernels - 1:+.1%}",
        f"{loop:.2f}",
        f"{float(pick[1]) / float(fastest[1]):.3f}",
    ]
    return f"| {' | '.join(cells)} |"


def main() -> None:
    with tempfile.TemporaryDirectory() as directory:
        root = Path(directory)
        shutil.copytree(HERE, root / "original")
        build(root / "original")
        listed = output_of("./program", folder=root / "original").split()
        names = sys.argv[1:] or listed
        reports = {name: tune(root / name, SHAPES, name)[0] for name in names}
        with ThreadPoolExecutor() as pool:
            list(pool.map(build, [root / name for name in names]))
        print("| Program | µs | Pick | Reported | Kernels | Error | Loop | Pick over sweep |")
        print("|---|--:|---|--:|--:|--:|--:|--:|")
        for name in names:
            print(row(root, name, reports[name]), flush=True)
        for words in (SHAPES, SHAPES[:1]) if not sys.argv[1:] else ():
            own = root / f"eight-{len(words)}"
            report, seconds = tune(own, words, *listed[:8], STEPS="4000", WARPFIT_CACHE=f"{own}-cache")
            run, speedup = report["patch"]["original_seconds"], report["patch"]["speedup"]
            print(f"\n8 sites of {' '.join(words)}, a run of {run:.1f} s: {speedup:.2f}x in {seconds:.0f} s")


if __name__ == "__main__":
    main()
