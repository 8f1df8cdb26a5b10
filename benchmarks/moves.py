"""How many patients seem to move between clusters when nobody does, and how many true moves are found.

python -m benchmarks.moves [FIRST_SEED [SEEDS]]

Each cohort has ten years of records, and is fitted on the first five. In the last five, a tenth of the
patients take on the measurements, drugs and diagnoses of someone in another planted group.
"""

import sys
from datetime import date

import numpy as np
import pandas as pd

from diatlas.models.latest.follow_up import follow_up
from diatlas.models.trajectories.analysis import TRAJECTORIES
from diatlas.models.trajectories.placing.placing_again import latest_standings, latest_windows
from diatlas.models.trajectories.placing.restored import RestoredModel
from diatlas.models.trajectories.settings import TrajectorySettings
from diatlas.records.reading import records_from_frames
from tests.planted.trajectories import plant

PATIENTS = 2_000
CLUSTERS = {"profile": 7, "none": 3}
CHANGE = pd.Timestamp("2018-01-01")


def with_movers(planted, rng):
    """The tables, and the ids of those who move."""
    tables, people = planted.tables, planted.tables["patients"]
    alive = rng.permutation(people["patient_id"][people["death_date"].isna()].to_numpy(object))
    movers, donors = alive[: len(alive) // 10], alive[-(len(alive) // 10) :]
    differ = planted.groups[movers].to_numpy() != planted.groups[donors].to_numpy()
    taker = dict(zip(donors[differ], movers[differ], strict=True))

    def given(name):
        rows = tables[name][tables[name]["patient_id"].isin(taker)]
        return rows.assign(patient_id=rows["patient_id"].map(taker))

    tests, drugs = tables["measurements"], tables["medications"].copy()
    drugs.loc[drugs["patient_id"].isin(taker.values()), "end_date"] = CHANGE - pd.Timedelta(days=91)
    kept = tests[(tests["date"] < CHANGE) | ~tests["patient_id"].isin(taker.values())]
    changed = {
        "measurements": pd.concat([kept, given("measurements").query("date >= @CHANGE")]),
        "medications": pd.concat([drugs, given("medications").assign(date=CHANGE)]),
        "diagnoses": pd.concat([tables["diagnoses"], given("diagnoses").assign(date=CHANGE)]),
    }
    return tables | changed, list(taker.values())


def trial(kind, seed):
    tables, movers = with_movers(plant(kind, PATIENTS, seed, span=10), np.random.default_rng(seed))
    records, k = records_from_frames(tables).records, CLUSTERS[kind]
    settings = TrajectorySettings(k=k, max_k=k, resamples=5, start=date(2013, 1, 1))
    result = TRAJECTORIES.fit(records, settings, lambda update: None)
    restored = RestoredModel(result, settings, records.vocabulary)
    rows = np.flatnonzero(result.cohort["excluded"].isna())
    windows = latest_windows(restored, records, rows, follow_up(records))
    table = latest_standings(restored, windows, [k])[k].query("latest_cluster >= 0")
    return table.assign(kind=kind, mover=table["patient_id"].isin(movers))


def main(first_seed=7_000, seeds=2):
    table = pd.concat(trial(kind, first_seed + seed) for kind in CLUSTERS for seed in range(seeds))
    counts = pd.crosstab([table["kind"], table["mover"]], table["standing"])
    print(counts.div(counts.sum(axis=1), axis=0).round(3).assign(patients=counts.sum(axis=1)).to_string())


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
