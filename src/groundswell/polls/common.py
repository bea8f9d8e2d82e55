"""What a national and a regional fit give alike: the pollsters, the scales and the checks."""

import json
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

import pandas as pd

from groundswell.engine.posterior import Diagnostics
from groundswell.polls import tabulate
from groundswell.polls.data import PollData
from groundswell.polls.options import PollOptions
from groundswell.summaries import LEVEL, records, scale_table


class FittedPolls(ABC):
    """A base of `PollFit` and of `RegionalFit`."""

    data: PollData
    options: PollOptions
    posterior: Any

    @property
    @abstractmethod
    def series(self) -> tuple[str, ...]: ...

    @abstractmethod
    def latest(self, *, level: float = LEVEL) -> pd.DataFrame: ...

    @abstractmethod
    def describe(self) -> str: ...

    @property
    def dropped(self) -> dict[str, int]:
        """How many rows were left out, by reason."""
        return dict(self.data.dropped)

    @property
    def notes(self) -> tuple[str, ...]:
        """What else a reader should know about how the data were treated."""
        return self.data.notes + tabulate.weight_notes(self.posterior.residuals)

    @property
    def diagnostics(self) -> Mapping[str, Diagnostics]:
        """Each series' sampler and checks."""
        return dict(self.posterior.diagnostics)

    def house_effects(self, *, level: float = LEVEL) -> pd.DataFrame:
        """``pollster, series, mean, sd, lower, upper``: each lean, over the firm's polls."""
        labels = pd.DataFrame({"pollster": self.posterior.pollsters})
        return tabulate.by_label(labels, self.series, self.posterior.house, level)

    def effects(self, *, level: float = LEVEL) -> pd.DataFrame:
        """``column, level, baseline, series, mean, sd, lower, upper`` for the other columns."""
        labels = pd.DataFrame(self.posterior.levels, columns=["column", "level", "baseline"])
        return tabulate.by_label(labels, self.series, self.posterior.effects, level)

    def summary(self, *, level: float = LEVEL) -> pd.DataFrame:
        """The learnt scales, indexed by name: ``series, mean, sd, lower, upper, ess``."""
        parts = {
            name: scale_table(self.posterior.scales[name], self.diagnostics[name], level)
            for name in self.options.series
        }
        return pd.concat(parts, names=["series"]).reset_index("series")

    def residuals(self) -> pd.DataFrame:
        """One row for each poll and series.

        ``share`` is the poll's figure, and ``adjusted`` the same without its house and other
        effects. ``expected`` is what all the other polls predict for it, ``residual`` the gap, and
        ``z`` the gap in sds; ``sampling_z`` allows for sampling noise alone. ``weight`` is below 1
        for a wild poll, and 0 for a tracker's release that later ones repeat. ``pull`` is how many
        points the last day's estimate owes to the poll. A regional fit has ``region`` in place of
        ``sampling_z`` and ``pull``.
        """
        return self.posterior.residuals.copy()

    def _findings(self, kind: str, level: float, **more: Any) -> dict[str, Any]:
        found = {
            "kind": kind,
            "level": level,
            "latest": records(self.latest(level=level)),
            "house_effects": records(self.house_effects(level=level)),
            "effects": records(self.effects(level=level)),
            "scales": records(self.summary(level=level).reset_index()),
            "polls": len(self.data.polls),
            "results": len(self.data.results),
            "dropped": self.dropped,
            "notes": self.notes,
            "diagnostics": {name: asdict(each) for name, each in self.diagnostics.items()},
            **more,
        }
        return dict(json.loads(json.dumps(found, default=float), parse_constant=lambda _: None))

    def _repr_html_(self) -> str:
        from groundswell.present.report.folder import notebook_card

        return notebook_card(self)

    def __repr__(self) -> str:
        return self.describe()
