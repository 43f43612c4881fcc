"""Replaces this process with the native command."""

import os
import signal
import sys
from pathlib import Path


def main() -> None:
    # Python ignores these, and the user's program would inherit that.
    for ignored in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(ignored, signal.SIG_DFL)
    command = Path(__file__).parent / "bin" / "warpfit"
    os.execv(command, [str(command), *sys.argv[1:]])


if __name__ == "__main__":
    main()
