"""What may be shown of a survey's cells outside the analyst's own fit."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import pandas as pd

FEWEST_SHOWN = 5
# Columns that give the respondents' answers, or give them back when set beside an estimate.
_ANSWERS = r"^(observed.*|successes|residual|z|rank|shrinkage)$"


def publishable(table: pd.DataFrame) -> pd.DataFrame:
    """The table with its answers blanked in each row that has too few ``respondents``."""
    if "respondents" not in table or table["respondents"].dtype.kind not in "iuf":
        return table
    answers = table.select_dtypes("float").filter(regex=_ANSWERS)
    return table.assign(**answers.mask(table["respondents"] < FEWEST_SHOWN, axis=0))
