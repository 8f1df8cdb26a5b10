"""Puts a run's chapters into one HTML page, with everything that it needs inside it."""

import base64
import hashlib
import re
from collections.abc import Iterable
from dataclasses import dataclass
from importlib.resources import files
from itertools import chain
from pathlib import Path

import jinja2
import orjson

from diatlas.analyses import ANALYSES
from diatlas.models.parallel import ready_for_threads
from diatlas.records.writing import as_csv
from diatlas.reporting import methods
from diatlas.reporting.appendix import appendix
from diatlas.reporting.contents import ReportContents
from diatlas.reporting.flow import flow_chart
from diatlas.reporting.released import Variants, released_blocks
from diatlas.store.home import StoredRun
from diatlas.views.analysis import Chapter, Paper
from diatlas.views.chart import Chart
from diatlas.views.comparison.report import chapters as validation_chapters
from diatlas.views.disclosure.gate import LEAST_LIMIT
from diatlas.views.disclosure.small_groups import ROUNDED_TO
from diatlas.views.figures.style import image_text
from diatlas.views.html.controls import cluster_key
from diatlas.views.html.markup import as_html
from diatlas.views.inclusion import included_chart
from diatlas.views.overlap.page import chapters as overlap_chapters
from diatlas.views.page import Heading
from diatlas.views.registry import VIEWS, groupings
from diatlas.views.summary.page import chapters as summary_chapters
from diatlas.views.view import View, run_of
from diatlas.views.wording import SYNTHETIC, VERDICTS

MARK = '<meta name="generator" content="Diatlas report">'
_TEMPLATE = Path(__file__).parent / "template"
_TYPEFACE = files("diatlas") / "assets" / "fonts" / "inter.woff2"
_SCRIPTS = (
    files("plotly") / "package_data" / "plotly.min.js",
    files("diatlas") / "assets" / "downloads.js",
    files("diatlas") / "assets" / "manuscript.js",
    _TEMPLATE / "report.js",
)


@dataclass(frozen=True)
class _Method:
    """An analysis's part of the Methods section."""

    analysis: str
    chapter: Chapter
    included: Variants
    settings: list[str]
    paper: Paper


def write_report(run: StoredRun, limit: int, *, si: bool = False) -> str:
    """Returns the report as HTML. A `limit` can make it stricter, and never looser."""
    run.require_results()
    view = View.of(run, max(limit, LEAST_LIMIT), si=si)
    with ready_for_threads():
        done = {name: list(each.chapters(view)) for name, each in VIEWS.items() if view.has(each.analysis)}
        chapters = [*summary_chapters(view), *chain(*done.values()), *overlap_chapters(view)]
        chapters += validation_chapters(view)
        released = [list(released_blocks(each, view)) for each in chapters]
    described = [_method(view, name, each) for name in done for each in done[name] if each.methods]
    contents = ReportContents()  # which numbers things as they are added, so in the order of the page
    flow = contents.add("findings", [_flows(view, described)])
    blocks = {each.name: contents.add(each.name, own) for each, own in zip(chapters, released, strict=True)}
    included = [contents.add("methods", [each.included]) for each in described]
    appended, guidelines = appendix(view, contents)
    charts = [chart for place in contents.places for chart in place.variants.charts.values()]
    scripts = [script.read_text(encoding="utf-8") for script in _SCRIPTS]
    template = _environment().get_template("report.html")
    return template.render(
        run=run.name,
        fitted=run.manifest.created,
        versions=run.manifest.versions,
        synthetic=run.manifest.synthetic and SYNTHETIC,
        limit=view.limit,
        chapters=chapters,
        blocks=blocks,
        absent={each.title: _why_absent(run, name) for name, each in ANALYSES.items() if name not in done},
        records=methods.records_paragraph(run),
        methods=described,
        flow=flow,
        included=included,
        appendix=appended,
        guidelines=guidelines,
        position={id(chart): at for at, chart in enumerate(charts)},
        embedded=_embedded(run, charts),
        scripts=scripts,
        typeface=base64.b64encode(_TYPEFACE.read_bytes()).decode(),
        hashes=[base64.b64encode(hashlib.sha256(each.encode()).digest()).decode() for each in scripts],
    )


def _why_absent(run: StoredRun, name: str) -> str:
    """Says why an analysis has no chapter, without quoting an error or a count, which could reveal data."""
    outcome = run.status(ANALYSES[name])
    if outcome.status != "skipped":
        return "Its fit failed." if outcome.status == "failed" else "Its fit has not finished."
    if run.attrition(ANALYSES[name]) is not None:
        return "Too few patients were eligible."
    reason = outcome.reason or ""
    return "The records cannot support it." if re.search(r"\b\d", reason) else reason


def _method(view: View, name: str, chapter: Chapter) -> _Method:
    included = {each.option: included_chart(view, name, each) for each in chapter.inclusions}
    settings = methods.settings_lines(run_of(view), name)
    return _Method(name, chapter, Variants(included), settings, VIEWS[name].paper)


def _flows(view: View, described: Iterable[_Method]) -> Variants:
    """A flow diagram for each table of who was included."""
    found, clusters = {}, {name: each.groups for name, each in groupings(view).items()}
    for method in described:
        groups, title = clusters.get(method.analysis), method.chapter.title
        for option, table in method.included.charts.items():
            found[title + f", {option}" * bool(option)] = flow_chart(title, table, groups, view.gate)
    return Variants(found)


def _embedded(run: StoredRun, charts: Iterable[Chart]) -> str:
    """The figures, and the released tables that they were drawn from, as JSON that cannot end its script."""
    synthetic, parts = run.manifest.synthetic, []
    for chart in charts:
        name = f"diatlas-{chart.name}" + "-synthetic" * synthetic
        notes = [chart.caption, f"Counts are rounded to {ROUNDED_TO}", SYNTHETIC * synthetic]
        table = chart.numbers(None).assign(**{"synthetic": 1} if synthetic else {})
        image = image_text(name, chart.title, notes, chart.legend, chart.context)
        parts.append({"name": name, "csv": as_csv(table), "figure": chart.draw_figure(), "image": image})
    return orjson.dumps(parts).decode().replace("<", "\\u003c")


def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_TEMPLATE),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals |= {
        "id": id,
        "cluster_key": cluster_key,
        "VERDICTS": VERDICTS,
        "ROUNDED_TO": ROUNDED_TO,
    }
    environment.filters["html"] = as_html
    environment.tests["heading"] = lambda block: isinstance(block, Heading)
    return environment
