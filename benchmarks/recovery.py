"""How well planted groups of trajectories are recovered, and whether the verdict is right.

python -m benchmarks.recovery [groups] [peers] [verdicts]

Olmsted's cohort needs DIATLAS_TEST_DATA. Each row is printed as it is done.
"""

import sys
import time
from unittest.mock import patch

import numpy as np
import pandas as pd
from sklearn.metrics import adjusted_rand_score

from benchmarks import recovery_peers
from benchmarks.ceiling import ceiling
from benchmarks.patient_series import series_of
from benchmarks.recovery_cohorts import ARTEFACTS, CONTINUA, GENERATORS, WITH_GROUPS, cohort
from diatlas.models.trajectories.analysis import TRAJECTORIES
from diatlas.models.trajectories.cohort import select_cohort
from diatlas.models.trajectories.encoding import course_encoder
from diatlas.models.trajectories.fit import make_strata
from diatlas.models.trajectories.panel import build_panel

SEED = 7
CONTINUUM_SEEDS, RARE_SEEDS = range(100, 103), range(100, 105)
NEVER_PASSING = np.append(course_encoder.FEWEST_MEASURES[:-1], 1_000)


def _fit(planted):
    return TRAJECTORIES.fit(planted.records, planted.settings, lambda update: None)


def _variant(planted, k=None, **changes):
    """The labels under other settings, without the evidence. With no `k`, it is the number that stand out."""
    settings = planted.settings.model_copy(update=changes)
    panel = build_panel(planted.records, select_cohort(planted.records, settings), settings)
    (stratum,) = make_strata(panel, settings)
    embedding = stratum.embed(stratum.fit_encoder(lambda point: None))
    return stratum.label(embedding)[0][k or max(len(embedding.found.members), 2)][stratum.rows.argsort()]


def groups():
    for source, kind in WITH_GROUPS:
        planted = cohort(source, kind, SEED)
        began, result = time.process_time(), _fit(planted)
        seconds, ids = time.process_time() - began, result.patients["patient_id"]
        truth = pd.factorize(planted.groups[ids])[0]
        found = {
            "Diatlas": result.exports()["trajectory_patients"]["cluster"],
            "untrained": _variant(planted, training_steps=10),
            "paper": _variant(planted, truth.max() + 1, method="published", algorithm="kmeans"),
        }
        with patch.object(course_encoder, "FEWEST_MEASURES", NEVER_PASSING):
            found["no encoder"] = _variant(planted, training_steps=10)
        yield {
            "source": source,
            "kind": kind,
            "ceiling": ceiling(planted.records, ids, truth, planted.start),
            **{name: adjusted_rand_score(truth, labels) for name, labels in found.items()},
            "k": f"{result.design.k} of {truth.max() + 1}",
            "verdict": result.headline().verdict,
            "CPU s": seconds,
        }


def peers():
    for source, kind in (each for each in WITH_GROUPS if each[0] in GENERATORS):
        planted = cohort(source, kind, SEED)
        series, k = series_of(planted.records, planted.groups.index), planted.groups.nunique()
        for name, peer in recovery_peers.PEERS.items():
            fits = peer(series, k, ()) if name == "flexmix" else peer(series, k)  # which takes minutes a k
            yield {
                "source": source,
                "kind": kind,
                "peer": name,
                **vars(recovery_peers.score(fits, planted.groups)),
            }


def verdicts():
    trials = [(*each, SEED) for each in ARTEFACTS] + [
        (*each, s) for s in CONTINUUM_SEEDS for each in CONTINUA
    ]
    for source, kind, seed in trials + [(source, "rare", s) for s in RARE_SEEDS for source in GENERATORS]:
        result = _fit(cohort(source, kind, seed))
        own = result.clusters[result.clusters["k"] == result.design.k]
        found = {"verdict": result.headline().verdict, "clusters": " ".join(own["verdict"])}
        yield {"source": source, "kind": kind, "seed": seed, **found}


def main(parts):
    for part in parts or ("groups", "peers", "verdicts"):
        for row in {"groups": groups, "peers": peers, "verdicts": verdicts}[part]():
            print(
                {key: round(each, 2) if isinstance(each, float) else each for key, each in row.items()},
                flush=True,
            )


if __name__ == "__main__":
    main(sys.argv[1:])
