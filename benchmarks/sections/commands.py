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
_FLOOR = """
import sys
import matplotlib.pyplot as plt, pandas, scipy.linalg, scipy.special
table = pandas.read_csv(sys.argv[1])
plt.plot(table.groupby(sys.argv[2])[sys.argv[3]].mean().to_numpy())
plt.savefig(sys.argv[4], dpi=200)
"""


def _single(case: str, kind: str, path: Path, rest: list[str], repeats: int) -> list[str]:
    floor = [path, "year" if kind == "cohorts" else "end", rest[0], SCRATCH / "floor.png"]
    base = command([sys.executable, "-c", _FLOOR, *floor], repeats)[0]
    words = [*GROUNDSWELL, kind, path, *rest, "--out", SCRATCH / kind]
    tables = command([*words, "--tables-only"], 1)[0]
    whole, peak = command(words, repeats)
    ratio, memory = f"{whole / base:.2f}", f"{peak:.0f}"
    if kind == "cohorts":
        ratio += f" {verdict(whole <= 2 * base)}"
    if path == GSS:
        memory += f" {verdict(peak < _MOST_MB)}"
    return [case, *map(duration, (base, tables, whole)), ratio, memory]


def single_fits(quick: bool) -> str:
    """One fit on the command line.

    The floor is importing pandas, scipy.linalg, scipy.special and pyplot, reading the file with
    pandas, and saving one line chart. Everything means the tables, every figure, the saved fit and
    the report. For a survey item it should take at most twice the floor, and for the GSS under
    300 MB.
    """
    surveys, polls = [], []
    for size in sizes(quick):
        repeats = 1 if quick or size == "ten times" else 3
        survey = survey_file(size)
        surveys.append(_single(f"cohorts, {size}", "cohorts", survey, ["cappun"], repeats))
        polls.append(_single(f"polls, {size}", "polls", *POLLS[size], 1))
    header = ["Case", "Floor", "Tables only", "Everything", "Everything / floor", "Peak MB"]
    return markdown(header, surveys + polls)


def batch(quick: bool) -> str:
    """The batch command.

    From the CSV to tables, saved fits and the index page: the 15 GSS items under the classic
    preset, and ten of them under the full model, for everyone and by sex, race and degree. Peak
    memory is that of the largest process. The peer is the sampling time of the report's
    formulation, for one item.
    """
    out, items = SCRATCH / "batch", list(ITEMS)[: 2 if quick else None]
    fresh, words = partial(shutil.rmtree, out, ignore_errors=True), [*GROUNDSWELL, "batch", GSS]
    classic = [*words, *items, "--preset", "classic", "--out", out]
    many = [*words, *items[:10], "--by", "sex", *["race", "degree"] * (not quick), "--out", out]
    runs, rows = {}, []
    for name, arguments, before, repeats in (
        ("classic, two cores", [*classic, "--workers", 2], fresh, 1),
        ("classic, cached", classic, None, 1),
        ("by groups, one core", [*many, "--workers", 1], fresh, 0),
        ("by groups, two cores", [*many, "--workers", 2], fresh, 0),
    ):
        seconds, peak = runs[name] = command(arguments, repeats, before)
        fits = len(list(out.rglob("fit.nc")))
        rows.append([name, fits, duration(seconds), f"{fits / seconds:.1f}", f"{peak:.0f}"])
    table = markdown(["Case", "Fits", "Time", "Fits a second", "Peak MB"], rows)

    first = runs["classic, two cores"][0]
    one, two = (runs[f"by groups, {cores}"][0] for cores in ("one core", "two cores"))
    contests = [
        Race("two cores / one", two, one, 1.7),
        Race("cached rerun / first run", runs["classic, cached"][0], first, 3),
    ]
    try:
        contests.append(Race("all items / the report's one", first, report_run(quick).seconds, 10))
    except NotRun as reason:
        table += f"\nThe report's formulation was not run: {reason}.\n"
    return table + "\n" + races(contests)
