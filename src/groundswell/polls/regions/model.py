"""One series' regional model, as terms for the engine.

    regional poll = last result there + swing + change of lean + regional error + house + noise
    national poll = last results, added up by votes, + swing + house + noise

The swing is that of the average pollster. No poll can tell it from the error that all of them
share, so that error is taken off afterwards.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
from scipy import sparse

from groundswell.engine import timeseries as ts
from groundswell.engine.arrays import Floats, Ints
from groundswell.engine.gaussian import Gaussian
from groundswell.engine.mode import Mode
from groundswell.engine.model import Model, Scale, Term
from groundswell.engine.priors import LogNormal
from groundswell.polls.model import CAMPAIGN, DESIGN_EFFECT, EFFECT_SD, EXCESS, HOUSE, STEP
from groundswell.polls.options import LEARN
from groundswell.polls.regions.country import ANGLE, Country
from groundswell.polls.regions.frame import Frame, indicators
from groundswell.polls.regions.record import SIMILAR_SHARE
from groundswell.polls.regions.solver import Noise, RegionalSampler, RegionalSolver
from groundswell.readers.poll_table import NO_POLLSTER

# The sds of a pollster's further lean in one region, of the error that one of its surveys has in
# all its regions, and of national polls against regional ones.
LOCAL_HOUSE_SD, WAVE_SD, GAP_SD = 1.0, 0.5, 1.0
# A party with no earlier result in a region may start this many times further from its guess.
NEWCOMER = 2.5
# Most campaigns leave the leans alone, but in a few a party surges in one region.
LEAN_CAMPAIGN = Scale("lean_campaign_ratio", LogNormal(2.0, 0.7))
# A national swing is never quite even: regions differ by about this share of it.
_UNEVEN_SWING = 0.25

_SWING_SD, _SHIFT_SPREAD, _ERROR_SPREAD = 20.0, 0.45, 0.35
_LATEST_POLLS = 10


@dataclass(frozen=True, eq=False)
class RegionalModel:
    """The model of series ``k``, in the regions where it stands.

    A region's unknowns are the steps of its lean, and then its error. ``bend`` is what the spread
    of those steps adds to the national share, ``extra`` is variance for wild polls, and ``mode``
    is that of the scales, if it is known.
    """

    frame: Frame
    k: int
    bend: float = 0.0
    extra: Floats | float = 0.0
    mode: Mode | None = None

    @property
    def country(self) -> Country:
        return self.frame.country

    @cached_property
    def regions(self) -> Ints:
        return np.flatnonzero(self.country.standing[self.k])

    @cached_property
    def shares(self) -> Floats:
        return np.asarray(self.country.data.polls[self.country.options.series[self.k]], float)

    @cached_property
    def polls(self) -> Ints:
        """The polls that give this series, where it stands."""
        stands = np.r_[self.country.standing[self.k], True][self.frame.places]
        return np.flatnonzero(np.isfinite(self.shares) & stands)

    @cached_property
    def fresh(self) -> Floats:
        """For each of those polls, the share of its sample that counts."""
        if not self.country.options.fieldwork or self.frame.layout.pollsters[1] == [NO_POLLSTER]:
            return np.ones(len(self.polls))
        return self.frame.panels.fresh(self.polls)

    @cached_property
    def used(self) -> Ints:
        return self.polls[self.fresh > 0]

    @cached_property
    def places(self) -> Ints:
        """Each used poll's position among ``regions``. The nation comes after them."""
        return np.searchsorted(self.regions, self.frame.places[self.used])

    @cached_property
    def national(self) -> Any:
        return self.places == len(self.regions)

    @cached_property
    def angles(self) -> Floats:
        """The used polls on the model's scale. A 0 stands for all that rounds to it."""
        return ANGLE.from_percent(self.shares[self.used].clip(0.2, 99.8))

    @cached_property
    def start(self) -> Floats:
        """Each region's last result. Where there is none, its polls, or the party's average."""
        last = self.country.past[self.k, -1]
        if np.isnan(last).all():
            local = len(self.regions) < len(last) and not self.national.all()
            return np.full(len(self.regions), np.median(self.angles[~(self.national & local)]))
        start = last[self.regions]
        for place in np.flatnonzero(np.isnan(start)):
            polled = self.angles[self.places == place]
            start[place] = np.median(polled) if len(polled) else self.country.average(last)
        return start

    @cached_property
    def carried(self) -> tuple[float, Floats]:
        """The national and regional errors to expect, from the last election's."""
        national, regional = self.frame.record.carried(self.frame.span[2])
        regional = regional[self.k, self.regions]
        common = np.average(regional, weights=self.country.sizes[self.regions])
        return float(national[self.k]), regional - common

    def nation(self, angles: Floats) -> Floats:
        """The national angle, from (regions, ...) angles."""
        return ANGLE.from_percent(self.country.sizes[self.regions] @ ANGLE.to_percent(angles))

    @cached_property
    def tangent(self) -> tuple[float, float, float]:
        """The swing that the latest national polls show, the nation's angle there, and its slope.

        The slope is about 1, but less for a party that stands in few regions.
        """
        swings = np.arange(-100.0, 101)
        curve = self.nation(self.start[:, None] + swings)
        slopes, latest = np.gradient(curve), self.angles[self.national][-_LATEST_POLLS:]
        gaps = np.abs(curve - np.median(latest)) if len(latest) else np.abs(swings)
        at = np.argmin(np.where(slopes > slopes.max() / 3, gaps, np.inf))
        return swings[at], curve[at], slopes[at]

    @cached_property
    def weights(self) -> Floats:
        """How much a change of lean in each region moves the nation."""
        weights = self.country.sizes[self.regions] * ANGLE.slope(self.start + self.tangent[0])
        return weights / weights.sum()

    @cached_property
    def gains(self) -> Floats:
        """How far each used poll's angle moves with the swing."""
        return np.where(self.national, self.tangent[2], 1)

    @cached_property
    def values(self) -> Floats:
        """The swing that each used poll shows."""
        swing, angle, slope = self.tangent
        expected = np.r_[self.start + self.carried[1], angle + self.bend - slope * swing]
        return (self.angles - expected[self.places]) / self.gains

    @cached_property
    def noise(self) -> Noise:
        """All of it is multiplied by the design effect."""
        sampling = 2500 / self.frame.layout.sample_sizes[self.used] / self.gains**2
        variance = (sampling + EXCESS.prior.typical**2) / self.fresh[self.fresh > 0] + self.extra
        _, firsts, panels = np.unique(
            self.frame.panels.pollsters[0][self.used], return_index=True, return_inverse=True
        )
        minor = self.frame.minor[self.firms[firsts]]
        return Noise(variance, panels, LOCAL_HOUSE_SD**2 + minor * self.minor_house_sd**2)

    @cached_property
    def firms(self) -> Ints:
        return self.frame.layout.pollsters[0][self.used]

    @property
    def minor_house_sd(self) -> float:
        option = self.country.options.house_sd
        return HOUSE.prior.typical if option == LEARN else float(option)

    @cached_property
    def alike(self) -> Floats:
        """(regions, patterns), each of which leaves the nation where it is."""
        patterns = self.country.patterns[self.regions]
        return patterns - self.weights @ patterns

    @cached_property
    def looseness(self) -> Floats:
        """(regions, unknowns): a multiple of each one's sd: 1, but for a newcomer's start."""
        looseness = np.ones((len(self.regions), len(self.frame.lean_days) + 1))
        new = np.isnan(self.country.past[self.k, -1, self.regions])
        looseness[new, 0] = NEWCOMER / np.sqrt(min(self.frame.terms_passed[0][0], 1))
        return looseness

    @cached_property
    def lean_reading(self) -> Floats:
        """(polls used, unknowns): how much of each of its region's unknowns a poll reads."""
        return np.c_[
            self.frame.steps_read(self.frame.lean_days, self.used), np.ones(len(self.used))
        ]

    @cached_property
    def terms(self) -> tuple[Term, ...]:
        frame, options, rows = self.frame, self.country.options, np.arange(len(self.used))
        house = HOUSE if options.house_sd == LEARN else float(options.house_sd)
        reading = self.lean_reading
        local, width = rows[~self.national], reading.shape[1]
        alike = np.vstack([self.alike, 0 * self.alike[0]])[self.places]
        columns = (self.places[local, None] * width + np.arange(width)).ravel()
        own = sparse.csr_array(
            (reading[local].ravel(), (local.repeat(width), columns)),
            shape=(len(rows), self.looseness.size),
        )
        # A wholly new party's pattern over the regions is as unknown as its start in each.
        similar = np.tile(self.looseness.min(axis=0), (alike.shape[1], 1))
        return (
            self._swing(),
            Term(
                "house",
                indicators(self.firms, len(frame.minor))[:, np.flatnonzero(~frame.minor)],
                scales=ts.learnt(house),
                spread=lambda values, xp: ts.value_of(house, values),
            ),
            Term(
                "effects",
                frame.layout.effects[0][self.used],
                spread=lambda values, xp: EFFECT_SD,
            ),
            Term("wave", frame.waves[self.used], spread=lambda values, xp: WAVE_SD),
            Term("gap", self.national[:, None] - 0.5, spread=lambda values, xp: self._gap_sd),
            self._leans(
                "similar",
                (alike[:, :, None] * reading[:, None]).reshape(len(rows), -1),
                similar,
                SIMILAR_SHARE,
            ),
            self._leans("own", own, self.looseness, 1 - SIMILAR_SHARE),
        )

    def _swing(self) -> Term:
        option, (usual, busy) = self.country.options.step, self.frame.days_between(self.frame.days)
        step = STEP if option == LEARN else float(option)
        ratio = CAMPAIGN if busy.any() else 1.0
        start = _SWING_SD**2 * (usual + busy == 0)

        def spread(values: Mapping[str, Any], xp: Any) -> Any:
            days = usual + ts.value_of(ratio, values) ** 2 * busy
            return xp.sqrt(start + ts.value_of(step, values) ** 2 * days)

        loading = self.frame.steps_read(self.frame.days, self.used)
        return Term("swing", loading, scales=ts.learnt(step, ratio), spread=spread)

    @property
    def _gap_sd(self) -> float:
        return GAP_SD if self.frame.record.national_error[self.k] else 1e-3

    def _leans(self, name: str, loading: Any, looseness: Floats, share: float) -> Term:
        """Walks of the leans, each followed by its ``share`` of the regional error's variance."""
        record = self.frame.record
        moved = np.median(self.values[-_LATEST_POLLS:])
        typical = float(np.hypot(record.shift[self.k], _UNEVEN_SWING * moved) * share**0.5)
        shift = Scale(f"sigma_{name}", LogNormal(typical, _SHIFT_SPREAD))
        size = max(float(record.regional_error[self.k]), 1e-3)
        error = Scale("sigma_regional_error", LogNormal(size, _ERROR_SPREAD))
        usual, busy = ((looseness**2 * np.r_[each, 0]).ravel() for each in self.frame.terms_passed)
        ratio, errors = LEAN_CAMPAIGN if busy.any() else 1.0, (usual + busy == 0) * share

        def spread(values: Mapping[str, Any], xp: Any) -> Any:
            terms = usual + ts.value_of(ratio, values) ** 2 * busy
            return xp.sqrt(values[shift.name] ** 2 * terms + values[error.name] ** 2 * errors)

        return Term(name, loading, scales=ts.learnt(shift, ratio, error), spread=spread)

    @cached_property
    def solver(self) -> RegionalSolver:
        *shared, local = (sparse.csr_array(term.loading) for term in self.terms)
        shared_columns = sparse.hstack(shared, format="csr")
        return RegionalSolver(self.values, shared_columns, local, self.noise, self.weights)

    @cached_property
    def model(self) -> Model:
        """The engine's view. Only the solver knows of the leans' zero mean and of shared noise."""
        likelihood = Gaussian(
            self.values,
            lambda values, xp: values[DESIGN_EFFECT.name] * self.noise.variance,
            (DESIGN_EFFECT,),
        )
        return Model(likelihood, self.terms, partial(RegionalSampler, self.solver, self.mode))

    def changes(self, coefficients: Mapping[str, Floats]) -> Floats:
        """(regions, unknowns, draws): each region's steps and error, from terms' (draws, size)."""
        count = len(coefficients["own"])
        similar = coefficients["similar"].T.reshape(self.alike.shape[1], -1)
        together = self.alike.astype(similar.dtype) @ similar
        return (together.reshape(-1, count) + coefficients["own"].T).reshape(
            len(together), -1, count
        )
