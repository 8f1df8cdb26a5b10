"""Places an uploaded cohort's patients, and compares its shares and profiles with the run's."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import pandas as pd

from diatlas.analyses import ANALYSES
from diatlas.dashboard.pages.data import upload as upload_page
from diatlas.dashboard.pages.data.forms import discard_button, submit, upload_form
from diatlas.dashboard.pages.data.runs import drop_zone
from diatlas.dashboard.pages.data.waiting import results_address, upload_list
from diatlas.dashboard.roles import is_analyst
from diatlas.records.errors import InputError
from diatlas.store import placed_uploads
from diatlas.store.home import Home
from diatlas.store.uploads import Upload, open_upload, uploads
from diatlas.views.chart import Chart
from diatlas.views.comparison.cohorts import MOST_SHUFFLED
from diatlas.views.comparison.figures import profiles_figure
from diatlas.views.comparison.protected import CORRELATIONS, cohort_profiles, cohort_shares, mark_prefix
from diatlas.views.disclosure.small_groups import Summary, headcount, is_small, without_groups
from diatlas.views.html.controls import colour_badge, link, panel, switch
from diatlas.views.html.markup import Child, markup, tag
from diatlas.views.html.tables import count, table
from diatlas.views.page import PageContent
from diatlas.views.patient.loading import other_k
from diatlas.views.view import View, run_of
from diatlas.views.wording import NOTHING, number, percent


def content(view: View) -> PageContent:
    """The tab: the place to drop files, an upload on its way to being placed, or its results."""
    run = run_of(view)
    if not is_analyst():
        return PageContent(
            "Only analysts upload a cohort.", [], tag("p.lead", "You can type in a single patient.")
        )
    if "upload" not in view.own:
        return _opening(view)
    back = link(view.link("patient", {**view.shared, "show": ["cohort"]}), "Back to all uploads")
    try:
        upload = open_upload(Home(view.settings.home), view.own["upload"][0])
    except InputError as error:
        return PageContent(str(error), [], tag("p.lead", back))
    k = other_k(view)
    if tables := placed_uploads.placed(upload, run, k):
        return _placed(view, upload, tables, upload_page.upload_lead(upload, back))
    place = upload_form(
        "assign", upload, submit("Place these patients"), run=run.name, stamp=run.manifest.id, k=k
    )
    caption = (
        "Those unlike anyone in the run are declined. The files stay on the server until you discard them."
    )
    title = f"Place them with the run “{run.name}”" + (f", in {k} trajectory clusters" if k else "")
    next_step = panel("place", title, caption, place)
    return upload_page.content(view, upload, back, next_step)


def _opening(view: View) -> PageContent:
    """The place to drop files, above the earlier uploads that wait or were placed with this run."""
    run = run_of(view)
    caption = "In any format that a fit reads. They are read as this run's were, and the run does not change."
    blocks = [panel("add", "Add the new patients' records", caption, drop_zone())]
    found = uploads(Home(view.settings.home))
    if earlier := [each for each in found if placed_uploads.is_placed(each, run) or not each.runs()]:
        blocks.append(
            upload_list(view, "Earlier uploads", earlier, partial(results_address, view, run, other_k(view)))
        )
    lead = "Each patient is placed with the run's frozen steps, and the two cohorts are then compared."
    return PageContent("Place another cohort in this run's clusters.", blocks, tag("p.lead", lead))


def _placed(view: View, upload: Upload, tables: Mapping[str, pd.DataFrame], lead: Child) -> PageContent:
    summary = tables["summary"]
    shares, profiles = (tables.get(f"cohort_{name}", summary[:0]) for name in ("shares", "profiles"))
    options = {name: ANALYSES[name].title for name in shares["analysis"]}
    done = summary.dropna(subset="table").to_dict("records")
    blocks: list[Any] = [_patients(view, row, tables[row["table"]]) for row in done]
    skipped = [
        tag("p.caption", f"{ANALYSES[row['analysis']].title}: {row['reason']}")
        for row in summary[summary["status"] == "skipped"].to_dict("records")
    ]
    blocks.append(
        panel(
            "stopped",
            "The uploaded files",
            "Discarding them deletes these results too.",
            skipped,
            tag("div.actions", discard_button(upload)),
        )
    )
    if not options:
        return PageContent("Nobody in these records could be placed in a cluster.", blocks, lead)
    chosen = view.choice("analysis", options)
    shares, profiles = (each[each["analysis"] == chosen] for each in (shares, profiles))
    prefix = mark_prefix(view, chosen)
    both, compared = cohort_shares(shares, view.limit, prefix), cohort_profiles(profiles, view.limit, prefix)
    denominator = " and ".join(
        f"{headcount(shares[f'{cohort}_patients'], view.limit)} {words}"
        for cohort, words in (("new", "new patients"), ("run", "of the run"))
    )
    charts = [_shares(both, denominator), _profiles(compared, denominator)]
    chooser = [markup(tag("div", switch("analysis", "Analysis", options, chosen)))] * (len(options) > 1)
    address = view.link("validation", {**view.keeping("run", "units"), "upload": [upload.id]})
    words = "Placing cannot show that the clusters hold here. "
    test = tag("p.lead", tag("span", words, link(address, "Test them by clustering this cohort afresh")))
    return PageContent(_finding(both), [*chooser, *charts, *blocks], [test, lead])


def _finding(shares: Summary) -> str:
    run, new = (shares.table[shares.table["cohort"] == each].set_index("cluster") for each in ("run", "new"))
    if not (placed := new["patients"].sum()) or run["value"].isna().all():
        return "Too few patients were placed to compare the cohorts."
    # A cluster that has all but vanished is withheld, and is still the finding.
    gaps = (new["value"] - run["value"]).abs().fillna(run["value"] - 100 * shares.limit / placed)
    widest = str(gaps.idxmax())
    own = f"{shares.limit} or fewer" if new["withheld"][widest] else percent(new["value"][widest])
    words = (
        f"Shares differ most in cluster {widest}, with {own} of the new cohort "
        f"and {percent(run['value'][widest])} of the run's"
    )
    if (pairs := new[list(CORRELATIONS)].dropna()).empty:
        return f"{words}."
    least, shuffled = (number(each, 2) for each in min(pairs.to_numpy().tolist()))
    return f"{words}; the least alike of the profiles correlate at {least}, and at {shuffled} if shuffled."


def _shares(summary: Summary, denominator: str) -> Chart:
    run, new = (summary.table[summary.table["cohort"] == each].to_dict("records") for each in ("run", "new"))

    def cell(row: Mapping[Any, Any]) -> Child:
        if row["withheld"] or pd.isna(row["value"]):
            return "too few" if row["withheld"] else NOTHING
        return [
            percent(row["value"]),
            tag("span.aside", f"{row['low']:.0f} to {row['high']:.0f} · {count(row['patients'])}"),
        ]

    rows = (
        [
            tag("span.member", colour_badge(old["cluster"]), old["name"]),
            cell(old),
            cell(own),
            [
                number(own["profile_correlation"], 2),
                tag("span.aside", f"{number(own['shuffled_correlation'], 2)} if shuffled"),
            ],
        ]
        for old, own in zip(run, new, strict=True)
    )
    return Chart(
        name="cohort-shares",
        title="Share in each cluster",
        denominator=denominator,
        how=(
            "Under each share are its 95% interval and its patients. Those declined, and those with less "
            "follow-up than the run asked for, are left out. The correlation is between the cluster's "
            "standardised profile in the two cohorts. Placing makes profiles alike by itself, so under it is "
            "its value once each variable is shuffled between the new patients and they are placed again. "
            f"That takes up to {MOST_SHUFFLED:,} of them, drawn at random."
        ),
        summary=summary,
        body=table(["Cluster", "The run", "New cohort", "Correlation"], rows),
        half=True,
    )


def _profiles(summary: Summary, denominator: str) -> Chart:
    return Chart(
        name="cohort-profiles",
        title="Each cluster's profile in the two cohorts",
        units="Standard deviations from the run's mean",
        denominator=denominator,
        how=(
            "A dot is one cluster's mean of one variable, condition or drug, and lies on the dotted line if "
            "the cohorts agree. Placing patients by these variables makes the profiles alike by "
            "itself. The test that can fail is on the Validation page."
        ),
        summary=summary,
        figure=profiles_figure(summary.table),
        half=True,
    )


def _patients(view: View, outcome: Mapping[Any, Any], patients: pd.DataFrame) -> Chart:
    # Someone placed at one visit or horizon counts as placed.
    reasons = patients.fillna({"reason": ""}).sort_values("reason").drop_duplicates("patient_id")["reason"]
    if "visits_outside" in patients:
        cut = (reasons == "") & (patients["visits_outside"] > 0)
        reasons = reasons.mask(cut, "Placed without their visits outside the window")
    tally = reasons.replace("", "Placed").value_counts()
    rows = (
        [str(words), f"{view.limit} or fewer" if is_small(each, view.limit) else count(each)]
        for words, each in tally.items()
    )
    return Chart(
        name=outcome["table"],
        title=f"{ANALYSES[outcome['analysis']].title}: who was placed",
        denominator=f"{headcount(tally, view.limit)} patients".capitalize(),
        how="The CSV is the table that diatlas assign writes. A declined patient's cluster is −1.",
        summary=without_groups(patients),
        body=table(["Outcome", "Patients"], rows),
        half=True,
        patient_rows=True,
    )
