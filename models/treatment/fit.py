"""Fits the treatment analysis: decision points, a learned metric, and the options across all patients."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from diatlas.models.analysis import Progress, Update, stack_tables
from diatlas.models.history import days
from diatlas.models.ordering import canonical_order
from diatlas.models.parallel import in_parallel
from diatlas.models.treatment.comparison import compare_options, confounders
from diatlas.models.treatment.eligibility import common_targets, select_decisions
from diatlas.models.treatment.features import EARLY, FLAG, YEAR, describe
from diatlas.models.treatment.result import TreatmentDesign, TreatmentResult
from diatlas.models.treatment.settings import TreatmentSettings
from diatlas.models.treatment.similarity import LEAST_OF_EACH, Similarity, learn_similarity
from diatlas.records.tables import Records


def fit_treatment(records: Records, settings: TreatmentSettings, progress: Progress) -> TreatmentResult:
    progress(Update("Finding decision points", 0))
    attrition, decisions = select_decisions(records, settings)
    features = describe(records, decisions, settings)
    targets = {name: (decisions["target"] == name).to_numpy() for name in common_targets(decisions, settings)}
    learned, options, training = {}, {}, np.zeros(len(decisions), bool)
    with threadpool_limits(1):  # the work has threads of its own
        for done, (target, rows) in enumerate(targets.items()):
            label = records.vocabulary.label(target)
            progress(Update(f"{label}: learning similarity", 0.1 + 0.9 * done / len(targets)))
            own, described = decisions[rows], features[rows]
            learned[target] = _learn_in_order(own, described, records, settings)
            training[rows] = learned[target].training
            progress(Update(f"{label}: comparing options", 0.1 + 0.9 * (done + 0.6) / len(targets)))
            options[target] = _all_options(own, described, target, settings, learned[target].metric.modifiers)
    kept = {YEAR, EARLY, *(FLAG + name for name in settings.flags)}
    kept |= {name for target, each in learned.items() for name in (*confounders(target), *each.metric.scales)}
    kept |= {flag.variable for flag in settings.flags.values() if flag.variable}
    return TreatmentResult(
        TreatmentDesign(
            settings=settings,
            metrics={target: each.metric for target, each in learned.items()},
            notes=tuple(_notes(records, decisions, features, learned)),
            one_population=True,
        ),
        attrition,
        decisions.assign(training=training),
        features[[name for name in features if name in kept]],
        points={target: each.points for target, each in learned.items()},
        selection=stack_tables(
            {t: each.selection.reset_index(names="feature") for t, each in learned.items()}, "target"
        ),
        performance=stack_tables({target: each.performance for target, each in learned.items()}, "target"),
        options=stack_tables(options, "target"),
    )


def _all_options(
    decisions: pd.DataFrame,
    features: pd.DataFrame,
    target: str,
    settings: TreatmentSettings,
    modifiers: Sequence[str],
) -> pd.DataFrame:
    """Compares the options across all patients, for each active treatment from the commonest."""
    judged = decisions["fate"] != "too recent"
    features = features.loc[
        judged, features.columns.intersection([*confounders(target), *modifiers, YEAR, EARLY])
    ]
    groups = sorted(
        decisions[judged].groupby("active_treatment", observed=True), key=lambda group: -len(group[1])
    )
    tables = in_parallel(
        lambda pair: compare_options(pair[0], pair[1], target, settings.least_patients, modifiers=modifiers),
        ((rows, features.loc[rows.index]) for _, rows in groups),
    )
    table = stack_tables(
        dict(zip((str(name) for name, _ in groups), tables, strict=True)), "active_treatment"
    )
    return table[table["decisions"] > 0]


def _learn_in_order(
    decisions: pd.DataFrame, features: pd.DataFrame, records: Records, settings: TreatmentSettings
) -> Similarity:
    """Learns from the decisions in an order that does not depend on the patients' ids."""
    order = canonical_order(features.to_numpy("f4"), days(decisions["date"]), decisions["outcome"].to_numpy())
    found = learn_similarity(decisions.iloc[order], features.iloc[order], records.vocabulary, settings)
    back = np.argsort(order)
    return replace(found, training=found.training[back], points=found.points[back])


def _notes(
    records: Records, decisions: pd.DataFrame, features: pd.DataFrame, learned: Mapping[str, Similarity]
) -> Iterator[str]:
    for target in set(decisions["target"].unique()) - learned.keys():
        yield f"{records.vocabulary.label(target)}: too few patients have decisions to compare options."
    for target, each in learned.items():
        if not each.metric.tuning:
            yield (
                f"{records.vocabulary.label(target)}: too few decisions to learn a metric, which takes "
                f"{LEAST_OF_EACH} with each outcome among training patients. Only the result is matched."
            )
    if records.medications["daily_dose"].isna().all():
        yield "These records give no doses, so a higher dose counts as no change."
    words = {"age": "age", "sex": "sex", "duration": "duration of diabetes"}
    words |= {
        name: records.vocabulary.label(name) for name in ("hba1c", "bmi", "egfr", "cvd", "heart_failure")
    }
    if lacking := [label for name, label in words.items() if name not in features]:
        yield f"Not in these records, and so not adjusted for: {', '.join(lacking)}."
