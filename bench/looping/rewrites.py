"""Tunes plain kernels on the GPU and with none, and times each patched program by itself. Needs a GPU.

usage: python3 bench/looping/rewrites.py [NAME...]
"""

import shutil
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from run import HERE, build, measured, output_of, tune

SOURCE = "plain.cu"


def tune_with_no_gpu(root: Path, name: str) -> None:
    """At a size that the CPU can run. A product's work grows with the cube of its side."""
    shrink = "16" if name == "product" else "4"
    tune(root / f"{name}-cpu", [SOURCE, "--no-gpu"], name, SHRINK=shrink, STEPS="1")


def row(root: Path, name: str, report: dict[str, Any], seconds: float) -> str:
    original, patched, predicted = (measured(root / own, name) for own in ("original", name, f"{name}-cpu"))
    is_right = all(abs(own["result"] / original["result"] - 1) < 1e-4 for own in (patched, predicted))
    cells = [
        name if is_right else f"{name} (WRONG)",
        ", ".join(report["sites"][0]["changes"]),
        f"{original['kernels']:.0f}",
        f"{report['launches'][0]['best']['speedup']:.2f}",
        f"{original['kernels'] / patched['kernels']:.2f}",
        f"{report['patch']['speedup']:.2f}",
        f"{patched['copy'] / patched['loop']:.0%}" if "copy" in patched else "",
        f"{original['kernels'] / predicted['kernels']:.2f}",
        f"{seconds:.0f}",
    ]
    return f"| {' | '.join(cells)} |"


def main() -> None:
    with tempfile.TemporaryDirectory() as directory:
        root = Path(directory)
        shutil.copytree(HERE, root / "original")
        build(root / "original", SOURCE)
        names = sys.argv[1:] or output_of("./program", folder=root / "original").split()
        with ThreadPoolExecutor(4) as pool:
            on_cpu = pool.map(lambda name: tune_with_no_gpu(root, name), names)
            reports = {name: tune(root / name, [SOURCE], name) for name in names}
            list(on_cpu)
        with ThreadPoolExecutor() as pool:
            list(
                pool.map(lambda own: build(root / own, SOURCE), [*names, *(f"{name}-cpu" for name in names)])
            )
        print(
            "| Kernel | Changes | µs | Best shape | Patch | Reported | Of copy speed | With no GPU | Seconds |"
        )
        print("|---|---|--:|--:|--:|--:|--:|--:|--:|")
        for name in names:
            print(row(root, name, *reports[name]), flush=True)


if __name__ == "__main__":
    main()
