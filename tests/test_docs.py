"""Runs the Python blocks of each page, top to bottom, in an empty folder."""

import re
from pathlib import Path

import pytest
import reference

ROOT = Path(__file__).parent.parent
BLOCK = re.compile(r"^```python\n(.*?)^```", re.MULTILINE | re.DOTALL)
PAGES = {
    page.relative_to(ROOT).as_posix(): page.read_text(encoding="utf-8")
    for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
}


@pytest.mark.parametrize("page", [page for page, text in PAGES.items() if BLOCK.search(text)])
def test_the_code_runs(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text, names = PAGES[page], {"__name__": "__main__"}
    if any(re.search(r"\bviewer\b", code) for code in BLOCK.findall(text)):
        from napari.components import ViewerModel

        # As in napari's console.
        names["viewer"] = ViewerModel()
    for block in BLOCK.finditer(text):
        # Blank lines in front, so that a traceback gives the page's own line numbers.
        code = "\n" * text.count("\n", 0, block.start(1)) + block[1]
        exec(compile(code, ROOT / page, "exec"), names)


def test_the_reference_is_current():
    assert PAGES["docs/reference.md"] == reference.text(), "Run tests/reference.py."


@pytest.mark.parametrize("page", PAGES)
def test_links_within_the_project_lead_somewhere(page):
    targets = re.findall(r"\]\(([^)#:\s]+)[)#]", BLOCK.sub("", PAGES[page]))
    assert [each for each in targets if not ((ROOT / page).parent / each).exists()] == []
