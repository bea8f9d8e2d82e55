"""The options that settle what an input file leaves ambiguous, shared by every command."""

import argparse
import re
from typing import Any

from groundswell.cli.common import given
from groundswell.errors import InputError


def _add_file_options(parser: argparse.ArgumentParser) -> "argparse._ArgumentGroup":
    """Add the options that both kinds of file take, once however often it is called."""
    for group in parser._action_groups:
        if group.title == "reading the file":
            return group
    group = parser.add_argument_group("reading the file")
    group.add_argument("--encoding", help="text encoding, such as cp1252 (default: UTF-8)")
    group.add_argument(
        "--sheet",
        "--table",
        metavar="NAME",
        help="the sheet, table of a page or file in a zip: a name, or a number from 1",
    )
    return group


def add_survey_options(parser: argparse.ArgumentParser) -> None:
    """Offer the options of `read_survey`."""
    group = _add_file_options(parser)
    group.add_argument(
        "--decimal", choices=[".", ","], metavar="MARK", help="the decimal mark, '.' or ','"
    )
    group.add_argument(
        "--missing",
        nargs="+",
        action="extend",
        metavar="CODE",
        help="more codes or labels that mean no answer: '8 9', or 'cappun=8,9' for one column",
    )


def add_poll_options(parser: argparse.ArgumentParser) -> None:
    """Offer the options of `read_polls`."""
    group = _add_file_options(parser)
    switch: dict[str, Any] = {"dest": "day_first", "action": "store_const"}
    group.add_argument("--day-first", **switch, const=True, help="read 03/04/2024 as 3 April")
    group.add_argument("--month-first", **switch, const=False, help="read 03/04/2024 as 4 March")
    group.add_argument(
        "--poll-year",
        type=int,
        metavar="YEAR",
        help="the year of the latest poll, if dates have none",
    )
    group.add_argument(
        "--unit",
        choices=["percent", "fraction", "seats"],
        help="whether 0.4 means 0.4%% or 40%%, or the figures are seats",
    )
    group.add_argument(
        "--column",
        action="append",
        dest="column_roles",
        metavar="ROLE=NAME",
        help="name a column that is not recognised; ROLE is pollster, start, end, date, "
        "sample_size, or for a long table series and share",
    )
    group.add_argument(
        "--where",
        action="append",
        dest="row_filters",
        metavar="COLUMN=VALUE",
        help="read only the rows with this value, such as state=Ohio",
    )
    group.add_argument(
        "--skip-bad-rows",
        action="store_const",
        const=True,
        help="count and leave out rows that cannot be read, instead of stopping",
    )


def survey_options(arguments: argparse.Namespace) -> dict[str, Any]:
    """The keywords for `read_survey`. Codes given without a column are under the key ``"*"``."""
    options = given(arguments, "encoding", "sheet", "decimal")
    for entry in arguments.missing or ():
        column, _, codes = entry.rpartition("=")
        declared = options.setdefault("missing", {}).setdefault(column or "*", [])
        # A comma before a space and a word is part of a label.
        listed = column or not codes.strip("-0123456789, ")
        declared.extend(re.split(r",(?! [^-\d])", codes) if listed else [codes])
    return options


def _pairs(option: str, example: str, entries: list[str]) -> list[tuple[str, str]]:
    for entry in entries:
        if "=" not in entry:
            raise InputError(f"{option} takes a pair such as {example}, not {entry!r}.")
    return [(key.strip(), value) for key, _, value in (entry.partition("=") for entry in entries)]


def where_option(entries: list[str]) -> dict[str, list[str]]:
    """The ``where`` keyword. A column that is given twice may hold either value."""
    where: dict[str, list[str]] = {}
    for column, value in _pairs("--where", "state=Ohio", entries):
        where.setdefault(column, []).append(value)
    return where


def poll_options(arguments: argparse.Namespace) -> dict[str, Any]:
    """The keywords for `read_polls`, which `read_results` takes too."""
    options = given(arguments, "encoding", "sheet", "day_first", "unit", "skip_bad_rows")
    if arguments.poll_year is not None:
        options["year"] = arguments.poll_year
    if arguments.column_roles:
        options["columns"] = dict(_pairs("--column", "pollster=Firm", arguments.column_roles))
    if arguments.row_filters:
        options["where"] = where_option(arguments.row_filters)
    return options
