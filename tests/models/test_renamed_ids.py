"""No result depends on what the patients are called, or on the order of the rows."""

import numpy as np
import pandas as pd
import pytest

from diatlas.analyses import ANALYSES
from diatlas.records.reading import records_from_frames
from diatlas.records.synthetic.cohort import simulate
from tests.cgm.traces import planted
from tests.planted import decisions, registry, responders, starters, subtypes

# A small cohort for each analysis, and settings that keep its fit short.
CASES = {
    "cgm": (lambda: {"cgm": planted([(130, 50), (200, 90)], 40)[0]}, {"resamples": 10, "starts": 2}),
    "diagnosis": (lambda: subtypes.tables(subtypes.continuum("normal", 300)), {"resamples": 10, "starts": 2}),
    "heterogeneity": (lambda: simulate(300), {"resamples": 5, "months": (0, 12), "tree_patients": 150}),
    "insulin": (lambda: starters.plant(400)[0], {"resamples": 100, "rivals": False}),
    "outcomes": (lambda: simulate(100), {}),
    "response": (lambda: responders.confounded(1500).tables(), {"folds": 3}),
    "trajectories": (
        lambda: registry.plant("hba1c classes", 400).tables,
        {"resamples": 5, "training_steps": 20, "max_k": 4},
    ),
    "treatment": (
        lambda: decisions.plain_tables(*decisions.plant(500, np.random.default_rng(0))[:2]),
        {"selection_fits": 10},
    ),
}


def renamed(tables):
    """The same tables with other ids and shuffled rows, and the old id of each new one."""
    ids = pd.concat(table["patient_id"].astype("str") for table in tables.values()).unique()
    new = dict(zip(ids, np.random.default_rng(0).permutation(len(ids)).astype(str), strict=True))
    new = {old: f"n{number}" for old, number in new.items()}
    return {
        name: table.assign(patient_id=table["patient_id"].astype("str").map(new)).sample(
            frac=1, random_state=0
        )
        for name, table in tables.items()
    }, {now: old for old, now in new.items()}


def by_patient(table, ids):
    if "patient_id" not in table:
        return table
    named = table.assign(patient_id=[ids.get(each, each) for each in table["patient_id"]])
    return named.sort_values("patient_id", kind="stable", ignore_index=True)


@pytest.mark.parametrize("name", ANALYSES)
def test_every_export_is_the_same(name):
    analysis, (cohort, settings) = ANALYSES[name], CASES[name]
    others, ids = renamed(tables := cohort())
    first, second = (
        analysis.fit(
            records_from_frames(each).records, analysis.settings(**settings), lambda _: None
        ).exports()
        for each in (tables, others)
    )
    for key, table in first.items():
        pd.testing.assert_frame_equal(by_patient(second[key], ids), by_patient(table, {}), obj=key)
