"""One row for each poll, from its versions, its questions and its match-ups."""

import numpy as np
import pandas as pd

from groundswell.readers.poll_subjects import MAJOR_SHARE, Siblings
from groundswell.readers.poll_table import PollTable, group_numbers


def _stand_ins(shares: pd.DataFrame, rivals: bool) -> dict[str, list[str]]:
    """For each candidate who is in only some match-ups, those who take that place in the others.

    ``rivals`` says that some poll asks several match-ups. Otherwise the signs are races of two,
    and candidates who meet the same opponent but never each other.
    """
    has, usual = shares.notna().astype(float), shares.median()
    major = shares.columns[usual >= MAJOR_SHARE]
    if not rivals and ((shares[major] >= MAJOR_SHARE).sum(axis=1) == 2).mean() < 0.8:
        return {}
    together = has.T @ has[major] / has[major].sum()
    if rivals:
        apart = together < 0.5
    else:
        met = together.loc[major] > 0
        apart = ~met & (met @ met) & np.outer(usual[major] >= 30, usual[major] >= 30)
    return {name: apart.index[apart[name]].tolist() for name in major if apart[name].any()}


def one_row_a_poll(table: PollTable, polls: pd.DataFrame, shares: pd.DataFrame) -> list[str]:
    """Of the rows for one sample, keep the first that has the series asked for and likely voters.

    Returns the other series for which this choice would not do.
    """
    siblings, shares = Siblings(table, polls, shares), shares.loc[table.cells.index]
    has, rivals = shares.notna(), bool(siblings.rivals.any())
    contested = {} if has.all(axis=None) else _stand_ins(shares, rivals)
    other = np.zeros(len(has), dtype=bool)
    for name in contested.keys() & table.asked:
        stand_ins = [each for each in contested[name] if each not in table.asked]
        other |= (~has[name] & (shares[stand_ins] >= MAJOR_SHARE).any(axis=1)).to_numpy()
    table.keep(~other, "another match-up")

    polls, lost = siblings.polls, np.zeros(has.shape[1], dtype=bool)
    order = np.lexsort((-polls["rank"], -has[table.asked].sum(axis=1)))
    order = order[~other[order]]
    rows, filled = polls.index[order], has.to_numpy()[order]
    if len(siblings.left):
        ids, question = (table.role(role)[rows].to_numpy() for role in ("poll_id", "question"))
        sample = group_numbers([siblings.group.to_numpy()[order], ids])
        first = np.unique(sample, return_index=True)[1][sample]
        rank, size = polls[["rank", "sample_size"]].fillna(0).to_numpy()[order].T
        line_up = (filled != filled[first]).any(axis=1) & ((size > 0) | rivals)
        asked_again = ((question != question[first]) | line_up) & (size == size[first])
        spare = (rank != rank[first]) | (asked_again & ("pollster" in table.roles))
        spare |= (ids != "") | rows.isin(table.joined)
        # A row with none of the first one's series is another question, not another version.
        spare &= (first != np.arange(len(rows))) & (filled & filled[first]).any(axis=1)
        table.keep(~table.cells.index.isin(rows[spare]), "another version of the same poll")
        lost = pd.DataFrame(filled).groupby(sample).any().sum() > 1.2 * filled[~spare].sum(axis=0)
    unsettled = {*has.columns[np.asarray(lost)], *contested}
    return [name for name in shares if name in unsettled and name not in table.asked]
