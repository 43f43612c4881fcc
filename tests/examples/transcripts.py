"""Runs the commands that a page shows, and fails where one no longer prints what the page says.

usage: transcripts.py WARPFIT PAGE.md FOLDER

In a ```console block, a line that starts with `$ warpfit` is a command. It must exit with 0, or as a closing
`# exits with N` says. Each line below it must be a line of its output, in that order. Other lines may come
between them, runs of spaces count as one, and `...` stands for any text. FOLDER is emptied, and the commands
run there.
"""

import re
import shlex
import shutil
import subprocess
import sys
from dataclasses import dataclass, field
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]


@dataclass
class Transcript:
    command: str
    shown: list[str] = field(default_factory=list)

    @property
    def exit_code(self) -> int:
        stated = re.search(r"# exits with (\d+)$", self.command)
        return int(stated[1]) if stated else 0


def transcripts_in(page: str) -> list[Transcript]:
    found: list[Transcript] = []
    for block in re.findall(r"^```console\n(.*?)^```", page, re.MULTILINE | re.DOTALL):
        for line in block.splitlines():
            if line.startswith("$ warpfit "):
                found.append(Transcript(line.removeprefix("$ warpfit ")))
            elif line.strip():
                found[-1].shown.append(line)
    return found


def matches(shown: str, printed: str) -> bool:
    pattern = ".*".join(re.escape(part) for part in " ".join(shown.split()).split("..."))
    return re.fullmatch(pattern, " ".join(printed.split())) is not None


def fault_of(transcript: Transcript, exit_code: int, output: str) -> str | None:
    if exit_code != transcript.exit_code:
        return f"it exits with {exit_code}, and not {transcript.exit_code}"
    if not transcript.shown:
        return "the page shows none of its output"
    printed = iter(output.splitlines())
    for shown in transcript.shown:
        if not any(matches(shown, line) for line in printed):
            return f"it does not print: {shown}"
    return None


def holds(transcript: Transcript, warpfit: Path, folder: Path) -> bool:
    words = shlex.split(transcript.command, comments=True)
    run = subprocess.run(
        [warpfit, *words],
        cwd=folder,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        check=False,
    )
    fault = fault_of(transcript, run.returncode, run.stdout)
    print(f"$ warpfit {transcript.command}")
    if fault:
        print(f"{run.stdout}FAILED: {fault}\n")
    return fault is None


def main() -> None:
    if len(sys.argv) != 4:
        sys.exit(__doc__)
    warpfit, page, folder = (Path(word).resolve() for word in sys.argv[1:])
    transcripts = transcripts_in(page.read_text(encoding="utf-8"))
    if not transcripts:
        sys.exit(f"{page} shows no command")
    # Commands name files as from the root, and some write files, which must not land in the source tree.
    shutil.rmtree(folder, ignore_errors=True)
    for name in ("examples", "include"):
        shutil.copytree(ROOT / name, folder / name)
    failures = sum(not holds(transcript, warpfit, folder) for transcript in transcripts)
    sys.exit(1 if failures else 0)


if __name__ == "__main__":
    main()
