"""How public opinion is really moving: across birth cohorts, and day by day in polls.

Names load on first use, so that ``groundswell --help`` does not wait for NumPy.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from groundswell.errors import GroundswellError, InferenceError, InputError
from groundswell.version import __version__

if TYPE_CHECKING:
    from groundswell.batch.api import fit_batch as fit_batch
    from groundswell.batch.result import open_batch as open_batch
    from groundswell.cohorts.api import fit_cohorts as fit_cohorts
    from groundswell.cohorts.compare import compare as compare
    from groundswell.cohorts.fit import CohortFit as CohortFit
    from groundswell.cohorts.groups import GroupFits as GroupFits
    from groundswell.cohorts.simulate import simulate_survey as simulate_survey
    from groundswell.demo import demo_polls as demo_polls
    from groundswell.demo import demo_results as demo_results
    from groundswell.demo import demo_survey as demo_survey
    from groundswell.loading import load as load
    from groundswell.polls.api import fit_polls as fit_polls
    from groundswell.polls.backtest import Backtest as Backtest
    from groundswell.polls.backtest import backtest as backtest
    from groundswell.polls.fit import PollFit as PollFit
    from groundswell.polls.simulate import SimulatedPolls as SimulatedPolls
    from groundswell.polls.simulate import simulate_polls as simulate_polls
    from groundswell.present.cohorts import small_multiples as small_multiples
    from groundswell.present.figures.saving import save_figure as save_figure
    from groundswell.present.report.folder import write_report as write_report
    from groundswell.present.report.folder import write_results as write_results
    from groundswell.present.report.index import write_index as write_index
    from groundswell.readers.polls import read_polls as read_polls
    from groundswell.readers.polls import read_results as read_results
    from groundswell.readers.survey import read_survey as read_survey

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
    "SimulatedPolls": "polls.simulate",
    "Backtest": "polls.backtest",
    "backtest": "polls.backtest",
    "read_polls": "readers.polls",
    "read_results": "readers.polls",
    "read_survey": "readers.survey",
    "write_report": "present.report.folder",
    "write_results": "present.report.folder",
    "write_index": "present.report.index",
    "small_multiples": "present.cohorts",
    "save_figure": "present.figures.saving",
}

__all__ = ["GroundswellError", "InferenceError", "InputError", "__version__", *_HOMES]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'groundswell' has no attribute {name!r}")
    return getattr(import_module(f"groundswell.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return sorted(__all__)
