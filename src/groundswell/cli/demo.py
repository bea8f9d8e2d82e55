"""Fit surveys, polls and seats to built-in real data.

examples:
  groundswell demo
  groundswell demo --out demo
"""

import argparse
import json
import sys
from pathlib import Path
from typing import Any

from groundswell.reproduction import Script
from groundswell.store.folder import check_folder
from groundswell.store.names import COHORT_FILES, POLL_FILES

_PARTIES = ["Democrat", "Independent", "Republican"]
_GSS = "The General Social Survey (NORC), of adults in the United States"
_WORDS: dict[str, dict[str, Any]] = {
    "cohorts": {
        "description": "People were asked whether a woman should be able to get a legal abortion "
        "for any reason.",
        "source": _GSS,
    },
    "answers": {
        "description": "People were asked whether they usually think of themselves as a "
        "Republican, a Democrat or an independent. Those who only lean count as independents.",
        "source": _GSS,
    },
    "polls": {
        "title": "Australia on the eve of the 2007 election",
        "description": "First preferences for the House of Representatives.",
    },
    "seats": {
        "title": "If Australia had voted in 2007 as New Zealand does",
        "description": "A what-if: 150 seats shared in proportion to first preferences, with a 5% "
        "threshold. Australia's real House is elected district by district.",
    },
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--out", metavar="DIR", help="write each example to a folder in DIR")
    parser.add_argument("--json", action="store_true", help="print JSON instead of summaries")


def _examples() -> dict[str, tuple[Any, str]]:
    """Each result, and the Python that makes it."""
    from groundswell.cohorts.api import fit_cohorts
    from groundswell.demo import demo_polls, demo_respondents, demo_results, demo_survey
    from groundswell.polls.api import fit_polls

    examples = {}
    for name, survey, item, options in (
        ("cohorts", demo_survey, "abany", {"trials": "abany_asked"}),
        ("answers", demo_respondents, "party", {"ordered": _PARTIES}),
    ):
        script = Script()
        fit = script.call("fit", fit_cohorts, script.call("survey", survey), item, **options)
        examples[name] = fit, str(script)

    script = Script()
    polls, results = script.call("polls", demo_polls), script.call("results", demo_results)
    known, parties = script.call("known", results.head, 1), ["ALP", "Coalition", "Greens"]
    fit = script.call("fit", fit_polls, polls, parties, results=known, until="2007-11-24")
    examples["polls"] = fit, str(script)
    seats = script.call("seats", fit.seats, 150, rule="sainte-lague", threshold=5)
    return examples | {"seats": (seats, str(script))}


def run(arguments: argparse.Namespace) -> None:
    """Fit the examples, and write or print them."""
    folders = {name: Path(arguments.out, name).expanduser() for name in _WORDS if arguments.out}
    for folder in folders.values():
        check_folder(folder, [*COHORT_FILES, *POLL_FILES])
    examples = _examples()
    for name, folder in folders.items():
        from groundswell.present.report.folder import write_results

        result, script = examples[name]
        write_results(result, folder, command=arguments.command_line, script=script, **_WORDS[name])
    if arguments.json:
        found = {name: result.to_dict() for name, (result, _) in examples.items()}
        print(json.dumps(found, indent=1, default=str))
    else:
        for name, (result, _) in examples.items():
            words = (_WORDS[name].get(part) for part in ("title", "description"))
            print("-" * 100, *filter(None, words), "", result, "", sep="\n")
    pages = "".join(f"\n  {folder / 'report.html'}" for folder in folders.values())
    print(f"Open{pages}" if pages else "Add --out demo for figures and reports.", file=sys.stderr)
