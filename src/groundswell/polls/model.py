"""One series' model, as terms for the engine.

    poll   = polled level + house effect + other effects + noise
    result = polled level - shared error

Opinion itself is the polled level less the shared error, which only results can tell about.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from types import ModuleType
from typing import Any

import numpy as np
from scipy import sparse

from groundswell.engine import timeseries as ts
from groundswell.engine.arrays import Floats, Ints
from groundswell.engine.gaussian import Gaussian
from groundswell.engine.model import Model, Scale, Term
from groundswell.engine.priors import Gamma, LogNormal, TruncatedNormal
from groundswell.errors import InputError
from groundswell.names import name_key
from groundswell.polls import tails
from groundswell.polls.dates import to_days
from groundswell.polls.layout import EVENT_SD, Layout
from groundswell.polls.options import LEARN
from groundswell.polls.process import process
from groundswell.polls.shared_error import ERRORS, SharedError
from groundswell.polls.shares import Link

STEP = Scale("sigma_step", LogNormal(0.12, 0.7))
CAMPAIGN = Scale("campaign_ratio", LogNormal(2.5, 0.35))
HOUSE = Scale("sigma_house", LogNormal(1.2, 0.5))
DESIGN_EFFECT = Scale("design_effect", LogNormal(0.9, 0.5))
EXCESS = Scale("sigma_excess", LogNormal(0.7, 0.45))
LENGTH = Scale("length_scale", LogNormal(25, 0.4))
AMPLITUDE = Scale("amplitude", LogNormal(0.5, 0.7))
REVERTING_LENGTH = Scale("length_scale", Gamma(20, 1))
REVERTING_AMPLITUDE = Scale("amplitude", TruncatedNormal(1, 5, 0.5, 20))

EFFECT_SD = 2.0
_AFTERMATH_SD, _UNMEASURED_SD, _MEASURED_WITHIN = 1.5, 8.0, 90
RESULT_SD = 0.02
_START_SD, _LEVEL_SD = 5.0, 20.0
_LONE_DRIFT = 0.01
_KNOTS_PER_CROWDED_FIRM = 3
_AFTERSHOCK, _AFTERSHOCK_DAYS, _LARGEST_AFTERSHOCK = 0.5, 10, 16


def aftershock(since: Ints, square: Floats | float) -> Floats:
    """More variance for the steps that end so many days after a jump, as its news sinks in."""
    passed = 1 - np.exp(-np.clip(since / _AFTERSHOCK_DAYS, 0, 3))
    return (
        _AFTERSHOCK * np.minimum(square, _LARGEST_AFTERSHOCK) * np.diff(passed, prepend=passed[0])
    )


def _size(option: float | str, scale: Scale) -> ts.Size:
    return scale if option == LEARN else float(option)


@dataclass(frozen=True, eq=False)
class SeriesModel:
    """The terms for one series.

    ``terms`` have a row for every poll of the layout and then every result, so that any of them
    can be predicted. The `Model` keeps the rows that count: the polls ``used``, then the ``pins``.
    """

    layout: Layout
    name: str
    partner: str | None = None

    @property
    def members(self) -> list[str]:
        """The columns that add up to this series: its own, and any partner's."""
        return [self.name] if self.partner is None else [self.name, self.partner]

    @cached_property
    def link(self) -> Link:
        return Link(self.layout.options.bounded, self.name in self.layout.options.net)

    @cached_property
    def shares(self) -> Floats:
        """Every row's share, in percent."""
        data = self.layout.data
        return np.sum([np.r_[data.polls[n], data.results[n]] for n in self.members], axis=0)

    @cached_property
    def observed(self) -> Floats:
        """Every row's share on the model's scale. A poll's 0 stands for all that rounds to it."""
        edge = np.r_[self.layout.rounding[self.name] / 4, np.zeros(len(self.layout.result_days))]
        inside = self.link.bounded and not self.link.net
        return self.link.from_percent(
            np.clip(self.shares, edge, 100 - edge) if inside else self.shares
        )

    @cached_property
    def polls(self) -> Ints:
        """The polls that give this series."""
        return np.flatnonzero(np.isfinite(self.shares[: len(self.layout.published)]))

    @cached_property
    def fresh(self) -> Floats:
        """For each of those polls, the share of its sample that counts."""
        layout = self.layout
        return layout.fresh(self.polls) if layout.options.fieldwork else np.ones(len(self.polls))

    @cached_property
    def used(self) -> Ints:
        return self.polls[self.fresh > 0]

    @cached_property
    def pins(self) -> Ints:
        count = len(self.layout.published)
        stood = np.isfinite(self.shares[count:]) & (self.layout.result_days >= self.knots[0])
        return count + np.flatnonzero(stood)

    @cached_property
    def rows(self) -> Ints:
        return np.r_[self.used, self.pins]

    @cached_property
    def knots(self) -> Ints:
        first = max(self.layout.first_days[name] for name in self.members)
        return self.layout.knots[self.layout.knots >= first]

    @cached_property
    def offset(self) -> float:
        """The level about which the trend's prior is centred."""
        polls = self.polls[np.argsort(self.layout.span[0][self.polls], kind="stable")]
        first = polls[:5] if self.layout.options.trend == "walk" else polls
        return float(self.observed[first].mean())

    @cached_property
    def terms(self) -> dict[str, Term]:
        options, knots = self.layout.options, self.knots
        reading = self.layout.reading[:, -len(knots) :]
        terms = [self._walk(reading) if options.trend == "walk" else self._process(reading)]
        terms += [self._house(), *self.error.terms()]
        if options.trend == "gp" and self.known_jumps.any():
            sd = np.sqrt(self.known_jumps[self.known_jumps > 0])
            terms.append(Term("jumps", reading, self._steps, spread=lambda values, xp: sd))
        if self.layout.effects[1]:
            indicators = sparse.csr_array(self.layout.effects[0])
            indicators.resize(len(self.shares), indicators.shape[1])
            terms.append(Term("effects", indicators, spread=lambda values, xp: EFFECT_SD))
        return {term.name: term for term in terms if term.size}

    def model(self, extra: Floats | float = 0.0, jumps: Floats | float = 0.0) -> Model:
        """The engine's model, with more variance for each poll used and each step of the walk."""
        noise, scales = self.noise(self.used, self.fresh[self.fresh > 0], len(self.pins))
        fixed = np.r_[extra + np.zeros(len(self.used)), np.full(len(self.pins), RESULT_SD**2)]
        values = self.observed[self.rows] - self.offset
        likelihood = Gaussian(values, lambda values, xp: noise(values, xp) + fixed, scales)
        trend, *others = self._counted_terms
        if np.any(jumps):
            sd = trend.sd
            trend = replace(trend, spread=lambda values, xp: xp.sqrt(sd(values, xp) ** 2 + jumps))
        return Model(likelihood, (trend, *others))

    @cached_property
    def _counted_terms(self) -> tuple[Term, ...]:
        terms = list(self.terms.values())
        if len(self.rows) < len(self.shares):
            terms = [replace(term, loading=term.loading[self.rows]) for term in terms]
        return tuple(map(self._by_pollster, terms) if self._crowded else terms)

    @cached_property
    def _crowded(self) -> bool:
        """Whether so many firms poll at once that ordering unknowns by firm beats by time."""
        house, knots = self.terms.get("house"), len(self.knots)
        if self.layout.options.trend != "walk" or not isinstance(house, ts.TimedTerm):
            return False
        return knots < _KNOTS_PER_CROWDED_FIRM * self.layout.at_once and house.size > 200

    def _by_pollster(self, term: Term) -> Term:
        """Given the trend the firms are independent, so they form a narrow band beside the rest."""
        if term.name == "house":
            return replace(term, times=np.arange(term.size))  # type: ignore[call-arg]
        return Term(term.name, term.loading, term.basis, term.scales, term.spread, term.innovations)

    def sampling_variance(self, shares: Floats, sizes: Floats) -> Floats:
        """What simple random samples of these sizes would have."""
        if self.link.bounded:
            return 2500 / sizes
        share = np.clip(50 + shares / 2 if self.link.net else shares, 1, 99)
        return (1 + self.link.net) ** 2 * share * (100 - share) / sizes

    def noise_of(self, shares: Floats, sizes: Floats, values: Mapping[str, Any]) -> Floats:
        """The variance of polls that the model has not seen, given its scales."""
        if (option := self.layout.options.noise) != LEARN:
            return np.full(len(sizes), float(option) ** 2)
        excess = values.get(EXCESS.name, EXCESS.prior.typical)
        rounding = self._rounding(shares, np.median(self.layout.rounding[self.name]))
        simple = self.sampling_variance(shares, sizes) + excess**2
        return values[DESIGN_EFFECT.name] * simple + rounding

    def _rounding(self, shares: Floats, steps: Any) -> Floats:
        """The variance that rounding adds."""
        edges = np.clip(shares + steps * np.array([[-0.5], [0.5]]), -100 * self.link.net, 100)
        low, high = self.link.from_percent(edges)
        return (high - low) ** 2 / 12

    def noise(self, polls: Ints, fresh: Any = 1.0, pins: int = 0) -> tuple[Any, tuple[Scale, ...]]:
        """The formula for these polls' variances, followed by zeros, and its scales."""
        each = np.r_[np.ones(len(polls)) / fresh, np.zeros(pins)]
        if (option := self.layout.options.noise) != LEARN:
            return lambda values, xp: float(option) ** 2 * each, ()
        shares, sizes = self.shares[polls], self.layout.sample_sizes[polls]
        sampling = each * np.r_[self.sampling_variance(shares, sizes), np.zeros(pins)]
        rounding = self._rounding(shares, self.layout.rounding[self.name][polls])
        rounding = np.r_[rounding, np.zeros(pins)]
        # Where all samples are alike, nothing can tell the design effect from the excess.
        alike = np.ptp(self.layout.sample_sizes[self.used]) == 0
        excess: ts.Size = EXCESS.prior.typical if alike else EXCESS

        def variance(values: Mapping[str, Any], xp: ModuleType) -> Any:
            # As two added terms, either could explain noisy polls, and there would be two modes.
            simple = sampling + ts.value_of(excess, values) ** 2 * each
            return values[DESIGN_EFFECT.name] * simple + rounding

        return variance, ts.learnt(DESIGN_EFFECT, excess)

    def step_variance(self, values: Mapping[str, Any], xp: ModuleType = np) -> Any:
        """The variance of the walk's move to each knot from the one before."""
        usual, busy = self._days_between
        ratio = values[CAMPAIGN.name] if busy.any() else 1.0
        step = ts.value_of(_size(self.layout.options.step, STEP), values)
        return step**2 * (usual + ratio**2 * busy)

    @cached_property
    def known_jumps(self) -> Floats:
        """The variance of the jump to each knot, from an event or the aftermath of an election."""
        layout, sd = self.layout, np.zeros(len(self.knots))
        polled = layout.published[self.polls]
        for day in layout.elections if layout.options.jumps else ():
            # With no poll just before a result, a honeymoon cannot be told from a polling error.
            unmeasured = (
                polled[-1] > day and not ((polled <= day) & (polled > day - _MEASURED_WITHIN)).any()
            )
            sd[self.knots == day + 1] = _UNMEASURED_SD if unmeasured else _AFTERMATH_SD
        sd = np.maximum(sd, [layout.event_sds.get(day, 0) for day in self.knots.tolist()])
        sd[0] = 0
        events = to_days(list(layout.options.events)) if layout.options.trend == "walk" else ()
        return sd**2 + sum(aftershock(self.knots - day, EVENT_SD**2) for day in events)

    @cached_property
    def _steps(self) -> Floats:
        """(knots, known jumps): which knots each jump has moved."""
        return (self.knots[:, None] >= self.knots[self.known_jumps > 0]).astype(float)

    @cached_property
    def _days_between(self) -> tuple[Ints, Ints]:
        """Ordinary and campaign days up to each knot from the one before."""
        running = self.layout.campaign_days[-len(self.knots) :]
        busy = np.diff(running, prepend=running[0])
        return np.diff(self.knots, prepend=self.knots[0]) - busy, busy

    def _walk(self, reading: Any) -> Term:
        ratio = CAMPAIGN if self._days_between[1].any() else 1.0
        return ts.random_walk(
            "trend",
            reading,
            self.knots,
            start_sd=_LEVEL_SD if self.link.bounded else _START_SD,
            variance=lambda values, xp: self.step_variance(values, xp) + self.known_jumps,
            scales=ts.learnt(_size(self.layout.options.step, STEP), ratio),
        )

    def _process(self, reading: Any) -> Term:
        options = self.layout.options
        scales = (REVERTING_LENGTH, REVERTING_AMPLITUDE) if options.revert else (LENGTH, AMPLITUDE)
        length, amplitude = map(_size, (options.length_scale, options.amplitude), scales)
        # The process has a clock that runs faster in a campaign.
        times = np.cumsum(self._days_between[0] + CAMPAIGN.prior.typical * self._days_between[1])
        level_sd = None if options.revert else _LEVEL_SD
        return process(reading, self.knots, times, options.kernel, length, amplitude, level_sd)

    @cached_property
    def level_maps(self) -> dict[str, Any]:
        """For each term of the polled level, the map from its coefficients to the knots."""
        trend = self.terms["trend"]
        path = trend.path if isinstance(trend, ts.WindowedTerm) else trend.basis
        maps = {"trend": sparse.eye_array(trend.size, format="csr") if path is None else path}
        return maps | ({"jumps": self._steps} if "jumps" in self.terms else {})

    def targets(self, days: Ints) -> tuple[Floats, Floats]:
        """Dense maps from all the coefficients to the polled level and the shared error."""
        reading = ts.interpolation(self.knots, days)
        level = {name: reading @ each for name, each in self.level_maps.items()}
        error = dict.fromkeys(ERRORS, ts.interpolation(self.layout.error_knots, days))

        def joined(maps: dict[str, Any]) -> Floats:
            blocks = (maps.get(name, (len(days), term.size)) for name, term in self.terms.items())
            return sparse.hstack([sparse.csr_array(block) for block in blocks]).toarray()

        return joined(level), joined(error)

    @cached_property
    def house_knots(self) -> Ints:
        return self.layout.slow_knots if self.layout.options.drift else self.knots[:1]

    @cached_property
    def house_paths(self) -> tuple[Any, list[Ints]]:
        """The map from coefficients to each pollster at each knot, and each path's knots.

        A pollster has a path of its own while it is active. Those that define the zero instead
        share one path fewer than their number, through contrasts that sum to zero.
        """
        options, knots = self.layout.options, self.house_knots
        codes, names = self.layout.pollsters
        present = np.unique(codes[self.polls])
        chosen = {name_key(name) for name in options.reference}
        zero = np.array([firm for firm in present if name_key(names[firm]) in chosen], int)
        if chosen and not len(zero):
            raise InputError(f"No reference pollster has a poll of {self.name}. Choose others.")
        if options.zero_sum and not chosen and not len(self.pins):
            zero = present
        before, after, _ = ts.locate(knots, self.layout.published[self.polls])
        paths, places = [], [np.empty(0, int)]
        for firm in np.setdiff1d(present, zero):
            own = codes[self.polls] == firm
            active = np.arange(before[own].min(), after[own].max() + 1)
            paths.append(knots[active])
            places.append(firm * len(knots) + active)
        rows = np.concatenate(places)
        shape = (len(names) * len(knots), len(rows))
        mapping = sparse.csr_array((np.ones(len(rows)), (rows, np.arange(len(rows)))), shape=shape)
        if len(zero) > 1:
            contrasts = np.zeros((len(names), len(zero) - 1))
            contrasts[zero] = ts.zero_sum_basis(len(zero))
            shared = sparse.kron(contrasts, sparse.eye_array(len(knots)), format="csr")
            mapping = sparse.hstack([mapping, shared], format="csr")
            paths += [knots] * (len(zero) - 1)
        return mapping, paths

    def house_reading(self, firms: Ints, days: Any) -> Any:
        """Reads each of these pollsters' effects on its day. A number past the last reads zero."""
        mapping, width = self.house_paths[0], len(self.house_knots)
        rows = np.flatnonzero(firms < len(self.layout.pollsters[1]))
        before, after, weight = ts.locate(self.house_knots, days[rows])
        places = (np.tile(rows, 2), np.tile(firms[rows] * width, 2) + np.r_[before, after])
        shape = (len(firms), mapping.shape[0])
        return sparse.csr_array((np.r_[1 - weight, weight], places), shape=shape) @ mapping

    def _house(self) -> Term:
        options, paths = self.layout.options, self.house_paths[1]
        firms = np.full(len(self.shares), len(self.layout.pollsters[1]))
        firms[self.polls] = self.layout.pollsters[0][self.polls]
        loading = self.house_reading(firms, self.layout.published)
        sd = _size(options.house_sd, HOUSE)
        if options.drift and paths:
            return ts.drifting(
                "house", loading, paths, sd=sd, memory=options.drift, clock=self._drift_clock
            )
        return Term(
            "house", loading, None, ts.learnt(sd), lambda values, xp: ts.value_of(sd, values)
        )

    def _drift_clock(self, days: Ints) -> Floats:
        """Time, nearly stopped while a pollster is alone and its drift would look like trend."""
        knots, (codes, names) = self.house_knots, self.layout.pollsters
        seen = np.zeros((len(knots) + 2, len(names)), bool)
        seen[np.searchsorted(knots, self.layout.published[self.used]) + 1, codes[self.used]] = True
        compared = (seen[:-2] | seen[1:-1] | seen[2:]).sum(axis=1) > 1
        gaps = np.diff(knots, prepend=knots[0]) * np.where(compared, 1, _LONE_DRIFT)
        return np.interp(days, knots, np.cumsum(gaps))

    @cached_property
    def last_result(self) -> float:
        """On the model's scale, or NaN if the series has none at the latest election."""
        return float(self.observed[-1]) if len(self.layout.result_days) else math.nan

    @property
    def new(self) -> bool:
        """Whether it did not stand at the latest election."""
        return len(self.layout.result_days) > 0 and math.isnan(self.last_result)

    @cached_property
    def error(self) -> SharedError:
        """The shared error, with its sd before the country's record is heard."""
        option, angle = self.layout.options.shared_error, Link(True, self.link.net)
        usual = angle.from_percent(self.shares[self.polls[-10:]].mean())
        days = self.layout.published[self.used]
        in_year = int((days > days[-1] - 365).sum())
        sd = tails.error_sd(float(usual), in_year, self.new) if option == LEARN else float(option)
        sd *= 1 if self.link.bounded else float(angle.slope(usual))
        return SharedError(self.layout, sd, self.pins - len(self.layout.published))

    def design(self, rows: Ints) -> Floats:
        """The dense map from all the coefficients to these rows."""
        parts = [(term.loading[rows], term.basis) for term in self.terms.values()]
        return np.hstack(
            [part.toarray() if basis is None else part @ basis for part, basis in parts]
        )
