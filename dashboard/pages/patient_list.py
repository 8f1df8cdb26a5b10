"""My patients: those who pass the filters, a screenful at a time. It is audited, and never cached."""

import math
from dataclasses import replace

from flask import Blueprint, Response, abort

from diatlas.dashboard.attachments import attachment
from diatlas.dashboard.audit import audit
from diatlas.dashboard.roles import require_analyst
from diatlas.dashboard.screen import screen_at
from diatlas.dashboard.states import without_run
from diatlas.models.latest.follow_up import CURRENT
from diatlas.models.latest.results import SLOPE_YEARS
from diatlas.records.writing import as_csv
from diatlas.views.html.controls import link, panel, picker, setter, switch
from diatlas.views.html.markup import Child, Tag, icon, tag
from diatlas.views.latest.cells import STALE_MONTHS, patients_table
from diatlas.views.latest.facets import STATUS
from diatlas.views.latest.links import AMONG, PATH
from diatlas.views.latest.listing import ADD, SORT, PatientList
from diatlas.views.latest.records import LAST_DAY, everyone_of, followed_of, tested_variables
from diatlas.views.page import Page, PageContent, Tab
from diatlas.views.registry import VIEWS, with_groups
from diatlas.views.view import View, run_of
from diatlas.views.wording import counted, day_text, in_sentence

ROWS = 25
_HOW = (
    "Each result is the patient's latest, with its date, which is coloured if it is over "
    f"{STALE_MONTHS} months old. The curve has the last {SLOPE_YEARS} years' results. An arrow marks a slope "
    "that is more than noise; point at it for the rate. A change of treatment is the start or stop of a "
    "glucose-lowering class, or a change of its dose, and never a renewal. For someone who has died or left, "
    "the age and drugs are those of their last day. Each showing of this list is audited. " + LAST_DAY
)

routes = Blueprint("list", __name__)


def _narrowed(view: View) -> View:
    """The patients of the analysis that the address names, exactly as its own pages count them."""
    name = view.own.get(AMONG, [""])[0]
    whole = replace(view, own=view.shared)
    if not (name in VIEWS and view.has(VIEWS[name].analysis) and VIEWS[name].groups(whole)):
        name, view = "", replace(view, own={key: each for key, each in view.own.items() if key != AMONG})
    return replace(with_groups(whole, name, PAGE), own=view.own)


def _content(view: View) -> PageContent:
    if view.groups is None:
        return without_run(view)
    listing = PatientList(view, view.groups)
    total, lead = len(listing.rows), _lead(listing)
    if not total:
        return PageContent("No patient matches these filters.", [], lead)
    pages, asked = math.ceil(total / ROWS), view.own.get("page", [""])[0]
    page = min(max(int(asked), 1), pages) if asked.isdecimal() and len(asked) < 10 else 1
    rows = listing.rows[(page - 1) * ROWS : page * ROWS]
    audit("listed", run=run_of(view).name, patients=everyone_of(view).ids.iloc[rows].tolist(), what=PATH)
    first = (page - 1) * ROWS + 1
    card = panel(
        "patient-list",
        f"On {day_text(followed_of(view).last_day)}, the extract's last day",
        f"{first:,} to {first + len(rows) - 1:,} of {total:,}",
        _controls(listing),
        patients_table(listing, rows),
        _pager(view, page, pages),
        _footer(view),
    )
    matching = (
        f"match{'es' * (total == 1)}" if view.groups.filters else f"{'is' if total == 1 else 'are'} listed"
    )
    return PageContent(f"{counted(total, 'patient')} {matching}.", [card], lead)


def _lead(listing: PatientList) -> Child:
    """The filters in words, and whom the list holds or lacks that a clinician might not expect."""
    view, groups, notes = listing.view, listing.groups, list[Child]()
    gone = int((followed_of(view).status[listing.rows] != CURRENT).sum())
    if gone and STATUS not in groups.chosen:
        words = f"{gone:,} of them {'has' if gone == 1 else 'have'} died or left. "
        notes.append([words, setter({STATUS: "current"}, "Keep only current patients")])
    if name := view.own.get(AMONG, [""])[0]:
        words = f"Only those in the analysis of {in_sentence(VIEWS[name].analysis.title)} are listed. "
        if any(key in ("age", "duration") or key.startswith("has.") for key in groups.chosen):
            words += "Its filters on age, duration, conditions and drugs can go by an earlier time. "
        notes.append([words, setter({AMONG: ""}, "Look among everyone")])
    if view.waiting:
        notes.append(f"Not applied here: {'; '.join(view.waiting.values())}.")
    words = (
        groups.filters_in_words()
        or "Narrow the list with the filters above. “Latest” has the results and drugs"
    )
    return [tag("p.lead", f"{words}."), tag("div.notices", (tag("p.notice", each) for each in notes))]


def _controls(listing: PatientList) -> Tag:
    (key, falling), view = listing.order, listing.view
    orders = {"-" * falling + name: each.label for name, each in listing.orders.items()}
    chosen = "-" * falling + key
    added = view.choice(ADD, ["", *tested_variables(view)])
    others = {
        name: each.label
        for name, each in tested_variables(view).items()
        if name == added or name not in listing.results
    }
    return tag(
        "div.controls",
        picker(SORT, "Sort by", {"": orders}, chosen),
        switch(SORT, "Order", {f"-{key}": "High first", key: "Low first"}, chosen),
        picker(ADD, "Also show", {"": {"": "Nothing", **others}}, added) if others else None,
    )


def _pager(view: View, page: int, pages: int) -> Child:
    def to(number: int, words: str) -> Child:
        if number == page or not 1 <= number <= pages:
            return tag("span.muted", words)
        return link(view.link(PATH, {**view.query, "page": [str(number)]}), words, data_top="")

    steps = [
        to(1, "First"),
        to(page - 1, "Previous"),
        f"Page {page:,} of {pages:,}",
        to(page + 1, "Next"),
        to(pages, "Last"),
    ]
    return tag("div.pager", steps, role="group", aria_label="Pages of the list") if pages > 1 else None


def _footer(view: View) -> Tag:
    how = tag("details.how", tag("summary", icon("info"), "How to read this"), tag("p", _HOW))
    numbers = tag("a", "CSV of the whole list", href=view.link(f"{PATH}.csv", view.query), download="")
    download = tag("div.downloads", icon("download"), numbers, role="group", aria_label="Download")
    return tag("footer", how, download if view.analyst else None)


PAGE = Page(PATH, "My patients", [Tab("", "List", _content, (AMONG, SORT, ADD, "page"))], narrowed=_narrowed)


@routes.get(f"/{PATH}.csv")
def download() -> Response:
    require_analyst()
    screen = screen_at(PAGE)
    view = screen.view
    if screen.state or view.groups is None:
        abort(404)
    if screen.ignored or view.waiting:  # a file has no room for the notice, and would hold the wrong patients
        abort(400, "Part of this link does not apply to this run. Open the list, and download it from there.")
    run, table = run_of(view), PatientList(view, view.groups).table()
    audit("exported", run=run.name, patients=table["patient_id"].tolist(), what=PATH)
    table["as_of"] = followed_of(view).last_day
    if filters := view.groups.filters_in_words():
        table["filters"] = filters
    return attachment(as_csv(table.assign(synthetic=1) if run.manifest.synthetic else table), "patients", run)
