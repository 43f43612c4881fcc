"""Runs `warpfit check` on each program in a folder, and tabulates what ran, what passed and what was found.

A program is a .cu file in the folder, or a subfolder with all its sources. It runs in its own directory. A file
NAME.args beside it may hold more words for warpfit, such as `-rdc=true -- 1000`. If it starts with
source files, or names a --cmake-target, only those are built. Options that this script does not know, such as -I, go to warpfit for
every program.
"""

import argparse
import json
import re
import shlex
import subprocess
import time
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

WARPFIT = Path(__file__).resolve().parents[2] / "build/bin/warpfit"
SOURCES = {".cu", ".cpp", ".cc", ".c"}
FAILS = re.compile(r"\b(FAIL(ED|URE)?|[Tt]est failed|Mismatch)\b")
PASSES = re.compile(r"\b(pass(ed)?|success(ful(ly)?)?|ok|results match)\b", re.IGNORECASE)


@dataclass
class Result:
    name: str
    outcome: str
    verification: str
    findings: Counter[str]
    seconds: float
    cause: str


def sources_of(program: Path) -> list[Path]:
    files = sorted(program.rglob("*")) if program.is_dir() else [program]
    return [file for file in files if file.suffix in SOURCES]


def programs_in(folder: Path) -> list[Path]:
    return [
        entry
        for entry in sorted(folder.iterdir())
        if entry.suffix == ".cu" or (entry.is_dir() and sources_of(entry))
    ]


def verification_of(exit_code: int, output: str) -> str:
    """Programs have no common way to say that their results are right, so this goes by the usual words."""
    if exit_code != 0 or FAILS.search(output):
        return "failed"
    return "passed" if PASSES.search(output) else "silent"


def check(warpfit: Path, program: Path, options: list[str]) -> Result:
    directory = program if program.is_dir() else program.parent
    own = program.with_suffix(".args")
    command = [str(warpfit), "check", "--json", *options]
    words = shlex.split(own.read_text()) if own.exists() else []
    if not words or (Path(words[0]).suffix not in SOURCES and "--cmake-target" not in words):
        command += [str(file.relative_to(directory)) for file in sources_of(program)]
    command += words
    start = time.monotonic()
    done = subprocess.run(
        command, cwd=directory, stdin=subprocess.DEVNULL, capture_output=True, errors="replace", check=False
    )
    seconds = time.monotonic() - start
    report = json.loads(done.stdout) if done.stdout.startswith("{") else {}
    if "launches" not in report:
        lines = done.stderr.splitlines() or [""]
        cause = next((line for line in lines if "error" in line or "undefined" in line), lines[0])
        return Result(program.stem, "not built", "", Counter(), seconds, cause)
    launches = report["launches"]
    findings = report["findings"] + [finding for launch in launches for finding in launch["findings"]]
    causes = report["problems"] + [launch["skipped"] for launch in launches if "skipped" in launch]
    is_cut_short = any("--timeout" in cause or "program was ended" in cause for cause in causes)
    return Result(
        program.stem,
        "cut short" if is_cut_short else "checked in part" if causes else "checked in full",
        "" if is_cut_short else verification_of(report["program"]["exit_code"], done.stderr),
        Counter(f"{finding['id']} ({finding['severity']})" for finding in findings),
        seconds,
        causes[0] if causes else "",
    )


def row(*cells: str) -> str:
    return "| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--timeout", default="60", help="seconds for each program, its build included")
    parser.add_argument("--warpfit", type=Path, default=WARPFIT, help="the command to measure")
    given, options = parser.parse_known_args()
    programs = programs_in(given.folder) if given.folder.is_dir() else []
    if not programs:
        parser.error(f"{given.folder} holds no program")
    print(row("Program", "Outcome", "Its own verification", "Findings", "Seconds", "Cause"))
    print("|---|---|---|---|--:|---|")
    results = []
    for program in programs:
        result = check(given.warpfit.resolve(), program, ["--timeout", given.timeout, *options])
        results.append(result)
        findings = ", ".join(f"{count} {kind}" for kind, count in sorted(result.findings.items()))
        cells = (
            result.name,
            result.outcome,
            result.verification,
            findings,
            f"{result.seconds:.1f}",
            result.cause,
        )
        print(row(*cells), flush=True)
    outcomes = Counter(result.outcome for result in results)
    passed = sum(result.verification == "passed" for result in results)
    print(
        f"\nOf {len(results)} programs, "
        + ", ".join(f"{count} {kind}" for kind, count in outcomes.most_common())
        + "."
    )
    print(
        f"{passed} passed their own verification, and {sum(bool(result.findings) for result in results)} have findings."
    )


if __name__ == "__main__":
    main()
