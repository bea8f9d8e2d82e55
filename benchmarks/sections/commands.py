"""The command line, with start-up and file reading."""

import shutil
import sys
from functools import partial
from pathlib import Path

from measure import (
    GROUNDSWELL,
    GSS,
    SCRATCH,
    NotRun,
    Race,
    command,
    duration,
    markdown,
    races,
    verdict,
)

from groundswell.cohorts.items import ITEMS
from sections.cohorts import report_run
from sections.inputs import POLLS, sizes, survey_file

_MOST_MB = 300


def _single(case: str, kind: str, path: Path, rest: list[str], repeats: int) -> list[str]:
    floor = f"import numpy, scipy.linalg, pandas; pandas.read_csv({str(path)!r})"
    base = command([sys.executable, "-c", floor], repeats)[0]
    words, out = [*GROUNDSWELL, kind, path, *rest], ["--out", SCRATCH / kind]
    printed = command(words, min(repeats, 3))[0]
    tables = command([*words, *out, "--tables-only"], repeats)[0]
    whole, peak = command([*words, *out], 1)
    ratio, memory = f"{tables / base:.2f}", f"{peak:.0f}"
    if kind == "cohorts":
        ratio += f" {verdict(tables <= 2 * base)}"
    if path == GSS:
        memory += f" {verdict(peak < _MOST_MB)}"
    return [case, *map(duration, (base, printed, tables)), ratio, duration(whole), memory]


def single_fits(quick: bool) -> str:
    """One fit on the command line.

    The floor is importing NumPy, scipy.linalg and pandas, and reading the file with pandas. A
    survey's tables should take at most twice that, and the whole command for the GSS under 300 MB.
    Everything means the tables, the figures, the saved fit and the report.
    """
    rows = []
    for size in sizes(quick):
        repeats = 1 if quick or size == "ten times" else 5
        survey, (polls, series) = survey_file(size), POLLS[size]
        rows.append(_single(f"cohorts, {size}", "cohorts", survey, ["cappun"], repeats))
        if size == "usual":
            classic = ["cappun", "--preset", "classic"]
            rows.append(_single("cohorts, usual, classic", "cohorts", survey, classic, repeats))
        rows.append(_single(f"polls, {size}", "polls", polls, series, min(repeats, 3)))
    header = ["Case", "Floor", "Summary only", "Tables only", "Tables / floor", "Everything"]
    return markdown([*header, "Peak MB"], sorted(rows, key=lambda row: row[0].split(",")[0]))


def batch(quick: bool) -> str:
    """The batch command.

    The 15 GSS items, from the CSV to tables, saved fits and the index page. Peak memory is that of
    the largest process. The peer is the sampling time of the report's formulation, for one item.
    """
    out, items = SCRATCH / "batch", list(ITEMS)[: 2 if quick else None]
    fresh, repeats = partial(shutil.rmtree, out, ignore_errors=True), 1 if quick else 3
    words = [*GROUNDSWELL, "batch", GSS, *items, "--out", out]
    classic, groups = ["--preset", "classic"], ["--by", "sex"]
    runs = {
        "classic, one core": command([*words, *classic, "--workers", 1], repeats, fresh),
        "classic, two cores": command([*words, *classic, "--workers", 2], repeats, fresh),
        "classic, cached": command([*words, *classic], repeats),
        "classic, two cores, no index": command(
            [*words, *classic, "--tables-only"], repeats, fresh
        ),
        "full, by sex too, one core, no index": command(
            [*words, *groups, "--tables-only", "--workers", 1], 1, fresh
        ),
        "full, by sex too, two cores, no index": command(
            [*words, *groups, "--tables-only", "--workers", 2], 1, fresh
        ),
    }
    rows = []
    for name, (seconds, peak) in runs.items():
        fits = len(items) * (3 if "sex" in name else 1)
        rows.append([name, fits, duration(seconds), f"{fits / seconds:.1f}", f"{peak:.0f}"])
    table = markdown(["Case", "Fits", "Time", "Fits a second", "Peak MB"], rows)

    first = runs["classic, two cores"][0]
    contests = [Race("cached rerun / first run", runs["classic, cached"][0], first, 3)]
    try:
        contests.append(Race("all items / the report's one", first, report_run(quick).seconds, 10))
    except NotRun as reason:
        table += f"\nThe report's formulation was not run: {reason}.\n"
    return table + "\n" + races(contests)
