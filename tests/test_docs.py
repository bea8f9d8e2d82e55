"""The manual's examples run, and its links and reference are whole."""

import re
import shlex
from pathlib import Path

import matplotlib
import pytest

import groundswell as gs
from groundswell.cli.main import COMMANDS, build_parser

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
every_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.S | re.M)


def anchors(page):
    headings = re.findall(r"^#+ (.+)", page.read_text("utf-8"), re.M)
    return [re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings]


@pytest.mark.parametrize("page", [p for p in PAGES if blocks(p, "python")], ids=lambda p: p.name)
def test_python_examples_run(page, tmp_path, monkeypatch):
    matplotlib.use("agg")
    monkeypatch.chdir(tmp_path)
    names = {}
    for block in blocks(page, "python"):
        exec(compile(block, page.name, "exec"), names)
    assert names["gs"] is gs


@every_page
def test_commands_parse_and_links_lead_somewhere(page):
    for line in "".join(blocks(page, "(?:text|sh)")).replace("\\\n", " ").splitlines():
        if line.startswith("groundswell ") and "[" not in line:
            assert build_parser().parse_args(shlex.split(line, comments=True)[1:]).run
    for file, heading in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)", page.read_text("utf-8")):
        target = page.parent / file if file else page
        assert target.exists()
        assert not heading or heading in anchors(target), f"{file}#{heading}"


def test_the_reference_names_everything_public():
    reference = (ROOT / "docs/reference.md").read_text("utf-8")
    assert [name for name in gs.__all__ if f"`{name}" not in reference] == []
    assert [name for name in COMMANDS if f"groundswell {name}" not in reference] == []
