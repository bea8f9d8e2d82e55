"""Fit both models to built-in real data.

examples:
  groundswell demo
  groundswell demo --out demo
"""

import argparse
import json
import sys
from pathlib import Path
from typing import Any

from groundswell.store.folder import check_folder
from groundswell.store.names import FILES_BY_COMMAND


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--out", metavar="DIR", help="write results to DIR/cohorts and DIR/polls")
    parser.add_argument("--json", action="store_true", help="print JSON instead of summaries")


def run(arguments: argparse.Namespace) -> None:
    """Abortion in the GSS, and Australia's polls on the eve of the 2007 election."""
    from groundswell.cohorts.api import fit_cohorts
    from groundswell.demo import demo_polls, demo_results, demo_survey
    from groundswell.polls.api import fit_polls
    from groundswell.present.report.folder import write_results

    folders = {name: Path(arguments.out or "", name).expanduser() for name in ("cohorts", "polls")}
    for name, folder in folders.items() if arguments.out else ():
        check_folder(folder, FILES_BY_COMMAND[name])
    parties, results = ["ALP", "Coalition", "Greens"], demo_results()
    fits: dict[str, Any] = {
        "cohorts": fit_cohorts(demo_survey(), "abany", trials="abany_asked"),
        "polls": fit_polls(demo_polls(), parties, results=results[:1], until=results["date"].max()),
    }
    if arguments.out:
        for name, fit in fits.items():
            write_results(fit, folders[name], command=arguments.command_line)
    if arguments.json:
        print(
            json.dumps({name: fit.to_dict() for name, fit in fits.items()}, indent=1, default=str)
        )
    else:
        print(*fits.values(), sep="\n\n" + "-" * 100 + "\n\n")
    if arguments.out:
        pages = " and ".join(str(folder / "report.html") for folder in folders.values())
        print(f"Open {pages}", file=sys.stderr)
    else:
        print("Add --out demo for the figures and reports.", file=sys.stderr)
