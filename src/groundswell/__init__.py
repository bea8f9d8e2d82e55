"""How public opinion is really moving: across birth cohorts, and day by day in polls.

Names load on first use, so that ``groundswell --help`` does not wait for NumPy.
"""

from importlib import import_module
from typing import Any

from groundswell.errors import GroundswellError, InferenceError, InputError
from groundswell.version import __version__

_HOMES = {
    "fit_cohorts": "cohorts.api",
    "CohortFit": "cohorts.fit",
    "GroupFits": "cohorts.groups",
    "compare": "cohorts.compare",
    "fit_batch": "batch.api",
    "open_batch": "batch.result",
    "simulate_survey": "cohorts.simulate",
    "demo_polls": "demo",
    "demo_results": "demo",
    "demo_survey": "demo",
    "load": "loading",
    "fit_polls": "polls.api",
    "PollFit": "polls.fit",
    "simulate_polls": "polls.simulate",
    "backtest": "polls.backtest",
    "read_polls": "io.polls",
    "read_results": "io.polls",
    "read_survey": "io.survey",
    "write_report": "report.folder",
    "write_results": "report.folder",
    "write_index": "report.index",
    "small_multiples": "cohorts.plots",
    "save_figure": "figures.saving",
}

__all__ = ["GroundswellError", "InferenceError", "InputError", "__version__", *_HOMES]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'groundswell' has no attribute {name!r}")
    return getattr(import_module(f"groundswell.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return sorted(__all__)
