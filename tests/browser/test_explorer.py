"""Latent space: the lasso, the selection that it carries to other pages, and single dots."""

from urllib.parse import parse_qs, urlsplit

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

from diatlas.views.outlines import MOST_CORNERS
from tests.browser.test_pages import TABLET, choose, download
from tests.pages.examples import example

PATIENTS = example()[0].patients
PLOT = "#figure-map .js-plotly-plot"


def open_map(visit, site, address="latent", **options):
    page = visit(site, address, **options)
    expect(page.locator("#figure-map .annotation").first).to_be_visible()
    return page


def pixels(page, places):
    script = """(plot, places) => {
        const { x, y } = plot.querySelector(".nsewdrag").getBoundingClientRect();
        const { xaxis, yaxis } = plot._fullLayout;
        return places.map(([across, up]) => [x + xaxis.d2p(across), y + yaxis.d2p(up)]);
    }"""
    return page.locator(PLOT).evaluate(script, np.asarray(places, float).tolist())


def drag(page, places):
    first, *others = pixels(page, places)
    page.mouse.move(*first)
    page.mouse.down()
    for pixel in others:
        page.mouse.move(*pixel)
    page.mouse.up()


def swipe(page, start, end):
    """A drag by a finger, which the browser would otherwise take for scrolling."""
    session = page.context.new_cdp_session(page)
    for at, (x, y) in enumerate(np.linspace(*pixels(page, [start, end]), 4)):
        touch = {"type": "touchMove" if at else "touchStart", "touchPoints": [{"x": x, "y": y}]}
        session.send("Input.dispatchTouchEvent", touch)
    session.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})


def dots(page):
    script = "plot => plot._fullData.filter(trace => trace.marker).map(trace => [trace.name, trace.x.length])"
    return dict(page.locator(PLOT).evaluate(script))


def test_a_lasso_posts_its_outline_and_is_carried_restored_and_private(visit, example_site):
    page = open_map(
        visit, example_site, "latent?versus=neighbours-0123abcd_0_0_1_0_1_1"
    )  # left over, and dropped
    other = open_map(visit, example_site)
    finding, requests = other.locator("h1").inner_text(), []
    page.on("request", lambda request: requests.append(request))
    turn = np.linspace(0, 2 * np.pi, MOST_CORNERS + 8, endpoint=False)
    drag(page, np.c_[8 + 3 * np.cos(turn), -1.5 + 3 * np.sin(turn)])
    expect(page.locator("h1")).to_contain_text("Beside the rest, these")
    expect(page.locator("h1")).to_contain_text("higher")
    expect(page.locator("#figure-map-courses .legendtext")).to_have_text(["Selection", "The rest"])

    with page.expect_download() as started:
        page.get_by_text("Download these patients").click()
    chosen = PATIENTS["patient_id"].isin(pd.read_csv(started.value.path())["patient_id"])
    distance = np.hypot(PATIENTS["x"] - 8, PATIENTS["y"] + 1.5)
    assert chosen[distance < 2.9].all()
    assert not chosen[distance > 3.1].any()
    expect(page.locator("h1")).to_contain_text(f"these {chosen.sum()} patients")
    assert max(len(request.post_data or "") for request in requests) < 2000
    assert not any("map/dots" in request.url for request in requests)
    assert parse_qs(urlsplit(page.url).query)["group"][0].count("_") == 2 * MOST_CORNERS
    assert "patient-" not in page.url

    link, words, count = page.url, page.locator("h1").inner_text(), page.locator(".count").inner_text()
    other.reload()
    expect(other.locator("h1")).to_have_text(finding)
    expect(other.locator(".count")).to_have_text("400 of 400 patients")
    other.goto(link)
    expect(other.locator("h1")).to_have_text(words)
    expect(other.locator("#figure-map .shapelayer path")).to_have_count(2)
    other.get_by_role("button", name="Clear the selection").click()
    expect(other.locator("h1")).to_have_text(finding)

    page.locator("nav").get_by_text("Trajectories").click()
    expect(page.locator("#card-course")).to_be_visible()
    expect(page.locator(".count")).to_have_text(count)
    assert pd.read_csv(download(page, "course", "CSV").path())["filters"][0] == "Selection: drawn on the map"
    choose(page, "Selection", "Remove it")
    expect(page.locator(".count")).to_have_text("400 of 400 patients")


def test_a_box_against_a_second_group_follows_into_other_projections(visit, example_site):
    page = open_map(visit, example_site, viewport=TABLET, has_touch=True)
    page.get_by_role("button", name="Move").click()
    (before,) = pixels(page, [(5.5, 1)])
    drag(page, [(5, 0), (5.3, 0.5), (5.5, 1)])
    page.get_by_role("button", name="Box").click()
    moved = pixels(page, [(0, 0)])
    assert pixels(page, [(5, 0)])[0] == pytest.approx(before, abs=2)
    drag(page, [(-1, -1), (2, 4)])
    page.get_by_role("button", name="A second group").click()
    expect(page.locator(".sides")).to_contain_text("Now draw the second group")
    page.locator(PLOT).scroll_into_view_if_needed()
    assert pixels(page, [(0, 0)])[0][0] == pytest.approx(moved[0][0], abs=2)
    swipe(page, (6, -5), (11, 0))
    expect(page.locator("h1")).to_contain_text("Beside the second group")
    expect(page.locator("h1")).to_contain_text("lower")
    sizes = [int(text) for text in page.locator(".sides .muted").all_inner_texts()]
    for size, inside in zip(sizes, ["-1 < x < 2 and -1 < y < 4", "6 < x < 11 and -5 < y < 0"], strict=True):
        assert abs(size - len(PATIENTS.query(inside))) <= 3  # a corner falls on a whole pixel
    page.locator(".ranked").get_by_role("button", name="Insulin").click()
    expect(page.locator("#card-map-courses h2")).to_have_text("Insulin over time")
    assert page.evaluate("document.documentElement.scrollWidth") <= TABLET["width"]
    page.get_by_role("button", name="Components").click()
    expect(page.locator("#figure-map .xtitle")).to_contain_text("of the variance")
    assert dots(page)["Not selected"] == 400 - sum(sizes)
    page.get_by_role("button", name="3-D").click()
    expect(page.locator("#figure-map .gl-container canvas").last).to_be_visible()
    expect(page.locator("#figure-map #scene")).to_be_visible()


def test_the_colour_and_the_second_group_are_there_on_return(visit, example_site):
    page = open_map(visit, example_site, "latent?colour=ckd")
    page.get_by_role("button", name="Box").click()
    drag(page, [(-1, -1), (2, 4)])
    page.get_by_role("button", name="A second group").click()
    expect(page.locator(".sides")).to_contain_text("Now draw the second group")
    page.locator(PLOT).scroll_into_view_if_needed()
    drag(page, [(6, -4), (10, 0)])
    expect(page.locator("h1")).to_contain_text("Beside the second group")
    page.locator("nav").get_by_text("Clusters").click()
    expect(page.locator(".cluster-cards")).to_be_visible()
    page.locator("nav").get_by_text("Latent space").click()
    expect(page.locator("h1")).to_contain_text("Beside the second group")
    expect(page.locator("#figure-map .legendtext")).to_have_text(["No", "Yes"])


def ranges(page):
    return page.locator(PLOT).evaluate(
        "({ _fullLayout: { xaxis, yaxis } }) => [...xaxis.range, ...yaxis.range]"
    )


def test_a_zoom_outlasts_a_colour_a_filter_and_a_click_but_not_the_projection(visit, example_site):
    page = open_map(visit, example_site)
    whole = ranges(page)
    page.locator('.modebar-btn[data-title="Zoom out"]').click()
    zoomed = pytest.approx(ranges(page), abs=0.01)
    assert whole != zoomed
    choose(page, "Colour by", "Insulin")
    expect(page.locator("#figure-map .legendtext")).to_have_text(["No", "Yes"])
    assert ranges(page) == zoomed
    page.evaluate("dash_clientside.address.edit((query) => query.set('sex', 'male'))")
    expect(page.locator("#figure-map .legendtext")).to_have_text(["Not selected", "No", "Yes"])
    assert ranges(page) == zoomed
    (pixel,) = pixels(page, PATIENTS.query("sex == 'male'")[["x", "y"]].head(1))
    page.mouse.move(*pixel)
    expect(page.get_by_role("tooltip")).to_be_visible()
    page.mouse.click(*pixel)
    expect(page.locator("#figure-map .annotation")).to_have_count(2 * 3 + 9)
    assert ranges(page) == zoomed
    page.get_by_role("button", name="Components").click()
    expect(page.locator("#figure-map .xtitle")).to_contain_text("of the variance")
    components = ranges(page)
    for button in ("Zoom in", "Reset axes"):
        page.locator(f'.modebar-btn[data-title="{button}"]').click()
    assert ranges(page) == pytest.approx(components, rel=0.05)


@pytest.mark.parametrize(
    "redraw",
    [
        "plot => Plotly.relayout(plot, { autosize: true }).then(() => {})",
        "() => dash_clientside.address.edit((query) => query.set('colour', 'ckd'))",
    ],
    ids=["resized", "recoloured"],
)
def test_a_pan_outlasts_a_redrawing_in_its_middle(visit, example_site, redraw):
    page = open_map(visit, example_site)
    page.get_by_role("button", name="Move").click()
    start, middle, end = pixels(page, [(5, 0), (5.5, 0.5), (6, 1)])
    before = np.array(ranges(page))
    page.mouse.move(*start)
    page.mouse.down()
    page.mouse.move(*middle)
    page.locator(PLOT).evaluate(redraw)
    expect(page.locator("#figure-map .legendtext")).to_have_count(2 * ("colour" in redraw))
    page.mouse.move(*end)
    page.mouse.up()
    page.get_by_role("button", name="Lasso").click()
    assert ranges(page) == pytest.approx(before - 1, abs=0.05)


def test_a_name_that_meets_another_label_is_moved_and_not_hidden(visit, example_site):
    page = open_map(visit, example_site)
    # The second letter and its name are put right under the first.
    page.locator(PLOT).evaluate("""(plot) => {
        const [{ x, y }] = plot.layout.annotations, shifts = [0, -22, -24, -46];
        const annotations = shifts.map((yshift, at) => ({ ...plot.layout.annotations[at], x, y, yshift }));
        return Plotly.relayout(plot, { annotations });
    }""")
    _, name, letter, _ = page.locator("#figure-map .annotation text").all()
    expect(name).to_be_visible()
    assert name.bounding_box()["y"] + name.bounding_box()["height"] < letter.bounding_box()["y"]


def test_the_map_greys_takes_colours_and_opens_a_patient(visit, example_site):
    page = open_map(visit, example_site, "latent?cluster=B")
    expect(page.locator("#figure-map .annotation")).to_have_text(["B", "Group 2"])
    selected = int(page.locator(".count strong").inner_text())
    assert dots(page) == {"Not selected": 400 - selected, "B · Group 2": selected}
    expect(page.locator(".modebar-btn")).to_have_count(3)
    assert "Share" not in page.locator(".modebar").inner_html()
    choose(page, "Colour by", "Age")
    expect(page.locator("#figure-map .colorbar")).to_contain_text("Age (years)")
    choose(page, "Colour by", "Insulin")
    expect(page.locator("h1")).to_contain_text("The share on insulin is")
    expect(page.locator("#figure-map .legendtext")).to_have_text(["Not selected", "No", "Yes"])
    assert "Synthetic data" in download(page, "map", "SVG").path().read_text()

    page.get_by_role("link", name="Clear").click()
    expect(page.locator("#figure-map .legendtext")).to_have_text(["No", "Yes"])
    page.locator(PLOT).scroll_into_view_if_needed()
    patient = PATIENTS.loc[PATIENTS["x"].idxmax()]
    (pixel,) = pixels(page, [patient[["x", "y"]]])
    page.mouse.move(*pixel)
    expect(page.get_by_role("tooltip")).to_contain_text(f"{patient['age']:.1f} years")
    page.mouse.click(*pixel)
    expect(page.locator(".dot h3")).to_have_text(f"Patient {patient['patient_id']}")
    latent = example()[0].latent.set_index("patient_id")
    nearest = ((latent - latent.loc[patient["patient_id"]]) ** 2).sum(axis=1).nsmallest(9).index[1:]
    expect(page.locator(".dot tbody th")).to_have_text(list(nearest))
    assert "patient-" not in page.get_by_text("Open this patient").get_attribute("href")


def test_pathways_and_the_overlap_are_drawn(visit, demo_site):
    page = visit(demo_site, "trajectories")
    page.locator(".tabs").get_by_text("Treatment pathways").click()
    labels = page.locator("#figure-pathways .node-label")
    for end in ("Metformin", "No further change", "Died"):
        expect(labels.filter(has_text=end).first).to_be_visible()
    page.locator("#card-pathway-steps button.named").first.click()
    expect(page.locator("#card-pathways h2")).to_have_text("Treatment pathways in cluster A")
    page.locator("nav").get_by_text("Overlap").click()
    expect(page.locator("#figure-overlap .annotation")).to_contain_text(["Trajectory clusters", "Gower"])
    page.get_by_role("button", name="Trajectory clusters × Glucose subtypes").click()
    expect(page.locator("#card-overlap-table h2")).to_have_text("Trajectory clusters × Glucose subtypes")


def test_an_outline_drawn_straight_after_a_click_keeps_the_zoom(visit, example_site):
    page = open_map(visit, example_site)
    page.locator('.modebar-btn[data-title="Zoom out"]').click()
    page.get_by_role("button", name="Box").click()
    zoomed, (start, end) = ranges(page), pixels(page, [(-4, -3), (3, 5)])
    page.mouse.click(*start)
    page.mouse.down()
    page.mouse.move(*end)
    page.mouse.up()
    expect(page.locator("h1")).to_contain_text("Beside the rest")
    assert ranges(page) == pytest.approx(zoomed, abs=0.01)
