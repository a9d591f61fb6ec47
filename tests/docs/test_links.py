"""Links in the manual lead somewhere, and so do the code's references to it."""

import re
from pathlib import Path

import pytest

from tests import ROOT

MANUAL = sorted((ROOT / "docs").rglob("*.md"))
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", ROOT / "editors/vscode/README.md", *MANUAL]


def prose(page):
    return re.sub(r"(?ms)^ *```.*?^ *```$", "", page.read_text(encoding="utf-8"))


def anchors(page):
    """As GitHub makes them from headings."""
    headings = re.findall(r"(?m)^#+ (.*)$", prose(page))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links(page):
    """Each relative link's file and anchor."""
    for target in re.findall(r"\]\(([^)]*)\)", re.sub(r"`[^`]*`", "", prose(page))):
        if not target.startswith(("http://", "https://")):
            path, _, anchor = target.partition("#")
            yield (page.parent / path).resolve() if path else page, anchor


def broken_links(page):
    return [
        (path.name, anchor)
        for path, anchor in links(page)
        if not path.exists() or (anchor and anchor not in anchors(path))
    ]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_every_relative_link_and_anchor_resolves(page):
    assert broken_links(page) == []


def test_a_missing_file_and_a_missing_anchor_are_found(write):
    write("other.md", "## The `--grid` option\n```sh\n# a comment\n```\n")
    text = "# Top\n[a](#top) [b](other.md#the---grid-option) [c](other.md#a-comment) ![d](gone.png) `f[i](x)`"
    assert broken_links(write("page.md", text).absolute()) == [("other.md", "a-comment"), ("gone.png", "")]


def test_the_pages_that_code_names_exist():
    files = [path for folder in ("aristotle", "benchmarks", "editors", "mapdb") for path in (ROOT / folder).rglob("*")]
    texts = [path.read_text(encoding="utf-8") for path in files if is_ours(path)]
    named = {name for text in texts for name in re.findall(r"\bdocs/[\w/-]+\.md", text)}
    assert named
    assert [name for name in named if not (ROOT / name).exists()] == []


def is_ours(path: Path):
    return path.suffix in (".py", ".sql", ".md", ".js", ".lua") and "node_modules" not in path.parts
