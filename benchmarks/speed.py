"""groundswell's speed and memory beside its peers', as Markdown tables.

Run ``python benchmarks/speed.py [SECTION ...]`` on an idle machine. It reads ``../shared``. The
peers are listed in requirements.txt; R is found on the PATH, or at the path in ``RSCRIPT``.
"""

import argparse
import logging
import os
import platform
import time
import warnings
from contextlib import suppress
from importlib import metadata

from measure import SHARED, NotRun
from sections import answers, cohorts, commands, groups, polls, questions, regions

SECTIONS = {
    "report": cohorts.against_the_report,
    "nuts": cohorts.against_tuned_nuts,
    "mgcv": cohorts.against_mgcv,
    "answers": answers.against_mgcv,
    "cohort_scaling": answers.scaling,
    "groups": groups.against_factor_smooths,
    "group_nuts": groups.against_pooled_nuts,
    "pylgm": cohorts.against_pylgm,
    "palmer": polls.against_palmer,
    "kronikas": polls.against_kronikas,
    "scaling": polls.scaling,
    "poll_growth": polls.growth,
    "regions": regions.against_nutpie,
    "region_command": regions.whole_command,
    "region_scaling": regions.scaling,
    "questions": questions.against_the_fit,
    "commands": commands.single_fits,
    "batch": commands.batch,
}
_PACKAGES = ("groundswell", "numpy", "scipy", "pandas", "pymc", "nutpie", "pylgm", "kronikas")


def machine() -> str:
    versions = []
    for name in _PACKAGES:
        with suppress(metadata.PackageNotFoundError):
            versions.append(f"{name} {metadata.version(name)}")
    return (
        f"{platform.system()} {platform.machine()}, {os.cpu_count()} cores, load "
        f"{os.getloadavg()[0]:.1f}; Python {platform.python_version()}, {', '.join(versions)}."
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", metavar="SECTION", help=", ".join(SECTIONS))
    parser.add_argument("--quick", action="store_true", help="only show that the sections work")
    arguments = parser.parse_args()
    if unknown := set(arguments.sections) - set(SECTIONS):
        parser.error(f"no section {min(unknown)!r}; choose from {', '.join(SECTIONS)}")
    if not SHARED.is_dir():
        parser.exit(message="Skipped: the benchmarks need the real data in ../shared.\n")
    warnings.simplefilter("ignore")
    logging.disable(logging.ERROR)

    print(machine(), end="\n\n")
    if arguments.quick:
        print("**Quick run: the peers take few draws, so the ratios mean nothing.**\n")
    for name in arguments.sections or SECTIONS:
        title, _, method = SECTIONS[name].__doc__.partition("\n")
        print(f"## {title.rstrip('.')}\n\n{' '.join(method.split())}\n", flush=True)
        start = time.perf_counter()
        try:
            print(SECTIONS[name](arguments.quick))
        except NotRun as reason:
            print(f"Not run: {reason}.\n")
        print(f"<!-- {name}: {time.perf_counter() - start:.0f} s -->\n", flush=True)


if __name__ == "__main__":
    main()
