"""From a plan and a survey to the list of fits, and to each fit's cells."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass, replace
from functools import partial
from typing import Any

from groundswell.batch.keys import cache_key
from groundswell.batch.plan import Plan, Request
from groundswell.batch.result import Entry
from groundswell.batch.source import Source
from groundswell.cohorts.api import columns_used
from groundswell.cohorts.cells import Tally
from groundswell.cohorts.grouping import Grouping
from groundswell.cohorts.items import ITEMS
from groundswell.cohorts.modes import tally_with_modes
from groundswell.cohorts.respondents import Screened
from groundswell.cohorts.specification import specify
from groundswell.errors import InputError, listing
from groundswell.names import name_key


@dataclass(frozen=True)
class Job:
    """A fit that is asked for, with the error that rules it out if there is one."""

    entry: Entry
    request: Request
    error: InputError | None = None


class Jobs:
    """Reads the survey, lists its fits, and tallies them one at a time."""

    def __init__(self, source: Source, plan: Plan) -> None:
        self._source = source
        self._latest: tuple[Request, Screened] | None = None
        requests = [plan.request(name) for name in plan.items or ITEMS]
        self._load(requests)
        if not plan.items:
            present = {name_key(name) for name in source.names}
            requests = [request for request in requests if request.item in present]
            if not requests:
                raise InputError(
                    f"The survey has none of the known items ({listing(ITEMS, 3)}). Name the "
                    f"items to fit, from its columns: {listing(source.names)}."
                )
        self._requests = requests

    def _load(self, requests: list[Request]) -> None:
        used, errors = [], []
        for request in requests:
            try:
                needed, optional = columns_used(specify(request.item, **request.options))
                used.append([*needed, *optional, *request.by])
            except InputError as error:
                errors.append(error)
        if not used:
            raise errors[0]
        shared = set(used[0]).intersection(*used)
        self._source.load(list(dict.fromkeys(name for each in used for name in each)), [*shared])

    def _screened(self, request: Request) -> Screened:
        if self._latest is None or self._latest[0] is not request:
            specification = specify(request.item, **request.options)
            needed, optional = columns_used(specification)
            frame = self._source.frame(needed, optional + request.by)
            self._latest = request, Screened(frame, specification)
        return self._latest[1]

    def listed(self, level: float | None) -> Iterator[Job]:
        """Every fit: for each item, everyone and then each group."""
        for request in self._requests:
            try:
                specification = specify(request.item, **request.options)
                if request.by:
                    self._screened(request)
                needed, optional = columns_used(specification)
                key = partial(cache_key, asdict(specification), level)
                data = self._source.fingerprint(needed + optional)
            except InputError as error:
                yield Job(Entry(request.name), request, error)
                continue
            yield Job(Entry(request.name, key=key(data)), request)
            for by in request.by:
                try:
                    for entry in self._groups(request, by):
                        grouping = self._source.fingerprint([by])
                        yield Job(replace(entry, key=key(data, grouping, by, entry.group)), request)
                except InputError as error:
                    yield Job(Entry(request.name, by), request, error)

    def _groups(self, request: Request, by: str) -> list[Entry]:
        screened = self._screened(request)
        if by not in screened.columns:
            self._source.frame([by], [])
        groups = Grouping(screened, by)
        labelled: Any = groups.labels.items()
        return [Entry(request.name, by, code, label, groups.ungrouped) for code, label in labelled]

    def tally(self, job: Job) -> Tally:
        """A fit's cells, just as `fit_cohorts` makes them."""
        screened, entry = self._screened(job.request), job.entry
        if entry.by is None or entry.group is None:
            return tally_with_modes(screened, screened.select())
        return tally_with_modes(screened, Grouping(screened, entry.by).alone(entry.group))
