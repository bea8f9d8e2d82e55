"""Draw the pictures in docs/images from the real data in ../shared.

Run ``python scripts/make_figures.py [SHARED_FOLDER]``.
"""

import io
import sys
from pathlib import Path

import matplotlib
from PIL import Image

import groundswell as gs
from groundswell.present.figures.saving import figure_of

ROOT = Path(__file__).resolve().parents[1]
DPI = 120


def pixels(axes) -> Image.Image:
    """A figure as an image."""
    content = io.BytesIO()
    figure_of(axes).savefig(content, format="png", dpi=DPI)
    return Image.open(content).convert("RGB")


def side_by_side(*images: Image.Image) -> Image.Image:
    """Images in a row, with a gutter between them."""
    gutter, width = DPI // 4, images[0].width
    size = (len(images) * (width + gutter) - gutter, max(image.height for image in images))
    row = Image.new("RGB", size, "white")
    for place, image in enumerate(images):
        row.paste(image, (place * (width + gutter), 0))
    return row


def elections() -> dict[str, Image.Image]:
    """The pictures of docs/elections.md, from its simulated polls."""
    shares = {"Red": 31, "Blue": 33, "Green": 12, "Gold": 11, "Pink": 5.5}
    made = gs.simulate_polls(shares, polls=120, days=500, start="2027-01-01", step=0.06, seed=3)
    seats = gs.fit_polls(made.polls, list(shares), until="2028-05-21").seats(
        200, rule="sainte-lague", threshold=5, coalitions={"Left": ["Red", "Green", "Pink"]}
    )
    country = gs.simulate_regions(regions=16, polls=60, local={"Gold": 3}, seed=12)
    regions = gs.fit_polls(
        country.polls,
        ["Red", "Blue", "Green", "Gold"],
        results=country.results,
        until=country.election,
        region="region",
        national="National",
        votes="votes",
    ).seats(country.seats, rule="winner-takes-all")
    return {
        "coalitions": pixels(seats.plot.coalitions(5)),
        "seat_history": pixels(seats.plot.trend("majority", history=True)),
        "regions": pixels(regions.plot.regions()),
    }


def main(shared: Path) -> None:
    """Fit, draw and save."""
    matplotlib.use("agg")
    matplotlib.rcParams["figure.max_open_warning"] = 0
    data = shared / "data"
    survey = gs.read_survey(data / "gss/gss_1972_2024.csv.gz")
    grass = gs.fit_cohorts(survey, "grass", yes=[1], weight="wtssps")
    abortion = gs.fit_cohorts(gs.demo_survey(), "abany", trials="abany_asked")
    parties = ["Democrat", "Independent", "Republican"]
    party = gs.fit_cohorts(gs.demo_respondents(), "party", categories=parties)
    australia = gs.fit_polls(
        gs.read_polls(data / "polls/australia_2022_2025.csv"),
        ["ALP", "LNP", "GRN", "ONP"],
        results=gs.read_results(data / "polls/australia_results.csv"),
    )
    rudd = gs.fit_polls(
        gs.demo_polls(),
        ["ALP", "Coalition", "Greens"],
        results=gs.demo_results()[:1],
        until="2007-11-24",
        events={"2006-12-04": "Rudd leads Labor"},
    )
    palmer = gs.read_polls(data / "polls/australia_to_oct_2023.csv")
    walk = gs.fit_polls(palmer, "ALP_2pp", preset="classic")
    by_sex = gs.fit_cohorts(survey, "cappun", by="sex")
    crossed = gs.fit_cohorts(survey, "abany", by=["race", "sex", "region"])
    by_degree = gs.fit_cohorts(survey, "abany", by="degree", mix=1980)
    term = australia.plot.captioned("Australia: first preferences, 2022 to 2025")
    pictures = {
        "composition": side_by_side(
            pixels(by_degree.plot.everyone()), pixels(by_degree.plot.composition())
        ),
        "gender_gap": side_by_side(
            pixels(by_sex.plot.population_trend()), pixels(by_sex.plot.difference(of="age"))
        ),
        "crossed_groups": pixels(crossed.plot.population_trend()),
        "walk_and_gp": pixels(walk.plot.walk_and_gp()),
        "headline": side_by_side(pixels(grass.plot.trajectories()), pixels(term.trend())),
        "abortion_trend": pixels(abortion.plot.population_trend()),
        "party": pixels(party.plot.categories()),
        "generations": pixels(abortion.plot.generations()),
        "replacement": pixels(abortion.plot.replacement()),
        "forecast": pixels(abortion.plot.forecast(years=20)),
        "poll_event": pixels(rudd.plot.trend()),
        "poll_history": pixels(rudd.plot.history(["ALP", "Coalition"], since="2007-01-01")),
        "house_effects": pixels(australia.plot.house_effects()),
    }
    for name, picture in (pictures | elections()).items():
        # Rounding to 32 levels a channel is too fine to see, and shrinks the files by a third.
        small = picture.point(lambda level: level | 7)
        small.save(ROOT / "docs/images" / f"{name}.png", optimize=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]) if len(sys.argv) > 1 else ROOT.parent / "shared")
