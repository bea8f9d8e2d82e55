"""A survey's respondents, split into groups."""

import zlib
from dataclasses import replace

from groundswell.cohorts.respondents import Respondents, Screened
from groundswell.cohorts.specification import Code
from groundswell.errors import InputError

MOST_GROUPS = 200
FEWEST_IN_GROUP = 20


class Grouping:
    """The groups of one column: their ``labels`` by code, and the rows in none, by reason."""

    def __init__(self, screened: Screened, by: str) -> None:
        self._screened = screened
        self.column = column = screened.columns.coded(by)
        if not 1 <= len(column.codes) <= MOST_GROUPS:
            raise InputError(
                f"Column {column.name!r} has {len(column.codes):,} values, and by takes 1 to "
                f"{MOST_GROUPS}. Choose a column of groups, such as sex or region."
            )
        self.labels = {code: column.label(code) for code in column.codes}
        self.ungrouped = dict(screened.skipped)
        if blank := int((column.index < 0).sum()):
            self.ungrouped[f"no {column.name}"] = blank

    def alone(self, code: Code) -> Respondents:
        """One group, to fit apart. Each has its own seed, so that their draws are independent."""
        respondents = self._screened.select(self.column.index == self.column.codes.index(code))
        if (people := respondents.rows.people.sum()) < FEWEST_IN_GROUP:
            raise InputError(
                f"The group is too small to fit: {people:.0f} usable respondents, where "
                f"{FEWEST_IN_GROUP} are needed. Merge it with another."
            )
        seed = respondents.specification.seed + zlib.crc32(str(code).encode())
        return replace(respondents, specification=replace(respondents.specification, seed=seed))
