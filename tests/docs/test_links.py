"""Every relative link in the manual leads to a file, and to a heading if it names one."""

import re
from urllib.parse import unquote

from tests.support.programs import ROOT

PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")])


def prose(page):
    return re.sub(r"^ *```.*?^ *```", "", page.read_text(), flags=re.M | re.S)


def anchors(page):
    """As GitHub makes them: lower case, no punctuation, and a number on each repeat."""
    headings = re.findall(r"^#+ (.+)", prose(page), re.M)
    names = [re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-") for text in headings]
    return {f"{name}-{n}" if n else name for name in names for n in range(names.count(name))}


def links(page):
    text = re.sub(r"`[^`\n]*`", "", prose(page))
    for link in re.findall(r"\]\((?!\w+:)([^)\s]+)\)", text):
        path, _, anchor = unquote(link).partition("#")
        yield link, (page.parent / path).resolve() if path else page, anchor


def broken(page):
    return [
        link
        for link, target, anchor in links(page)
        if not target.exists() or (anchor and anchor not in anchors(target))
    ]


def test_every_link_resolves():
    assert {str(page.relative_to(ROOT)): bad for page in PAGES if (bad := broken(page))} == {}


def test_every_page_is_linked_from_another():
    linked = {target for page in PAGES for _, target, _ in links(page) if target != page}
    assert [page for page in PAGES if page not in linked and page.parent != ROOT] == []


def test_a_missing_file_or_heading_is_noticed(tmp_path):
    page = tmp_path / "page.md"
    page.write_text("# The `fix` step\n[a](#the-fix-step) [b](page.md#gone) [c](gone.md)")
    assert broken(page) == ["page.md#gone", "gone.md"]
