"""Run benchmarks, and write their tables into the docs. Run nothing else meanwhile.

    uv run --group peers python tests/benchmarks/run.py [--data FOLDER] [NAME ...]

A table replaces the section of the same heading in its page, or else is added at the end.
"""

import argparse
import importlib
import re
from pathlib import Path

HERE = Path(__file__).parent
DOCS = HERE.parent.parent / "docs"
NAMES = sorted(
    path.stem for path in HERE.glob("*.py") if "\ndef tables(" in path.read_text("utf-8")
)


def write_section(page: Path, section: str) -> None:
    heading = re.escape(section.partition("\n")[0])
    text, section = page.read_text("utf-8") + "\n", section.strip() + "\n\n"
    text, found = re.subn(rf"(?ms)^{heading}\n.*?(?=^## |\Z)", lambda _: section, text)
    page.write_text((text if found else text + section).strip() + "\n", "utf-8")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help=f"any of {', '.join(NAMES)}; all by default")
    parser.add_argument("--data", type=Path, help="the public data that the performance page lists")
    arguments = parser.parse_args()
    for name in arguments.names or NAMES:
        benchmark = importlib.import_module(name)
        for section in benchmark.tables(arguments.data):
            print(section, end="\n\n", flush=True)
            write_section(DOCS / getattr(benchmark, "PAGE", "performance.md"), section)


if __name__ == "__main__":
    main()
