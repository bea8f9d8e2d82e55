"""Sharing out seats in proportion to votes, for many elections at once.

Each function takes (parties, elections) votes and each election's number of seats, and gives
(parties, elections) seats. A tie goes to the party with more votes, and then to the first listed.
"""

import numpy as np

from groundswell.engine.arrays import Floats, Ints

# Claims this close are a tie, so that it is never rounding error that breaks one.
_TIE = 1e-12


def highest_averages(votes: Floats, seats: Ints, first: float, gap: float) -> Ints:
    """A divisor rule, whose divisors are ``first``, 1 + ``gap``, 1 + 2 ``gap`` and so on."""
    # Price a seat so dearly that the house cannot overfill, and then add the last few one by one.
    spare = (votes > 0).sum(axis=0) * (1 - min(first, 1) / gap)
    afforded = votes * (gap * np.maximum(seats - spare, 0) * (1 - 1e-9) / _totals(votes))
    won = np.where(afforded < first, 0, np.maximum((afforded - 1) // gap, 0) + 1).astype(int)
    lacking = seats - won.sum(axis=0)
    while len(short := np.flatnonzero(lacking > 0)):
        own, held = votes[:, short], won[:, short]
        claims = own / np.where(held > 0, 1 + gap * held, first)
        won[_strongest(claims, own, _TIE * claims.max(axis=0)), short] += 1
        lacking[short] -= 1
    return won


def largest_remainder(votes: Floats, seats: Ints) -> Ints:
    """Hare's quota: whole quotas first, and then the largest remainders."""
    quotas = votes * (seats / _totals(votes))
    won = quotas.astype(int)
    remainders, lacking = np.where(votes > 0, quotas - won, -1), seats - won.sum(axis=0)
    while len(short := np.flatnonzero(lacking > 0)):
        winners = _strongest(remainders[:, short], votes[:, short], _TIE * seats[short])
        won[winners, short] += 1
        remainders[winners, short] = -1
        lacking[short] -= 1
    return won


def winner_takes_all(votes: Floats, seats: Ints) -> Ints:
    """Every seat to the party with most votes."""
    return (np.arange(len(votes))[:, None] == votes.argmax(axis=0)) * seats


def _totals(votes: Floats) -> Floats:
    totals = votes.sum(axis=0)
    return np.where(totals > 0, totals, 1)


def _strongest(claims: Floats, votes: Floats, tie: Floats) -> Ints:
    return np.where(claims >= claims.max(axis=0) - tie, votes, -1).argmax(axis=0)
