import signal
import sys
from pathlib import Path

import pandas as pd
import pytest

# A run started in the background inherits an ignored SIGINT, and some tests press Ctrl-C.
signal.signal(signal.SIGINT, signal.default_int_handler)

SHARED = Path(__file__).resolve().parents[2] / "shared"


@pytest.fixture(autouse=True)
def close_figures():
    """A plot method leaves its figure with pyplot, to be shown. None may reach the next test."""
    yield
    if pyplot := sys.modules.get("matplotlib.pyplot"):
        pyplot.close("all")


@pytest.fixture(scope="session")
def shared():
    """The folder of real data and reference answers, which cannot be committed."""
    if not SHARED.is_dir():
        pytest.skip("needs the real data in ../shared")
    return SHARED


@pytest.fixture(scope="session")
def gss(shared):
    return pd.read_csv(shared / "data/gss/gss_1972_2024.csv.gz")
