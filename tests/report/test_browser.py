"""The report in headless Chromium."""

import shutil

import pandas as pd
import pytest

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
