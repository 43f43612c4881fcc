"""Times the kernels of numba_kernels.py under `warpfit check` on one core, and in Numba's own simulator."""

import os
import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).resolve().parent
WARPFIT = HERE.parents[1] / "build/bin/warpfit"
SCRIPT = [sys.executable, str(HERE / "numba_kernels.py")]


def seconds_in(command: list[str], **variables: str) -> dict[str, float]:
    done = subprocess.run(
        command, env={**os.environ, **variables}, stdout=subprocess.PIPE, text=True, check=True
    )
    return {
        words[0]: float(words[1]) for words in map(str.split, done.stdout.splitlines()) if len(words) == 2
    }


def main() -> None:
    checked = seconds_in([str(WARPFIT), "check", "--jobs", "1", "--", *SCRIPT])
    print("| Kernel | Simulator, ms | warpfit, ms | Times as fast |\n|---|--:|--:|--:|")
    for kernel, seconds in seconds_in(SCRIPT, NUMBA_ENABLE_CUDASIM="1").items():
        print(
            f"| {kernel} | {1e3 * seconds:.0f} | {1e3 * checked[kernel]:.1f} | {seconds / checked[kernel]:.0f} |"
        )


if __name__ == "__main__":
    main()
