"""Fails where a page shows C++ or CMake that is not part of a file which the tests build.

usage: snippets.py
"""

import re
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILT = ["examples/**/*.cu", "examples/**/*.cuh", "tests/install/project/CMakeLists.txt"]


def lines_of(text: str) -> list[str]:
    return [line.strip() for line in text.splitlines() if line.strip()]


def holds_in_order(source: list[str], snippet: list[str]) -> bool:
    rest = iter(source)
    return all(line in rest for line in snippet)


def main() -> None:
    sources = [lines_of(file.read_text(encoding="utf-8")) for pattern in BUILT for file in ROOT.glob(pattern)]
    pages = [ROOT / "README.md", *ROOT.glob("docs/*.md"), *ROOT.glob("examples/**/*.md")]
    snippets = [
        (page, block)
        for page in pages
        for block in re.findall(
            r"^```(?:cpp|cmake)\n(.*?)^```", page.read_text(encoding="utf-8"), re.MULTILINE | re.DOTALL
        )
    ]
    strays = [
        f"{page.relative_to(ROOT)} shows code that no test builds:\n{block}"
        for page, block in snippets
        if not any(holds_in_order(source, lines_of(block)) for source in sources)
    ]
    if strays or not snippets:
        sys.exit("\n".join(strays) or "no page shows code")
    print(f"{len(snippets)} snippets are built")


if __name__ == "__main__":
    main()
