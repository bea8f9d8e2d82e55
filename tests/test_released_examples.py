"""Every Python example in the manual of release 0.1.0 runs unchanged."""

import re
from pathlib import Path

import matplotlib.pyplot as plt
import pytest

import groundswell as gs

MANUAL = Path(__file__).with_name("manual_0_1_0.md").read_text("utf-8")
PAGES = dict(page.split("\n", 1) for page in MANUAL.split("\n## ")[1:])


@pytest.mark.parametrize("page", PAGES)
def test_the_examples_run(page, tmp_path, monkeypatch):
    plt.switch_backend("agg")
    monkeypatch.chdir(tmp_path)
    names = {}
    for block in re.findall(r"^```python\n(.*?)^```", PAGES[page], re.S | re.M):
        exec(compile(block, page, "exec"), names)
    plt.close("all")
    assert names["gs"] is gs
