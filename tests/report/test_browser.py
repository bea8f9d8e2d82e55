"""The report in headless Chromium."""

import re
import shutil
from itertools import product

import pandas as pd
import pytest

import groundswell as gs

QUIET = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    found = filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"]))
    if not (executable := next(found, None)):
        pytest.skip("needs Chromium on PATH")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=executable, args=QUIET)


@pytest.fixture
def visit(browser):
    """Opens a file, and afterwards fails on any console message, error or other request."""
    trouble, pages = [], []

    def open_page(path, width=900, **options):
        page = browser.new_page(viewport={"width": width, "height": 900}, **options)
        page.on("console", lambda message: trouble.append(message.text))
        page.on("pageerror", trouble.append)
        ours = (path.parent.as_uri(), "data:", "blob:")
        page.on("request", lambda sent: sent.url.startswith(ours) or trouble.append(sent.url))
        page.goto(path.as_uri())
        page.wait_for_selector("body.ready")
        pages.append(page)
        return page

    yield open_page
    for page in pages:
        page.close()
    assert not trouble


def grid_place(figure, label):
    """Where an axis's label stands: the picture's own word on where a value lies."""
    figure.scroll_into_view_if_needed()
    boxes = [each.bounding_box() for each in figure.locator(f"svg text:text-is('{label}')").all()]
    return [(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2) for box in boxes]


def percent(row, scale=1):
    return [f"{scale * row[column]:.1f}%" for column in ("mean", "lower", "upper")]


def test_hovering_reads_out_the_cell_under_the_pointer(visit, cohort_folder, cohorts):
    page = visit(cohort_folder / "report.html")
    figure = page.locator("#figure-heatmap")
    ((x, _),), ((_, y),) = grid_place(figure, "2010"), grid_place(figure, "1940")
    page.mouse.move(x, y)
    year, name, value = figure.locator(".readout").inner_text().split("\n")
    born = int(name.removeprefix("Born "))
    assert abs(born - 1940) <= 1 and year == "2010"
    row = cohorts.surface(level=0.8).set_index(["cohort", "year"]).loc[born, 2010]
    assert value == "{} ({} to {})".format(*percent(row, 100))
    page.mouse.move(0, 0)
    assert figure.locator(".readout").is_hidden()


def test_hovering_over_the_main_chart_finds_the_nearest_decade(visit, cohort_folder, cohorts):
    page = visit(cohort_folder / "report.html")
    figure = page.locator("figure").first
    ((x, _),), ((_, low),), ((_, high),) = (grid_place(figure, t) for t in ("1990", "30%", "40%"))
    row = cohorts.trajectories(level=0.8).set_index(["cohort", "year"]).loc[1930, 1990]
    page.mouse.move(x, low + (high - low) * (row["mean"] - 0.3) / 0.1)
    shown = figure.locator(".readout .chosen").inner_text()
    assert shown.startswith("Born 1930s")
    assert all(value in shown for value in percent(row, 100))


def test_a_touch_on_a_phone_reads_out_the_day(visit, poll_page, polls):
    page = visit(poll_page, 360, has_touch=True, is_mobile=True)
    figure = page.locator("figure").first
    ((x, _),), ((_, y),) = grid_place(figure, "2021"), grid_place(figure, "30%")
    page.touchscreen.tap(x, y)
    readout = figure.locator(".readout")
    heading, *lines = readout.get_by_role("status").inner_text().split("\n")
    date = pd.Timestamp(heading)
    assert abs(date - pd.Timestamp("2021-01-01")) <= pd.Timedelta(days=3)
    expected = {row["series"]: percent(row) for _, row in polls.latest(date).iterrows()}
    assert dict(zip(lines[::2], lines[1::2], strict=True)) == {
        name: "{} ({} to {})".format(*values) for name, values in expected.items()
    }
    box = readout.bounding_box()
    assert box["x"] >= 0 and box["x"] + box["width"] <= 360 and box["y"] >= 0
    assert page.evaluate("document.documentElement.scrollWidth") <= 360


def test_the_keyboard_steps_through_the_days(visit, poll_page, polls):
    page = visit(poll_page)
    page.locator(".chart").first.focus()
    for key in ("End", "ArrowLeft"):
        page.keyboard.press(key)
    shown = pd.Timestamp(page.locator(".readout strong").first.inner_text())
    assert shown == polls.trend()["date"].max() - pd.Timedelta(days=1)


def test_users_text_stays_text(visit, poll_page, polls):
    page = visit(poll_page)
    assert page.locator("b").count() == 0
    for name in polls.series:
        assert name in page.title() and name in page.locator("#finding").inner_text()
        assert name in page.locator("svg").first.text_content()
    assert all(firm in page.inner_text("body") for firm in polls.polls["pollster"].unique())


def test_printing_unfolds_the_tables(visit, cohort_folder):
    page = visit(cohort_folder / "report.html")
    assert page.locator("details:not([open])").count()
    assert page.pdf().startswith(b"%PDF")
    assert not page.locator("details:not([open])").count()


def chosen(figure):
    """The read-out's heading, and the name of the line that is picked out."""
    row = figure.locator(".readout .chosen span").first
    return figure.locator(".readout strong").inner_text(), row.inner_text()


def test_a_few_keys_reach_any_decade_in_any_year_and_highlight_it(visit, cohort_folder, cohorts):
    page = visit(cohort_folder / "report.html")
    figure = page.locator("#figure-trajectories")
    figure.locator(".chart").focus()
    now = cohorts.trajectories().query("year == 2000").sort_values("mean", ascending=False)
    # The first key opens the read-out at 2018, and a long step is ten surveys, two years apart.
    keys = ["ArrowLeft", "Shift+ArrowLeft", "ArrowRight", "Shift+ArrowUp"]
    for key in keys + ["ArrowDown"] * now["cohort"].tolist().index(1950):
        page.keyboard.press(key)
    assert chosen(figure) == ("2000", "Born 1950s")
    label = figure.locator(".label[data-line='Born 1950s'] line").first
    line = figure.locator(".highlight polyline")
    assert line.evaluate("each => getComputedStyle(each).stroke") != "none"
    box, end = line.bounding_box(), label.bounding_box()
    assert box["x"] + box["width"] == pytest.approx(end["x"], abs=12)


def test_every_tap_near_a_point_gives_its_decade(visit, cohort_folder):
    page = visit(cohort_folder / "report.html", 360, has_touch=True, is_mobile=True)
    figure = page.locator("#figure-trajectories")
    ((x, _),), ((_, y),) = grid_place(figure, "2000"), grid_place(figure, "40%")
    for across, down in product((-4, 0, 4), (-8, 8)):
        page.touchscreen.tap(x + across, y + down)
        assert (
            chosen(figure)[0] == "2000" and "Born 1950s" in figure.locator(".readout").inner_text()
        )
    figure.locator(".label[data-line='Born 1980s'] text").tap()
    assert chosen(figure)[1] == "Born 1980s"


def test_a_phone_steps_by_one_day_and_between_lines(visit, poll_page):
    page = visit(poll_page, 360, has_touch=True, is_mobile=True)
    figure = page.locator("figure").first
    figure.locator(".plot").tap(position={"x": 100, "y": 20})
    date, name = chosen(figure)
    figure.get_by_label("Later").tap()
    figure.get_by_label("Line below").tap()
    assert pd.Timestamp(chosen(figure)[0]) - pd.Timestamp(date) == pd.Timedelta(days=1)
    assert chosen(figure)[1] != name
    figure.get_by_label("Close").tap()
    assert figure.locator(".readout").is_hidden()


def test_every_time_chart_reads_out(visit, cohort_folder, poll_page):
    still = {"coverage", "predictive_check", "shrinkage", "scales", "house_effects"}
    for path, more in ((cohort_folder / "report.html", set()), (poll_page, {"residuals"})):
        page = visit(path)
        for figure in page.locator("figure").all():
            if figure.get_attribute("id").removeprefix("figure-") not in still | more:
                figure.locator(".plot").last.hover()
                assert re.search(r"\d\.\d", figure.locator(".readout .chosen").inner_text())


def test_each_chart_gives_its_table_offline(visit, cohort_folder, cohorts):
    page = visit(cohort_folder / "report.html", offline=True)
    assert page.locator("figure a[download][href]").count() == page.locator("figure").count()
    with page.expect_download() as download:
        page.locator("#figure-heatmap a[download]").click()
    assert download.value.suggested_filename == "heatmap.csv"
    table, surface = pd.read_csv(download.value.path()), cohorts.surface(level=0.8)
    surface = surface[surface["year"].isin(cohorts.cells["year"])].reset_index(drop=True)
    pd.testing.assert_frame_equal(table, surface, check_dtype=False, rtol=1e-5)


# Each visible word of the charts: its size in pixels, and its box.
WORDS = """() => [...document.querySelectorAll(".plot text")]
    .filter(text => text.checkVisibility({visibilityProperty: true}) && text.getBBox().width)
    .map(text => ({
        text: text.textContent,
        size: parseFloat(getComputedStyle(text).fontSize) * text.getScreenCTM().a,
        ...text.getBoundingClientRect().toJSON(),
    }))"""


@pytest.mark.parametrize("width", [340, 900])
def test_chart_text_is_legible_apart_and_on_the_screen(visit, cohort_folder, poll_page, width):
    for path in (cohort_folder / "report.html", poll_page):
        words = pd.DataFrame(visit(path, width).evaluate(WORDS))
        assert words["size"].min() >= 12
        assert words["left"].min() >= 0 and words["right"].max() <= width
        pairs = words.reset_index().merge(words.reset_index(), how="cross")
        touching = pairs.query(
            "index_x < index_y and left_x < right_y and left_y < right_x "
            "and top_x + 3 < bottom_y and top_y + 3 < bottom_x"
        )
        assert touching[["text_x", "text_y"]].to_numpy().tolist() == []


def test_no_column_of_a_table_is_out_of_sight_on_a_phone(visit, poll_page):
    page = visit(poll_page, 340)
    for table in page.locator("details:not([open]) summary").all()[::-1]:
        table.click()
    page.wait_for_function(
        "[...document.querySelectorAll('.wide')].every(t => t.scrollWidth <= t.clientWidth + 1)"
    )
    cell = page.locator(".stacked td").first
    assert cell.evaluate("td => getComputedStyle(td, '::before').content") != '""'


@pytest.fixture(scope="module")
def group_page(tmp_path_factory):
    """Seven groups with long names, under words that would be markup or a formula."""
    survey = gs.simulate_survey(years=[2000, 2004, 2008], respondents=420)
    survey["place"] = survey.index % 7
    names = {k: f"=<i>{k}</i> $x$ and the counties around it" for k in range(7)}
    options = {"structure": "additive", "method": "laplace", "draws": 100}
    fits = gs.fit_cohorts(survey, "answer", by="place", labels={"place": names}, **options)
    path = tmp_path_factory.mktemp("groups") / "report.html"
    words = {"title": "<i>Tax</i>", "description": "Asked <i>by phone</i>.", "source": "<i>Us</i>"}
    gs.write_report(fits, path, **words)
    return path


def test_a_reader_first_sees_what_was_asked_and_found_and_can_jump_on(visit, group_page):
    page = visit(group_page, 360)
    opening = page.locator("header").inner_text()
    assert opening.startswith("<i>Tax</i>\n\nAsked <i>by phone</i>. Source: <i>Us</i>.")
    assert "for “=<i>" in opening and "--label answer:1=TEXT" in opening
    assert page.locator("i").count() == 0
    assert page.locator("#finding p").first.bounding_box()["y"] < 300
    page.get_by_role("link", name="Tables").click()
    assert abs(page.locator("#tables h2").bounding_box()["y"]) < 100


def test_long_names_leave_a_phone_room_for_the_marks_and_download_as_text(visit, group_page):
    page = visit(group_page, 360)
    figure = page.locator("#figure-ranking")
    assert figure.locator(".plot").bounding_box()["width"] > 280
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    with page.expect_download() as download:
        page.locator("#figure-population_trend a[download]").click()
    assert pd.read_csv(download.value.path())["line"].str.startswith("'=<i>").all()


def test_a_batchs_charts_and_reports_link_to_each_other(visit, tmp_path):
    survey = gs.simulate_survey(years=[2000, 2004], respondents=200).assign(sex=[1, 2] * 200)
    options = {"structure": "additive", "method": "laplace", "draws": 100, "workers": 1}
    labels = {"sex": {1: "Men", 2: "<Women>"}}
    batch = gs.fit_batch(survey, ["answer"], by="sex", labels=labels, out=tmp_path, **options)
    gs.write_index(batch, title="Ours", format="svg")
    page = visit(tmp_path / "index.html")
    page.locator("a.panel", has_text="Men").first.locator(".plot").click()
    assert page.locator("h1").inner_text() == "answer (sex: Men)"
    page.get_by_role("link", name="sex: <Women>").click()
    assert page.locator("h1").inner_text() == "answer (sex: <Women>)"
    page.get_by_role("link", name="All questions").click()
    assert page.locator("h1").inner_text() == "Ours"
