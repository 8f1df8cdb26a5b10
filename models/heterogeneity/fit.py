"""Fits the heterogeneity analysis: values at visits, a tree for each visit, and their validation."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from diatlas.models.analysis import Array, Progress, Update, stack_tables
from diatlas.models.clustering.offsets import own_columns
from diatlas.models.heterogeneity.cohort import DESCRIBED, VisitCohort, select_cohort, visit_states
from diatlas.models.heterogeneity.evidence import VisitEvidence, validate_clusters
from diatlas.models.heterogeneity.features import fit_metric
from diatlas.models.heterogeneity.panel import renumbered
from diatlas.models.heterogeneity.response import follow_treatment
from diatlas.models.heterogeneity.result import HeterogeneityResult
from diatlas.models.heterogeneity.settings import HeterogeneitySettings
from diatlas.models.heterogeneity.tables import STATES, HeterogeneityDesign
from diatlas.models.heterogeneity.trees import VisitClustering, cluster_visit, match_labels
from diatlas.models.history import days, diagnosed_on, known_onset
from diatlas.models.ordering import canonical_order
from diatlas.records.tables import DAYS_PER_YEAR, Records

MOST_TESTED = 1_000


class Visits:
    """The eligible patients' values at the visits that were `held`, ready to be clustered one by one."""

    def __init__(self, records: Records, settings: HeterogeneitySettings) -> None:
        self.settings, self.ks = settings, range(2, max(settings.max_k, settings.k or 0) + 1)
        self.cohort = cohort = select_cohort(records, settings)
        self.held, eligible = np.flatnonzero(cohort.seen.any(axis=1)), np.flatnonzero(cohort.seen.any(axis=0))
        self.kept = kept = np.ix_(self.held, eligible)
        self.seen = cohort.seen[kept]
        self.patients = _patients(records, cohort, self.held[0], settings).iloc[eligible]
        names = [
            *(each.name for each in cohort.features),
            *(name for name in DESCRIBED if name in cohort.measured),
            *cohort.covariates,
        ]
        self.values = pd.DataFrame({name: cohort.values[name][kept].ravel() for name in names})
        self.metric = fit_metric(cohort.features, self.values[self.seen.ravel()], settings)
        # The features come first among the values.
        grid = self.values.to_numpy(float).reshape(*self.seen.shape, -1).transpose(1, 2, 0)
        self.drawn = canonical_order(grid, cohort.time_zero[eligible], seed=settings.seed)
        self._rank = np.argsort(canonical_order(grid, cohort.time_zero[eligible]))
        self._columns = own_columns(records, eligible)

    def cluster(self, visit: int) -> tuple[Array, VisitClustering, VisitEvidence]:
        """Who was seen at a visit, their clusters in that order, and the evidence for those."""
        settings, metric, who = self.settings, self.metric, self.drawn[self.seen[visit][self.drawn]]
        # Sparse patients are often equally far apart, and the seed must not settle those ties.
        in_tree = who[: settings.tree_patients]
        in_tree[:] = in_tree[np.argsort(self._rank[in_tree])]
        own = self.values.iloc[visit * len(self.patients) + who]
        recorded_by = {words: column.iloc[who[:MOST_TESTED]] for words, column in self._columns.items()}
        with threadpool_limits(1):  # the matrices are small, and the work has threads of its own
            found = cluster_visit(
                metric.gower, metric.transform(own), settings.tree_patients, settings.method, self.ks
            )
            tested = {k: each[:MOST_TESTED] for k, each in found.labels.items()}
            return (
                who,
                found,
                validate_clusters(metric, own.iloc[:MOST_TESTED], tested, recorded_by, settings),
            )


def fit_heterogeneity(
    records: Records, settings: HeterogeneitySettings, progress: Progress, most_visits: int | None = None
) -> HeterogeneityResult:
    progress(Update("Matching measurements to visits", 0.0))
    ready = Visits(records, settings)
    cohort, held, seen, ks = ready.cohort, ready.held[:most_visits], ready.seen[:most_visits], ready.ks
    patients, values, metric = ready.patients, ready.values[: seen.size], ready.metric
    labels, position = np.full((len(ks), *seen.shape), -1, np.int8), np.full(seen.shape, -1)
    trees, evidence = [], []
    for visit in range(len(seen)):
        progress(Update(f"Clustering visit {visit + 1} of {len(seen)}", 0.1 + 0.9 * visit / len(seen)))
        who, found, tested = ready.cluster(visit)
        labels[:, visit, who], position[visit, who] = list(found.labels.values()), found.position
        evidence.append(tested)
        trees.append(found.branches)

    chosen = np.array([labels[ks.index(each.k), visit] for visit, each in enumerate(evidence)])
    matched = {k: match_labels(each) for k, each in zip(ks, labels, strict=True)}
    verdicts = [
        renumbered(each.verdicts[k], labels[at, visit], matched[k][visit]).assign(visit=visit, k=k)
        for visit, each in enumerate(evidence)
        for at, k in enumerate(ks)
    ]
    visits = pd.DataFrame(
        {
            "patient_id": np.tile(patients["patient_id"], len(held)),
            "visit": np.arange(len(held)).repeat(len(patients)),
            "state": pd.Categorical.from_codes(
                visit_states(records, cohort, settings.window_days)[ready.kept][:most_visits].ravel(),
                pd.Index(STATES),
            ),
            "cluster": match_labels(chosen).ravel(),
            "position": position.ravel(),
        }
    )
    treatment = follow_treatment(records, cohort, held, settings)[np.tile(cohort.seen.any(axis=0), len(held))]
    return HeterogeneityResult(
        design=HeterogeneityDesign(
            months=tuple(settings.months[visit] for visit in held),
            k=tuple(each.k for each in evidence),
            method=settings.method,
            features=tuple(metric.features),
            declines=(settings.controlled_decline, settings.uncontrolled_decline),
            notes=(*cohort.notes, *_notes(seen, values[[each.name for each in metric.features]], settings)),
        ),
        cohort=pd.DataFrame(
            {
                "patient_id": records.patients["patient_id"].astype("str"),
                "excluded": pd.array(cohort.excluded, "str"),
            }
        ),
        attrition=cohort.attrition,
        patients=patients.reset_index(drop=True).assign(draw=np.argsort(ready.drawn)),
        visits=visits.join(treatment.reset_index(drop=True)),
        values=values,
        labels=pd.DataFrame({f"k{k}": each.ravel() for k, each in matched.items()}),
        trees=_by_visit(trees),
        candidates=_by_visit([each.candidates for each in evidence]),
        clusterability=_by_visit([each.clusterability for each in evidence]),
        linkages=_by_visit([each.linkages for each in evidence]),
        model=metric.gower.scales_,
        verdicts=pd.concat(verdicts, ignore_index=True),
    )


def fit_first_visit(
    records: Records, settings: HeterogeneitySettings, progress: Progress
) -> HeterogeneityResult:
    """Clusters the first visit alone, by the distance that all the visits give."""
    return fit_heterogeneity(records, settings, progress, most_visits=1)


def _patients(
    records: Records, cohort: VisitCohort, first: int, settings: HeterogeneitySettings
) -> pd.DataFrame:
    birth, entry = days(records.patients["birth_date"]), days(records.timeline["entry"])
    onset = known_onset(records)
    ill = cohort.due[first] - onset
    hypertension = diagnosed_on(records, "hypertension")
    # A diagnosis dated to the very first day of the records was only copied in then.
    hypertension[(hypertension == entry) | ~(hypertension <= cohort.due[first])] = np.nan
    return pd.DataFrame(
        {
            "patient_id": records.patients["patient_id"].astype("str"),
            "time_zero": pd.to_datetime(cohort.time_zero, unit="D").as_unit("s"),
            "age_at_onset": (onset - birth) / DAYS_PER_YEAR,
            "age_at_hypertension": (hypertension - birth) / DAYS_PER_YEAR,
            "duration": np.where(ill < -settings.window_days, np.nan, ill.clip(0)) / DAYS_PER_YEAR,
        }
    )


def _by_visit(tables: list[pd.DataFrame]) -> pd.DataFrame:
    return stack_tables(dict(enumerate(tables)), "visit")


def _notes(seen: Array, values: pd.DataFrame, settings: HeterogeneitySettings) -> Iterator[str]:
    if missing := values[seen.ravel()].isna().to_numpy().mean():
        share = f"{missing:.0%}" if missing >= 0.01 else "Under 1%"
        yield f"{share} of values are missing. Two patients are compared on the variables that both have."
    most = seen.sum(axis=1).max()
    if most > settings.tree_patients:
        yield f"A tree holds a random {settings.tree_patients:,} patients. The rest join the nearest cluster."
    if most > MOST_TESTED:
        yield f"The indices, the stability and the null use a random {MOST_TESTED:,} patients at each visit."
