"""The options for regions and for seats, which ``polls`` and ``backtest`` share."""

import argparse
from typing import Any

from groundswell.cli.common import given
from groundswell.errors import InputError
from groundswell.reproduction import Script

_PLAIN = ("rule", "first_divisor", "threshold", "national_threshold", "exempt", "others")


def add_region_options(parser: argparse.ArgumentParser) -> None:
    """Offer the options of a fit with regions."""
    group = parser.add_argument_group("regions")
    group.add_argument("--region", metavar="COLUMN", help="where each poll and result is from")
    group.add_argument("--national", metavar="NAME", help="that column's name for the whole nation")
    group.add_argument("--votes", metavar="COLUMN", help="of the results: each region's total")
    group.add_argument(
        "--similar", nargs="+", metavar="COLUMN", help="of the results: what makes regions alike"
    )
    group.add_argument(
        "--stands",
        action="append",
        nargs="+",
        metavar=("SERIES", "REGION"),
        help="where a party stands, if not where it last did",
    )
    group.add_argument(
        "--regional-error",
        type=float,
        metavar="POINTS",
        help="sd of the polls' further error in each region (default: from earlier elections)",
    )


def region_inputs(arguments: argparse.Namespace) -> dict[str, Any]:
    """The keywords for regions that were given."""
    stands = {"stands": _lists(arguments.stands)} if arguments.stands else {}
    return given(arguments, "region", "national", "votes", "similar", "regional_error") | stands


def add_seat_options(parser: argparse.ArgumentParser) -> None:
    """Offer the options that describe an electoral system."""
    group = parser.add_argument_group("seats")
    group.add_argument(
        "--seats",
        nargs="+",
        metavar="N",
        help="the size of the house; by region, a column of the results, REGION=N..., or one-each",
    )
    group.add_argument("--rule", help="dhondt, sainte-lague, hare or winner-takes-all")
    group.add_argument("--first-divisor", type=float, metavar="X", help="such as Sweden's 1.2")
    for flag, text in (
        ("", "of all votes, or of a region's"),
        ("national-", "for seats by region"),
    ):
        group.add_argument(f"--{flag}threshold", type=float, metavar="PERCENT", help=text)
    group.add_argument(
        "--thresholds", nargs="+", metavar="NAME=PERCENT", help="a party's or an alliance's own"
    )
    group.add_argument("--exempt", nargs="+", metavar="SERIES", help="parties with no threshold")
    group.add_argument("--others", nargs="+", metavar="SERIES", help="lumps that win no seats")
    group.add_argument("--fixed", nargs="+", metavar="NAME=N", help="seats settled beforehand")
    for flag, text in (("alliance", "that share a list"), ("coalition", "to follow together")):
        group.add_argument(
            f"--{flag}",
            action="append",
            nargs="+",
            metavar=("NAME", "SERIES"),
            help=f"parties {text}, such as: --{flag} Left S V MP",
        )
    group.add_argument(
        "--given", nargs="+", metavar="REGION=SERIES", help="suppose that these regions are won"
    )


def seat_request(arguments: argparse.Namespace) -> dict[str, Any]:
    """The keywords of ``seats``, or none if seats were not asked for."""
    request = given(arguments, *_PLAIN)
    for name, kind in (("thresholds", float), ("fixed", _count), ("given", str)):
        if entries := getattr(arguments, name):
            request[name] = _pairs(entries, name, kind)
    for name in ("alliance", "coalition"):
        if entries := getattr(arguments, name):
            request[f"{name}s"] = _lists(entries)
    if "given" in request and (arguments.command == "backtest" or not arguments.region):
        raise InputError("--given is for one fit with --region. Leave it out.")
    if not arguments.seats:
        if request:
            raise InputError(
                "Those options are for seats. Give the size of the house with --seats."
            )
        return {}
    if not arguments.rule:
        raise InputError("--seats needs --rule: dhondt, sainte-lague, hare or winner-takes-all.")
    from groundswell.options import checked
    from groundswell.polls.seats.rules import Rules

    # A slip in these should not wait for the fit.
    checked(Rules, {k: v for k, v in request.items() if k not in ("given", "coalitions")})
    first, *more = arguments.seats
    seats = _pairs(arguments.seats, "seats", _count) if more or "=" in first else _count(first)
    return {"seats": seats, **request}


def with_seats(result: Any, request: dict[str, Any], script: Script) -> Any:
    """A fit or a backtest, or its seats if they were asked for."""
    return script.call("seats", result.seats, **request) if request else result


def _count(text: str) -> int | str:
    return int(text) if text.isdecimal() else text


def _lists(entries: list[list[str]]) -> dict[str, list[str]]:
    for name, *_ in (entry for entry in entries if len(entry) < 2):
        raise InputError(f"{name} has nothing after it. Give a name, and then its members.")
    return {name: members for name, *members in entries}


def _pairs(entries: list[str], flag: str, kind: Any) -> dict[str, Any]:
    pairs = {}
    for entry in entries:
        name, _, value = entry.rpartition("=")
        try:
            pairs[name] = kind(value)
        except ValueError:
            name = ""
        if not name or not value:
            raise InputError(f"--{flag} takes pairs such as NAME=5, not {entry!r}.")
    return pairs
