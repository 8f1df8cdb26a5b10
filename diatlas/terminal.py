"""What the commands print. Users' text is never read as markup, and cannot steer the terminal."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import pandas as pd
from rich import box
from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn
from rich.table import Column, Table

from diatlas.api.run import headline_words
from diatlas.faults import printable
from diatlas.quality_text import Listing, Tables, headline, listing, listings, verdicts
from diatlas.records.quality import HOW_TO_ACCEPT
from diatlas.store.progress import Watcher
from diatlas.store.status import JobStatus
from diatlas.views.comparison.words import MODELS, RESULTS, replication_words, window_sentence

BARS = " ▁▂▃▄▅▆▇█"
SPARK_WIDTH = 30


def _console(*, stderr: bool = False) -> Console:
    console = Console(markup=False, emoji=False, highlight=False, stderr=stderr)
    if not console.is_terminal:
        console.width = 1000  # a file or a pipe gets whole lines
    return console


def _say(text: str, style: str = "") -> None:
    _console().print(printable(text), style=style, soft_wrap=True)


def _show(part: Listing) -> None:
    if part.title and (len(part.cells) or part.empty):
        _say(f"\n{part.title}", "bold")
    if part.cells.empty:
        if part.empty:
            _say(part.empty)
        return
    columns = [
        Column(printable(heading), justify="right" if numeric else "left", overflow="fold")
        for heading, numeric in zip(part.cells.columns, part.numeric, strict=True)
    ]
    table = Table(*columns, box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, header_style="dim")
    for row in part.cells.itertuples(index=False):
        table.add_row(*map(printable, row))
    _console().print(table)


def print_quality(tables: Tables) -> None:
    _say(headline(tables), "bold")
    for part in [*listings(tables).values(), _shapes(tables)]:
        _show(part)
    steps = {"rule": "Rule", "removed": "Removed", "remaining": "Remaining", "note": "Note"}
    for name, rules in tables["attrition"].groupby("analysis", sort=False):
        _show(listing(f"Attrition: {name}", rules, steps))
    questions, holding = tables["questions"]["question"], tables["questions"]["holds_fit"]
    for title, lines in {
        "Warnings": tables["warnings"]["warning"].tolist(),
        "Left out until a study file says more": questions[~holding].tolist(),
        "Analyses": list(verdicts(tables).values()),
        "To answer before a fit": questions[holding].tolist(),
    }.items():
        if lines:
            _say(f"\n{title}", "bold")
            _say("\n".join(f"- {line}" for line in lines))
    if tables["questions"]["proposed"].notna().any():
        _say(f"\n{HOW_TO_ACCEPT}")


def print_proposal(questions: pd.DataFrame) -> None:
    place, answered = (
        {"file": "File", "column": "Column", "question": "Question"},
        questions["proposed"].notna(),
    )
    _show(
        listing(
            "Proposed", questions[answered], place | {"proposed": "Answer"}, "There is nothing to propose."
        )
    )
    _show(listing("Still to answer", questions[~answered], place | {"setting": "Setting"}))


def _shapes(tables: Tables) -> Listing:
    rows = []
    for name, label in zip(tables["variables"]["variable"], tables["variables"]["label"], strict=True):
        bins = tables["histograms"][tables["histograms"]["variable"] == name]
        years = tables["coverage"][tables["coverage"]["variable"] == name].dropna()
        span = f"{years['year'].min()}–{years['year'].max()}" if len(years) else ""
        shape = _spark(bins["values"] / max(bins["values"].max(), 1))
        missing = f"{years['missing'].min():.0%} to {years['missing'].max():.0%}" if len(years) else ""
        rows.append((label, shape, span, _spark(years["missing"]), missing))
    headings = ["Variable", "Distribution", "Years", "Not measured, by year", "Range"]
    return Listing("Distributions and missingness", pd.DataFrame(rows, columns=headings))


def _spark(shares: "pd.Series[float]") -> str:
    if shares.empty:
        return ""
    parts = np.array_split(shares.to_numpy(float), min(len(shares), SPARK_WIDTH))
    return "".join(BARS[int(np.ceil(part.mean() * (len(BARS) - 1)))] for part in parts)


def print_runs(runs: pd.DataFrame) -> None:
    shown = runs.assign(
        created=["" if pd.isna(time) else f"{time:%Y-%m-%d %H:%M} UTC" for time in runs["created"]],
        patients=runs["patients"].astype(float),
        note=runs["reason"].fillna(runs["synthetic"].map({True: "Synthetic data"})),
    )
    headings = {
        name: name.capitalize() for name in ("name", "state", "created", "patients", "analyses", "note")
    }
    _show(listing("", shown, headings, "There are no runs yet. Make one with: diatlas fit DATA --name RUN"))


def print_summary(name: str, summary: pd.DataFrame) -> None:
    _say(f"Stored the run “{name}”{' (synthetic data)' if summary['synthetic'].any() else ''}.", "bold")
    for row in summary.to_dict("records"):
        detail = f"{headline_words(row)}." if row["status"] == "done" else row["reason"]
        _say(f"{row['analysis']}: {row['status']}. {detail}")


def print_assignment(tables: Tables) -> None:
    for row in tables["summary"].to_dict("records"):
        counts = f"Placed: {row['patients']:,}. Declined: {row['declined']:,}."
        _say(f"{row['analysis']}: {row['status']}. {counts if row['status'] == 'done' else row['reason']}")
    if "trajectory_patients" in tables and (
        cut := (tables["trajectory_patients"]["visits_outside"] > 0).sum()
    ):
        _say(
            f"Patients with visits outside their trajectory window: {cut:,}. Those visits are not used; "
            "the column visits_outside counts them."
        )
    if (shares := tables.get("cohort_shares")) is not None:
        compared = shares.groupby("analysis")["new_patients"].sum().get("trajectories")
        placed = tables["summary"].set_index("analysis")["patients"].get("trajectories")
        if compared and (left_out := placed - compared):
            _say(f"Placed in a trajectory cluster, but not eligible, and so in no share: {left_out:,}.")
        shown = shares.assign(
            **{name: shares[name].map("{:.0%}".format) for name in ("run_share", "new_share")},
            **{name: _decimals(shares[name]) for name in ("profile_correlation", "shuffled_correlation")},
        )
        headings = {"analysis": "Analysis", "cluster": "Cluster", "name": "Name", "new_patients": "Placed"}
        headings |= {"new_share": "Of the new", "run_share": "Of the run", "verdict": "Verdict"}
        headings |= {"profile_correlation": "Profile correlation", "shuffled_correlation": "If shuffled"}
        _show(listing("Shares", shown, headings))
        _say(
            "\nPlacing patients makes profiles alike, even once each variable is shuffled between them. "
            "To test the clusters, use diatlas validate."
        )


def print_validation(tables: Tables) -> None:
    summary = tables["summary"]
    if own := summary["own_patients"].max():
        _say(f"Left out, as they took part in the run: {own:,}.")
    for row in summary.to_dict("records"):
        name = row["analysis"]
        if row["status"] != "done":
            _say(f"\n{name}: {row['status']}. {row['reason']}", "bold")
            continue
        _say(f"\n{name}: {replication_words(row)}{' (Synthetic data.)' * row['synthetic']}", "bold")
        _say(f"Patients: {row['patients']:,}. Adjusted Rand index: {row['adjusted_rand']:.2f}.")
        own = {key: table[table["analysis"] == name] for key, table in tables.items()}
        _say(window_sentence(row))
        steps = own["validation_attrition"]
        headings = {"rule": "Rule", "removed": "Removed", "remaining": "Remaining"}
        _show(listing("", steps[steps["removed"].gt(0) | (steps.index == steps.index[0])], headings))
        clusters = own["validation_clusters"]
        shown = clusters.assign(
            result=clusters["result"].map(RESULTS),
            verdict=clusters["verdict"].mask(clusters["main_body"], "continuum"),
            counterpart_verdict=clusters["counterpart_verdict"].mask(
                clusters["counterpart_main_body"], "continuum"
            ),
            **{key: _decimals(clusters[key]) for key in ("jaccard", "null_needed", "shift")},
        )
        headings = {"cluster": "Cluster", "name": "Name", "verdict": "In the run", "patients": "Placed"}
        headings |= {"counterpart_verdict": "Afresh", "jaccard": "Jaccard", "null_needed": "With no groups"}
        _show(listing("", shown, headings | {"shift": "Shift", "result": "Result"}))
        if pd.notna(row["no_outcomes"]):
            _say(f"\nNo outcome is followed. {row['no_outcomes']}")
        elif len(scores := own["validation_concordance"]):
            _show(_concordance(scores, own["validation_endpoints"]))
        else:
            _say("\nNo outcome has enough events, in both cohorts, for a concordance.")


def _concordance(scores: pd.DataFrame, endpoints: pd.DataFrame) -> Listing:
    shown = scores.pivot(index=["outcome", "events"], columns="model", values="concordance").map(
        "{:.3f}".format
    )
    gains = scores[scores["model"] == "clusters"]
    spans = gains[["difference", "difference_low", "difference_high"]].to_numpy()
    shown = (
        gains[["outcome", "events"]]
        .join(shown, on=["outcome", "events"])
        .assign(
            outcome=gains["outcome"].map(endpoints.set_index("outcome")["label"]),
            gain=["{:+z.3f} ({:+z.3f} to {:+z.3f})".format(*each) for each in spans],
        )
    )
    headings = {"outcome": "Outcome", "events": "Events", **MODELS, "gain": "Gain from the clusters"}
    return listing("Concordance of the run's models in the new cohort", shown, headings)


def _decimals(values: "pd.Series[float]") -> "pd.Series[str]":
    return values.map("{:.2f}".format, na_action="ignore")


def print_agreement(agreement: pd.DataFrame) -> None:
    for row in agreement.to_dict("records"):
        _say(
            f"{row['analysis']}: {row['matched_share']:.0%} of {row['patients']:,} shared patients are in "
            f"matching clusters. Adjusted Rand index: {row['adjusted_rand']:.2f}."
        )


@contextmanager
def progress_bar() -> Iterator[Watcher]:
    """A bar in a terminal, and elsewhere a line for each stage."""
    console, stages = _console(stderr=True), set()
    columns = [BarColumn(), TaskProgressColumn(), TextColumn("{task.description}", markup=False)]
    with Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task("Starting", total=1)

        def show(status: JobStatus) -> None:
            bar.update(task, completed=status.fraction, description=status.doing)
            stage = (status.part, re.sub(r"\d+", "", status.stage))
            if not console.is_terminal and stage not in stages:
                stages.add(stage)
                console.print(f"{status.fraction:4.0%} {status.doing}")

        yield show
