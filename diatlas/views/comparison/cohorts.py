"""A new cohort's cluster shares and profiles, beside those of the run's own patients."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from diatlas.models.analysis import Array
from diatlas.models.intervals import newcombe, wilson
from diatlas.models.ordering import canonical_order
from diatlas.records.vocabulary.terms import Variable
from diatlas.store.home import StoredRun
from diatlas.store.placing import Assignment, clusterer_of
from diatlas.views.analysis import AnalysisView
from diatlas.views.disclosure.ties import singled_out
from diatlas.views.registry import VIEWS
from diatlas.views.view import View, run_of

FEWEST_FEATURES = 3
MOST_SHUFFLED = 2_000


def with_comparison(run: StoredRun, assignment: Assignment) -> Assignment:
    """Adds `cohort_shares` and `cohort_profiles`, for the analyses that put any new patient in a cluster."""
    view, summary = View.of(run, 0).with_k(assignment.k), assignment.summary
    done = summary["analysis"][summary["status"] == "done"]
    found = [pair for name in done for pair in _compare(view, VIEWS[name], assignment)]
    names = ("cohort_shares", "cohort_profiles")
    tables = {
        name: pd.concat(parts, ignore_index=True) for name, *parts in zip(names, *found, strict=True) if parts
    }
    return replace(assignment, tables=assignment.tables | tables)


def _compare(
    view: View, analysis: AnalysisView, assignment: Assignment
) -> list[tuple[pd.DataFrame, pd.DataFrame]]:
    if analysis.compared is None or (clusters := analysis.groups(view)) is None:
        return []
    both = analysis.compared(view, assignment.tables)
    keys = pd.DataFrame(
        {"analysis": analysis.analysis.name, "cluster": range(clusters.k), "name": clusters.names}
    )
    own, own_labels = both.run.set_axis(clusters.population.ids.astype("str")), clusters.labels_by_id
    labels = both.labels[both.labels >= 0]
    if labels.empty:
        return []
    variables = {
        name: term
        for name, term in both.variables.items()
        if name in both.new and both.new[name].notna().any()
    }
    known = _Profiles(keys, variables, own, own_labels)
    profiles, shuffled = known.beside(both.new, labels), np.full(clusters.k, np.nan)
    if analysis.analysis.clusterer:
        new = both.new.loc[labels.index]
        sample = new.iloc[canonical_order(new[list(variables)].to_numpy(float))[:MOST_SHUFFLED]]
        clusterer = clusterer_of(run_of(view), analysis.analysis, assignment.k)
        values, again = clusterer.place_shuffled(
            sample, assignment.records, assignment.tables, np.random.default_rng(0)
        )
        shuffled = _correlations(known.beside(values, pd.Series(again, values.index)[again >= 0]))
    verdicts = {cluster: own.verdict for cluster, own in clusters.cluster_verdicts.items()}
    shares = _shares(keys, own_labels, labels).assign(profile_correlation=_correlations(profiles))
    return [
        (
            shares.assign(
                verdict=shares["cluster"].map(verdicts).astype("str"), shuffled_correlation=shuffled
            ),
            profiles,
        )
    ]


def _correlations(profiles: pd.DataFrame) -> Array:
    pairs = profiles.groupby("cluster")[["run_standardised", "new_standardised"]]
    return pairs.corr(min_periods=FEWEST_FEATURES).to_numpy()[::2, 1]


def _shares(keys: pd.DataFrame, own: "pd.Series[int]", labels: "pd.Series[int]") -> pd.DataFrame:
    counts = [np.bincount(each, minlength=len(keys)) for each in (own, labels)]
    run, new = (wilson(each, each.sum()) for each in counts)
    low, difference, high = newcombe(new, run)
    return keys.assign(
        run_patients=counts[0],
        run_share=run[1],
        new_patients=counts[1],
        new_share=new[1],
        difference=difference,
        difference_low=low,
        difference_high=high,
    )


class _Profiles:
    """Each cluster's mean of each variable. Any cohort is standardised by the run's mean and spread, so
    that a shift between them shows."""

    def __init__(
        self,
        keys: pd.DataFrame,
        variables: Mapping[str, Variable],
        run: pd.DataFrame,
        labels: "pd.Series[int]",
    ) -> None:
        self.names, self.k = list(variables), len(keys)
        run = run[self.names].reindex(labels.index).astype(float)
        logged = (name for name, term in variables.items() if term.skewed and run[name].min() >= 0)
        self.floors = {name: low for name in logged if (low := run[name][run[name] > 0].min()) > 0}
        scaled = self._scaled(run)
        self.mean = pd.Series({name: column.mean() for name, column in scaled.items()})
        self.spread = pd.Series({name: column.std() or np.nan for name, column in scaled.items()})
        terms = pd.DataFrame(
            [(term.name, term.label, term.kind, term.unit().symbol) for term in variables.values()],
            columns=["feature", "label", "kind", "unit"],
        )
        self.run = keys.merge(terms, "cross").assign(**self._columns("run", run, labels))

    def beside(self, new: pd.DataFrame, labels: "pd.Series[int]") -> pd.DataFrame:
        """A row per cluster and variable, with the run's columns and then the new cohort's."""
        values = new[self.names].reindex(labels.index).astype(float)
        return self.run.assign(**self._columns("new", values, labels))

    def _scaled(self, values: pd.DataFrame) -> pd.DataFrame:
        scaled = values.copy()
        for name, floor in self.floors.items():
            scaled[name] = np.log(values[name].clip(lower=floor))
        return scaled

    def _columns(self, cohort: str, values: pd.DataFrame, labels: "pd.Series[int]") -> dict[str, Array]:
        groups, clusters = labels.to_numpy(), range(self.k)
        standardised = (self._scaled(values) - self.mean) / self.spread
        members = [np.flatnonzero(groups == cluster) for cluster in clusters]
        columns = [column.to_numpy() for _, column in values.items()]
        found = {
            "patients": values.groupby(groups).count().reindex(clusters, fill_value=0),
            "mean": values.groupby(groups).mean().reindex(clusters),
            "standardised": standardised.groupby(groups).mean().reindex(clusters),
            # With a limit as large as the group, the count is exact for whatever limit a page applies later.
            "singled_out": [[singled_out(column, rows, len(rows)) for column in columns] for rows in members],
        }
        return {f"{cohort}_{name}": np.asarray(table).ravel() for name, table in found.items()}
