"""Draws a page: its finding, its tabs, and a card for each chart."""

from collections.abc import Sequence
from typing import Any

from dash import dcc
from flask import Response, abort

from diatlas.dashboard.attachments import attachment, file_stem
from diatlas.dashboard.audit import audit, opened_patient
from diatlas.dashboard.roles import is_analyst, require_analyst
from diatlas.records.writing import as_csv
from diatlas.views.chart import Chart
from diatlas.views.figures.style import image_text
from diatlas.views.html.controls import cluster_key, setter
from diatlas.views.html.markup import Child, Tag, component, icon, markup, tag
from diatlas.views.page import Form, Heading, Page, Tab
from diatlas.views.view import View
from diatlas.views.wording import SYNTHETIC

# Plotly's toolbar offers to send the figure to another host, and its downloads would lack the caption.
_CONFIG = {"displayModeBar": False, "displaylogo": False, "showSendToCloud": False, "showTips": False}
_ZOOM = {
    "displayModeBar": True,
    "modeBarButtons": [["zoom2d", "pan2d", "zoomIn2d", "zoomOut2d", "autoScale2d"]],
}


def draw_page(page: Page, view: View, notices: Child = None) -> list[Any]:
    """The page's open tab: its finding, then its blocks."""
    tab = page.open_tab(view)
    content = tab.content(view)
    opening = tag(
        "header.finding",
        tag("div.above", tag("p.eyebrow", page.title), tab_buttons(page, tab, view)),
        tag("h1", content.finding),
        content.lead,
        tag("div.notices", notices),
    )
    blocks = draw_blocks(content.blocks, page, view)
    # A new id for each page keeps the browser from reusing one page's components for another's.
    return [_element("Div", [markup(opening), *blocks], className="sheet", id=f"sheet-{page.path}")]


def draw_blocks(blocks: Sequence[Any], page: Page, view: View, *, typed: bool = False) -> list[Any]:
    """Blocks as Dash components. `typed` marks a form's answer: the form is then sent for a chart's CSV."""
    drawn: list[Any] = []
    for block in blocks:
        if isinstance(block, Chart):
            drawn.append(_card(block, page, view, typed))
        elif isinstance(block, Form):
            drawn += _form(block, page, view)
        else:
            drawn.append(_section(block) if isinstance(block, Heading) else block)
    return drawn


def tab_buttons(page: Page, opened: Tab, view: View) -> Child:
    """Each button clears the controls that its tab lacks."""
    buttons = [
        setter(
            {key: "" for key in page.controls if key in view.own and key not in (*tab.controls, "show")}
            | {"show": tab.key},
            tab.title,
            aria_pressed=tab is opened,
        )
        for tab in page.tabs
        if tab.offered(view)
    ]
    return tag("div.tabs", buttons, role="group", aria_label="Show") if len(buttons) > 1 else None


def _form(form: Form, page: Page, view: View) -> list[Any]:
    answer = draw_blocks(form.unanswered, page, view, typed=True)
    parts = [
        markup(tag("form.card.asks", form.fields, data_asks=page.path, autoComplete="off", key=page.path)),
        dcc.Store(id=f"{page.path}-asked"),
        _element("Div", answer, id=f"{page.path}-answer", className="sheet answer"),
    ]
    return [_element("Div", parts, className=form.style)] if form.style else parts


def _element(kind: str, children: object, **props: object) -> Any:
    """A component of `dash.html`, whose classes check their arguments at some cost."""
    return component("dash_html_components", kind, children=children, **props)


def graph(figure: dict[str, Any], name: str, *, zoom: bool = False) -> dcc.Graph:
    """The only place where a figure enters a page."""
    config: Any = _CONFIG | (_ZOOM if zoom else {})
    # A figure with square panels states its proportions, and keeps them at any width.
    meta = figure["layout"].get("meta", {})
    aspect = meta.get("aspect")
    size = (
        {"aspectRatio": str(aspect), "height": "auto"} if aspect else {"height": figure["layout"]["height"]}
    )
    size["minWidth"] = meta.get("least_width", 0)
    return dcc.Graph(id=f"figure-{name}", figure=figure, config=config, responsive=True, style=size)


def csv_text(chart: Chart, view: View) -> str:
    table = chart.numbers(view.groups, _patient())
    if filters := filters_in_words(chart, view):
        table = table.assign(filters=filters)
    if view.run and view.run.manifest.synthetic:
        table = table.assign(synthetic=1)
    return as_csv(table)


def send_numbers(blocks: Sequence[Any], name: str, page: Page, view: View) -> Response:
    """The CSV of the chart with this name, once it is audited."""
    chart = next(
        (chart for chart in blocks if isinstance(chart, Chart) and chart.name == name), None
    ) or abort(404)
    if holds_patient_rows(chart):
        require_analyst()
    run = view.run.name if view.run else None
    audit("exported", run=run, patient=opened_patient(), what=f"{page.path}/{name}")
    return attachment(csv_text(chart, view), chart.name, view.run)


def holds_patient_rows(chart: Chart) -> bool:
    return chart.patient_rows or opened_patient() is not None


def _patient() -> str:
    """Whom a download is about. It is said inside the file, and never in its name."""
    return f"Patient {patient}" if (patient := opened_patient()) else ""


def filters_in_words(chart: Chart, view: View) -> str:
    return view.groups.filters_in_words() if view.groups and chart.filtered else ""


def _section(section: Heading) -> Any:
    title = tag("h2", section.title)
    answer = tag("p", section.answer) if section.answer else None
    return markup(tag("header.question", tag("div", title, answer), section.controls))


def _card(chart: Chart, page: Page, view: View, typed: bool) -> Any:
    head = tag(
        "header",
        tag("div", tag("h2", chart.title), tag("p.caption", chart.caption)),
        tag("div.controls", chart.controls) if chart.controls else None,
    )
    withheld = chart.small_groups_note(view.groups, view.limit)
    foot = tag(
        "footer",
        tag(
            "details.how",
            tag("summary", icon("info"), "How to read this"),
            tag("p", f"{chart.how} {chart.hint}".strip()),
        ),
        tag("p.withheld", withheld) if withheld else None,
        _downloads(chart, page, view, [_patient(), chart.caption, withheld], typed),
    )
    parts: list[Any] = [markup(head, cluster_key(chart.legend) if chart.legend else None)]
    if figure := chart.page_figure or chart.draw_figure():
        figure = figure | {"layout": figure["layout"] | ({"showlegend": False} if chart.legend else {})}
        drawn = graph(figure, chart.name, zoom=chart.zoom)
        # A wide figure scrolls in this box, which a keyboard must be able to reach.
        box: dict[str, Any] = {"className": "plot", "tabIndex": 0, "role": "group", "aria-label": chart.title}
        parts.append(chart.embed(drawn) if chart.embed else _element("Div", drawn, **box))
    parts.append(markup(chart.draw_body(), foot))
    return _element(
        "Section", parts, id=f"card-{chart.name}", className="card half" if chart.half else "card"
    )


def _downloads(chart: Chart, page: Page, view: View, notes: list[str], typed: bool) -> Tag | None:
    withheld = holds_patient_rows(chart) and not is_analyst()
    if withheld and not chart.figure:
        return None
    synthetic = SYNTHETIC if view.run and view.run.manifest.synthetic else ""
    notes = [filters_in_words(chart, view), *notes, synthetic]
    stem = file_stem(chart.name, view.run)
    described = image_text(stem, chart.title, notes, chart.key(view.groups), chart.context)
    images = (
        tag("button", kind.upper(), type="button", data_image=kind, data_text=described)
        for kind in ("svg", "png")
        if chart.figure
    )
    address = view.link(f"numbers/{page.path}/{chart.name}.csv", view.query)
    numbers = (
        tag("button", "CSV", type="button", data_save=address, data_file=f"{stem}.csv")
        if typed
        else tag("a", "CSV", href=address, download="")
    )
    offers = [images, None if withheld else numbers]
    return tag("div.downloads", icon("download"), offers, role="group", aria_label="Download")
