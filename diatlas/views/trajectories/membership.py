"""The report's table of mean posterior probabilities, with the entropy."""

import numpy as np
import pandas as pd

from diatlas.models.analysis import Array
from diatlas.models.trajectories.analysis import TRAJECTORIES
from diatlas.views.chart import Chart
from diatlas.views.disclosure.gate import Released
from diatlas.views.disclosure.small_groups import EVERYONE, Summary
from diatlas.views.groups import Groups, Population
from diatlas.views.html.controls import colour_badge
from diatlas.views.html.markup import Child, Tag, tag
from diatlas.views.html.tables import count, table
from diatlas.views.trajectories.evidence.tabs import VERDICT
from diatlas.views.trajectories.population import population_of, selection_of
from diatlas.views.view import View, per_run, run_of
from diatlas.views.wording import number

MOST_A_CLUSTER = 5_000


def posterior_table(groups: Groups[Population], rows: Array, probabilities: Array) -> pd.DataFrame:
    """A row per group shown, from the probabilities of the patients in `rows`, and one for them all.

    Where `rows` are a sample of each cluster, its patients count for those whom they stand for.
    """
    from diatlas.models.clustering.entropy import relative_entropy  # slow to import

    labels = groups.labels[rows]
    weights = (groups.own_sizes / np.bincount(labels, minlength=groups.k).clip(1))[labels]
    marks = np.array([groups.letter(each) for each in range(groups.k)])
    shown = {mark: probabilities[:, marks == mark].sum(axis=1) for mark in groups.legend}
    values = pd.DataFrame(shown).add_prefix("probability_")
    values["entropy"] = relative_entropy(values.to_numpy())
    means = [
        {"cluster": mark, "patients": weights[own].sum().round()}
        | dict(zip(values, np.average(values[own], axis=0, weights=weights[own]), strict=True))
        for mark, own in ((mark, marks[labels] == mark) for mark in groups.legend)
    ]
    everyone = {"patients": groups.patients, "entropy": np.average(values["entropy"], weights=weights)}
    return pd.DataFrame([*means, {"cluster": EVERYONE, **everyone}])


@per_run
def released_posteriors(view: View, k: int) -> Released | None:
    """None without a model, or two clusters that can be shown."""
    from diatlas.models.trajectories.placing.membership import membership_probabilities  # slow to import

    population = population_of(view)
    if len((groups := population.clusters(k)).clusters) < 2 or not population.result.model:
        return None
    members = (np.flatnonzero(groups.labels == each) for each in range(k))
    rng = np.random.default_rng(0)
    rows = np.sort(np.concatenate([rng.permutation(each)[:MOST_A_CLUSTER] for each in members]))
    model = population.restored(run_of(view).settings(TRAJECTORIES))
    means = posterior_table(groups, rows, membership_probabilities(model, k, rows))
    means.loc[means["cluster"] == EVERYONE, "patients"] = view.gate.count(groups.sizes[groups.clusters]).sum()
    estimates = means.columns.drop(["cluster", "patients"])
    return view.gate.groups(means, ["cluster"], estimates=list(estimates))


@VERDICT.report_chart("posteriors", 23)
def posteriors(view: View) -> Chart | None:
    selection = selection_of(view)
    if (numbers := released_posteriors(view, selection.k)) is None:
        return None
    sampled = f" A larger cluster is represented by a random {MOST_A_CLUSTER:,} of its patients."
    return Chart(
        title="Mean posterior probabilities, and entropy",
        denominator=selection.rounded_patients,
        how=(
            "Each row holds the patients of one cluster, and each column their mean probability of a "
            "cluster. The entropy is 1 where every patient’s cluster is certain, and 0 where all are equally "
            "likely. Both say only how sharply the borders divide patients. They do not show that groups "
            "exist, or how many: slices of a continuum score highly too. The probabilities come from a "
            "discriminant that was fitted to these same clusters and patients, so they are optimistic."
        )
        + sampled * bool(selection.own_sizes.max() > MOST_A_CLUSTER),
        summary=numbers,
        body=_posteriors_table,
        legend=selection.legend,
    )


def _posteriors_table(summary: Summary) -> Tag:
    marks = [row["cluster"] for row in summary.rows if row["cluster"] != EVERYONE]
    rows: list[list[Child]] = [
        [
            "All" if row["cluster"] == EVERYONE else colour_badge(row["cluster"]),
            count(row["patients"]),
            *(
                tag("b" if mark == row["cluster"] else "span", number(row[f"probability_{mark}"], 2))
                if row["cluster"] != EVERYONE
                else ""
                for mark in marks
            ),
            number(row["entropy"], 2),
        ]
        for row in summary.rows
    ]
    return table(["Assigned to", "Patients", *map(colour_badge, marks), "Entropy"], rows)
