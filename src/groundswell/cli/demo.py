"""Fit both models to built-in real data.

examples:
  groundswell demo
  groundswell demo --out demo
"""

import argparse
import json
import sys
from pathlib import Path

from groundswell.reproduction import Script
from groundswell.store.folder import check_folder
from groundswell.store.names import FILES_BY_COMMAND

_WORDS = {
    "cohorts": {
        "description": "People were asked whether a woman should be able to get a legal abortion "
        "for any reason.",
        "source": "The General Social Survey (NORC), of adults in the United States",
    },
    "polls": {
        "title": "Australia on the eve of the 2007 election",
        "description": "First preferences for the House of Representatives.",
    },
}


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
    scripts = {name: Script() for name in folders}
    call = scripts["cohorts"].call
    fits = {
        "cohorts": call(
            "fit", fit_cohorts, call("survey", demo_survey), "abany", trials="abany_asked"
        )
    }
    call = scripts["polls"].call
    polls, results = call("polls", demo_polls), call("results", demo_results)
    known, parties = call("known", results.head, 1), ["ALP", "Coalition", "Greens"]
    fits["polls"] = call("fit", fit_polls, polls, parties, results=known, until="2007-11-24")
    for name, fit in fits.items() if arguments.out else ():
        made = {"command": arguments.command_line, "script": str(scripts[name])}
        write_results(fit, folders[name], **made, **_WORDS[name])  # type: ignore[arg-type]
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
