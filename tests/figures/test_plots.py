from itertools import combinations
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pytest
from matplotlib import pyplot
from matplotlib.colors import to_hex
from matplotlib.text import Text
from scipy.optimize import minimize

import groundswell as gs
from groundswell.present.figures.labels import spread
from groundswell.present.figures.saving import figure_of

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

FIGURES = {
    "cohorts": "trajectories heatmap population_trend replacement effects coverage "
    "predictive_check residuals shrinkage scales",
    "ordered": "categories categories_by_cohort heatmap",
    "groups": "population_trend difference",
    "polls": "trend parties panels house_effects house_drift residuals",
    "backtest": "errors coverage",
}
EVERY = [(fit, name) for fit, names in FIGURES.items() for name in names.split()]


def words(axes):
    texts = (text.get_text() for text in figure_of(axes).findobj(Text))
    return " ".join(" ".join(texts).split())


def assert_not_clipped(figure):
    used, whole = figure.get_tightbbox(), figure.bbox_inches.padded(0.01)
    assert whole.contains(*used.p0) and whole.contains(*used.p1)


@pytest.mark.parametrize(("fit", "name"), EVERY)
def test_a_figure_fits_the_users_axes_and_leaves_style_alone(fit, name, request):
    plots = request.getfixturevalue(fit).plot
    figure, ax = pyplot.subplots()
    before = dict(matplotlib.rcParams)
    assert getattr(plots, name)(ax=ax) is ax
    assert pyplot.get_fignums() == [figure.number]
    assert dict(matplotlib.rcParams) == before
    assert_not_clipped(figure)


@pytest.mark.parametrize("size", [None, (4, 3.2)])
def test_labels_do_not_collide(cohorts, polls, size):
    for draw, count in ((cohorts.plot.trajectories, 11), (polls.plot.trend, 3)):
        ax = draw(ax=size and pyplot.subplots(figsize=size, layout="constrained")[1])
        ax.figure.draw_without_rendering()
        labels = [text for text in ax.texts if text.get_gid() != "subtitle"]
        assert len(labels) == count
        boxes = [Text.get_window_extent(label).padded(-0.5) for label in labels]
        assert not any(one.overlaps(other) for one, other in combinations(boxes, 2))
        assert_not_clipped(ax.figure)


def test_labels_move_as_little_as_they_can():
    wanted, heights = np.array([10.0, 11, 12, 40, 43, 90]), np.array([8.0, 8, 16, 8, 8, 8])
    apart = {"type": "ineq", "fun": lambda y: np.diff(y) - (heights[1:] + heights[:-1]) / 2}
    best = minimize(lambda y: ((y - wanted) ** 2).sum(), wanted, constraints=apart).x
    assert spread(wanted, heights, -100, 200) == pytest.approx(best, abs=1e-3)
    squeezed = spread(wanted, heights, 0, 80)
    assert squeezed[0] >= 4 and squeezed[-1] <= 76 and (apart["fun"](squeezed) > -1e-9).all()


def test_the_heatmap_puts_each_estimate_in_its_cell(ordered):
    mesh = ordered.plot.heatmap(category=1).collections[0]
    corners, values = mesh.get_coordinates(), mesh.get_array()
    centres = ((corners[1:, 1:] + corners[:-1, :-1]) / 2)[~values.mask]
    surface = ordered.surface().query("category == 1 and year % 5 == 0")
    assert np.array_equal(centres, surface[["year", "cohort"]])
    assert values.compressed() == pytest.approx(surface["mean"])


def test_each_answers_panel_follows_its_own_decades(ordered):
    paths = ordered.trajectories().query("year % 5 == 0").set_index(["category", "cohort"])["mean"]
    for category, ax in enumerate(ordered.plot.categories_by_cohort()):
        assert len(ax.lines) == 5
        for line in ax.lines:
            decade = int(line.get_label()[5:9])
            assert line.get_ydata() == pytest.approx(paths.sort_index()[category, decade].values)


def test_a_trend_shows_its_table_polls_results_and_paths(polls, simulated):
    ax = polls.plot.trend("Blue", paths=100, colours={"Blue": "navy"})
    trend = polls.trend().query("series == 'Blue'")
    (line,) = [each for each in ax.lines if each.get_linewidth() == 2]
    assert line.get_ydata() == pytest.approx(trend["mean"])
    assert to_hex(line.get_color()) == "#000080"
    assert sum(each.get_linewidth() < 0.5 for each in ax.lines) == 100
    dots = np.concatenate([c.get_offsets()[:, 1] for c in ax.collections if c.get_sizes().size])
    assert sorted(dots) == pytest.approx(sorted([*simulated.polls.Blue, *simulated.results.Blue]))
    assert f"{trend['mean'].iloc[-1]:.1f}%" in words(ax)
    assert all(firm in words(ax) for firm in simulated.polls["pollster"].unique())


def test_house_effects_sit_beside_their_pollsters(polls):
    axes = polls.plot.house_effects()
    firms = [label.get_text().rsplit(" (")[0] for label in axes[0].get_yticklabels()]
    leans = polls.house_effects().set_index(["series", "pollster"])["mean"]
    for ax, series in zip(axes, polls.series, strict=True):
        for lean, row in ax.collections[1].get_offsets():
            assert lean == pytest.approx(leans[series, firms[int(row)]])


def test_walk_and_gp_draws_both_models(simulated):
    options = {"preset": "classic", "draws": 400}
    walk, gp = (gs.fit_polls(simulated.polls, "Red", trend=t, **options) for t in ("walk", "gp"))
    for line, fit in zip(walk.plot.walk_and_gp().lines, (walk, gp), strict=True):
        assert line.get_ydata() == pytest.approx(fit.trend()["mean"])
    with pytest.raises(gs.InputError, match="other kind of trend"):
        walk.plot.walk_and_gp(other=walk)


def test_effects_say_what_became_of_the_linear_trend(cohorts, ordered):
    assert "Straight-line trends are removed" in words(cohorts.plot.effects())
    assert "assuming period slope 0.01" in words(cohorts.plot.effects(assume={"period": 0.01}))
    assert "assuming age slope 0" in words(ordered.plot.effects(ax=pyplot.subplots()[1]))


def test_figures_say_which_answers_were_counted(cohorts, groups):
    assert "counted: 1, 2, against 0" in words(cohorts.plot.heatmap())
    assert "answering any of 1, 2" in words(cohorts.plot.trajectories(ax=pyplot.subplots()[1]))
    shown = words(gs.small_multiples({"some": cohorts, "most": groups[0]}))
    assert "some" in shown and "any of 1, 2" in shown and "answer: 2" in shown


def test_users_text_is_set_as_typed(simulated, tmp_path):
    names = {"Red": r"$\bad$ <b>", "Blue": "_自由民主党", "Teal": "भारत حزب"}
    table = simulated.polls.rename(columns=names)
    table["pollster"] = "_$x_$\x07" + table["pollster"]
    fit = gs.fit_polls(table, list(names.values()), preset="classic", draws=400)
    for draw in (fit.plot.trend, fit.plot.house_effects):
        gs.save_figure(draw(), tmp_path / "figure.svg")
        shown = " ".join(ElementTree.parse(tmp_path / "figure.svg").getroot().itertext())
        assert all(name in shown for name in names.values())
    ax = fit.plot.trend(names["Blue"])
    assert sum(text.get_text().startswith("_$x_$") for text in ax.get_legend().get_texts()) == 4
    for suffix, signature in {"png": b"\x89PNG", "pdf": b"%PDF"}.items():
        gs.save_figure(ax, tmp_path / f"figure.{suffix}")
        assert (tmp_path / f"figure.{suffix}").read_bytes().startswith(signature)


def test_a_figure_takes_the_users_own_words(cohorts):
    plots = cohorts.plot
    shown = words(plots.captioned("Up $5, or $6?", note="").population_trend())
    assert "Up $5, or $6?" in shown and "Share answering" in shown
    assert "whole population" not in shown and "respondents" not in shown
    assert "whole population" in words(plots.population_trend())


def test_mistakes_are_named(cohorts, ordered, polls, tmp_path):
    for mistake, message in [
        (lambda: polls.plot.trend("Rad"), "Did you mean 'Red'"),
        (lambda: polls.plot.trend(colours={"Rad": "red"}), "Did you mean 'Red'"),
        (lambda: polls.plot.trend(colours={"Red": "reddish"}), "not a colour"),
        (lambda: polls.plot.trend(since="2040-01-01"), "after the last day"),
        (lambda: polls.plot.house_effects(ax=pyplot.subplots(2)[1]), "has 3 panels"),
        (lambda: ordered.plot.heatmap(category=7), "no category 7"),
        (cohorts.plot.categories, "ordered="),
        (lambda: gs.save_figure(pyplot.figure(), tmp_path / "a.gif"), "png, svg, pdf"),
    ]:
        with pytest.raises(gs.InputError, match=message):
            mistake()


@pytest.mark.parametrize("fit", ["cohorts", "groups", "polls", "backtest"])
def test_jupyter_gets_a_chart_and_no_stray_figure(fit, request):
    card = request.getfixturevalue(fit)._repr_html_()
    assert card.count("<svg") == 1 and "90% interval" in card
    assert not pyplot.get_fignums()
