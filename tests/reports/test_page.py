"""The page in headless Chromium. Any console message, script error, dialog or request fails a test."""

import shlex
import shutil
from pathlib import Path

import pytest

import tinypareto
from tests.reports.invented import COUNTS, PEOPLE, VALUES
from tests.reports.synthetic import Model, make_run, make_sweep
from tinypareto.store.sweep import Member

playwright = pytest.importorskip("playwright.sync_api")
expect = playwright.expect


@pytest.fixture(scope="module")
def browser():
    found = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    if not found:
        pytest.skip("no Chromium on PATH")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=found, args=["--disable-gpu", "--disable-quic"])


@pytest.fixture
def report(browser, tmp_path):
    context, events = browser.new_context(offline=True), []

    def open_report(*runs):
        address, page = tinypareto.report(*runs, out=tmp_path / "out").as_uri(), context.new_page()
        for event in ("console", "pageerror", "dialog"):
            page.on(event, lambda found: events.append(found))
        page.on("request", lambda request: request.url == address or events.append(request.url))
        page.goto(address)
        return page

    yield open_report
    context.close()
    assert events == []


def listed(page):
    return page.locator("#table [name=first]").all_inner_texts()


def plotted(page, expression):
    """Of the Pareto plot, once it has been drawn."""
    return page.evaluate(f"new Promise(requestAnimationFrame).then(() => $('#pareto').{expression})")


def test_sliders_sorting_and_selection(report, run):
    page = report(run)
    expect(page.locator(".recommendation")).to_contain_text("search export runs/demo m001 --out bundle-m001")
    assert listed(page) == ["m000", "m001", "m002", "m003"]

    page.get_by_role("button", name="RAM", exact=True).click()
    assert listed(page) == ["m003", "m001", "m002", "m000"]
    page.keyboard.press("Enter")
    assert listed(page) == ["m000", "m002", "m001", "m003"]

    page.press("#filter-ram", "ArrowLeft")
    expect(page.locator("output[for=filter-ram]")).to_have_text("≤ 58.6 KB")
    assert listed(page) == ["m002", "m001", "m003"]
    page.press("#filter-validation", "ArrowRight")
    assert listed(page) == ["m002", "m001"]
    page.fill("#filter-latency", "1")
    assert listed(page) == ["m002"]
    assert plotted(page, "data.find((trace) => trace.opacity === 1).customdata") == ["0-m002"]
    page.fill("#filter-flash", "0")
    expect(page.locator("#table tbody")).to_have_text("Nothing is within these limits.")
    page.click("#clear")
    assert len(listed(page)) == 4

    page.select_option("#axis-x", "ram")
    assert plotted(page, "layout.shapes[0].x0") == 100
    page.select_option("#axis-y", "flash")
    assert plotted(page, "layout.shapes.map((shape) => shape.label.text)") == [
        "limit 100.0 KB",
        "limit 500.0 KB",
    ]
    page.select_option("#axis-y", "test")
    assert plotted(page, "data.at(-1).y") == pytest.approx([89.2], abs=0.05)

    names = page.locator("#shown .name")
    expect(names).to_contain_text(["m001"])
    page.get_by_role("button", name="Show m002").click()
    page.get_by_role("button", name="Compare with m000").click()
    expect(names).to_contain_text(["m002", "m000"])
    assert names.first.bounding_box()["y"] == names.last.bounding_box()["y"]
    page.select_option("#second", "")
    page.locator("#pareto .trace:has(.errorbar) .point").last.click(force=True)
    expect(names).to_contain_text(["m003"])

    page.emulate_media(color_scheme="dark")
    page.set_viewport_size({"width": 360, "height": 700})
    page.wait_for_function("() => document.documentElement.scrollWidth === 360")
    assert plotted(page, "layout.paper_bgcolor") == "#191d25"


def test_an_error_is_better_when_it_is_lower(report, tmp_path):
    page = report(make_run(tmp_path / "run", kind=VALUES))
    assert listed(page) == ["m000", "m001", "m002", "m003"]
    assert plotted(page, "data[1].y") == pytest.approx([80, 40, 22, 20])
    assert "median" in plotted(page, "layout.shapes.map((shape) => shape.label.text)")
    page.press("#filter-validation", "ArrowLeft")
    expect(page.locator("output[for=filter-validation]")).to_have_text("≤ 40.0")
    page.get_by_role("button", name="Test", exact=True).click()
    assert listed(page) == ["m000", "m001", "m002"]
    expect(page.locator("#shown .cloud")).to_have_count(2)


def test_errors_and_shares_never_share_an_axis(report, tmp_path):
    page = report(make_run(tmp_path / "a", kind=PEOPLE), make_run(tmp_path / "b", kind=COUNTS))
    assert plotted(page, "data.filter((trace) => trace.opacity === 1).map((trace) => trace.y.length)") == [
        4,
        0,
    ]
    assert len(listed(page)) == 8
    expect(page.locator("#table thead")).to_contain_text("Distance error")
    expect(page.locator("main > .caution").last).to_contain_text("leaves out")


def test_a_sweep_links_to_the_pages_of_its_runs(report, tmp_path):
    name = "<img src=x>"
    members = [(Member(folder=f"0{n}-test={n}", group=name * n), {"kind": COUNTS, "seed": n}) for n in (1, 2)]
    page = report(make_sweep(tmp_path / "sweep", members))
    expect(page.locator(".headline")).to_contain_text("Mean over the 2 held-out groups: 0.200")
    expect(page.locator("#runs a").first).to_have_text(f"test={name}")
    assert page.locator("main > .caution, img[src=x]").count() == 0
    target = page.locator("#runs a").first.evaluate("(link) => decodeURIComponent(link.pathname)")
    assert Path(target).samefile(tmp_path / "out" / "01-test=1" / "report.html")


def test_names_stay_text(report, tmp_path):
    names = ("<script>alert(1)</script>", "=1+1", 'a"b*/', "<img src=x onerror=alert(1)>")
    name = "</title></script><a href='x'>{{7*7}}"
    first = make_run(tmp_path / "it's $(a) <b>", name=name, classes=names, failures=[names[3]])
    other = make_run(
        tmp_path / "other", (Model(0.7, 1000),), name="other", seed=1, metric="balanced_accuracy"
    )
    page = report(first, other)
    assert page.title() == f"{name} vs other: Pareto report"
    shown = page.locator("#search").inner_text()
    assert [name in shown for name in names] == [True] * 4
    assert shlex.split(page.locator(".export pre").first.inner_text())[2] == first.name
    page.locator("#pareto .trace:has(.errorbar) .point").first.hover(force=True)
    expect(page.locator("#pareto .hovertext")).to_contain_text(name)
    assert page.locator("img[src=x], a[href=x], #pareto a").count() == 0
    assert len(listed(page)) == 5
    expect(page.locator("main > .caution")).to_contain_text(["different data", "different metrics"])


def test_5000_trials_are_listed_a_page_at_a_time(report, tmp_path):
    page = report(make_run(tmp_path / "run", trials=4996))
    page.check("#with-trials")
    expect(page.locator("#matches")).to_have_text("5000 of 5000 within limits")
    expect(page.locator("#table tbody tr")).to_have_count(50)
    page.click("#more")
    expect(page.locator("#table tbody tr")).to_have_count(250)
    page.press("#filter-validation", "End")
    expect(page.locator("#matches")).to_have_text("1 of 5000 within limits")


@pytest.mark.parametrize(
    ("settings", "words", "rows"),
    [
        ({"models": (), "trials": 0, "finished": False}, "No model to recommend yet", 0),
        ({"models": (), "trials": 5, "finished": False}, "float scores", 5),
        (
            {"models": (), "trials": 0, "failures": ["The loss is NaN."] * 3},
            "3 failed with: The loss is NaN.",
            0,
        ),
        ({"models": (Model(0.8, 1000),), "trials": 0, "groups": 0, "costs": ()}, "the only model", 1),
    ],
    ids=["nothing yet", "no export yet", "only failures", "one model"],
)
def test_a_thin_run_still_gives_a_useful_page(report, tmp_path, settings, words, rows):
    page = report(make_run(tmp_path / "run", **settings))
    expect(page.locator(".recommendation")).to_contain_text(words)
    expect(page.locator("#table tbody tr")).to_have_count(rows)
    if rows == 1:
        assert plotted(page, "layout.annotations[0].text") == "limit 20.00 M →"
    expect(page.locator("#search")).to_contain_text("Over 100.0 KB of RAM")
    expect(page.locator(".previews img")).to_have_count(3)
