"""Fits the demo at its default size, and checks that every analysis finds what was planted.

python -m benchmarks.demo [SEED]...
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import adjusted_rand_score

import diatlas
from diatlas.analyses import ANALYSES
from diatlas.models.response.subtypes import subtype_response
from diatlas.records.synthetic.cohort import true_phenotypes
from diatlas.records.synthetic.groups import COURSES, SUBTYPES
from diatlas.store.home import Home


def _match(labels, planted):
    """The cluster that holds most of a planted group, and their Jaccard overlap."""
    cluster = labels[planted].mode()[0]
    return cluster, (planted & (labels == cluster)).sum() / (planted | (labels == cluster)).sum()


def _clusters(results):
    return results["trajectories"].exports()["trajectory_patients"].set_index("patient_id")["cluster"]


def trajectories(results, truth):
    result, labels = results["trajectories"], _clusters(results)
    k, truth = result.design.k, truth[labels.index]
    verdicts = result.clusters.query("k == @k").set_index("cluster")["verdict"]
    rand = adjusted_rand_score(truth, labels)
    yield rand > 0.55, f"{k} clusters, {verdicts.value_counts().to_dict()}, adjusted Rand {rand:.2f}"
    for name in COURSES:
        cluster, overlap = _match(labels, truth == name)
        found = overlap > 0.85 and verdicts[cluster] == "distinct"
        yield found, f"{name}: overlap {overlap:.2f}, {verdicts[cluster]}"


def outcomes(results, truth):
    result, labels = results["trajectories"], _clusters(results)
    cluster, _ = _match(labels, truth[labels.index] == "failing_kidneys")
    hazards = result.evidence.hazards.query("k == @result.design.k").set_index(["outcome", "cluster"])
    death, events = hazards.loc["death", cluster], hazards.loc["egfr_decline", "events"]
    ratio = "{hazard_ratio:.1f} ({low:.1f} to {high:.1f})".format(**death)
    yield death["low"] > 1, f"failing_kidneys: hazard ratio for death {ratio}"
    yield events[cluster] >= 20, f"failing_kidneys: {events[cluster]} of {events.sum()} falls in eGFR"


def glucose(results, truth):
    k = results["cgm"].headline().clusters
    distinct = (results["cgm"].subtypes.clusters.query("k == @k")["verdict"] == "distinct").sum()
    yield k == 4 and distinct >= 2, f"{k} subtypes, {distinct} distinct"


def treatment(results, truth):
    options = results["treatment"].options.query("target == 'hba1c' and active_treatment == 'metformin'")
    better = options.query("p_adjusted < 0.05 and adjusted_difference > 0")
    gains = (100 * better.set_index("new_treatment")["adjusted_difference"]).round().to_dict()
    yield len(better) >= 2, f"points more at target than on metformin alone: {gains}"


def response(results, truth):
    result, labels = results["response"], _clusters(results)
    gain = result.checks.set_index("check").loc["gain"]
    yield gain["low"] > 0, "gain from choosing {value:.2f} ({low:.2f} to {high:.2f})".format(**gain)
    cluster = labels.reindex(result.starts["patient_id"]).fillna(-1).to_numpy(int)
    later = (cluster >= 0) & (result.starts["date"] >= "2018").to_numpy()
    choices = result.starts["fold"].to_numpy(), result.positions("best"), result.positions("usual")
    held = result.held_out()[later]
    p = subtype_response(held, cluster[later], labels.max() + 1, *(each[later] for each in choices)).p
    yield p < 0.01, f"the classes differ between clusters, p = {p:.1g}"


def insulin(results, truth):
    auc = results["insulin"].performance.query("measure == 'auc' and months == 6").set_index("model")
    ours, plain = auc.loc["elastic_net"], auc.loc[auc["value"].filter(like="hba1c_").idxmax()]
    yield (
        ours["low"] > plain["high"],
        f"AUC {ours['value']:.2f}, against {plain['value']:.2f} for HbA1c alone",
    )
    weights = results["insulin"].selection.query("months == 6").set_index("variable")["weight"]
    signs = np.sign(weights[["egfr", "bmi", "triglycerides"]]).tolist()
    yield signs == [1, -1, -1], f"the signs of eGFR, BMI and triglycerides are {signs}"


def heterogeneity(results, truth):
    result = results["heterogeneity"]
    verdicts = result.verdicts.set_index(["visit", "k", "cluster"])["verdict"]
    for visit, k in enumerate(result.design.k):
        labels = result.visits.query("visit == @visit and cluster >= 0").set_index("patient_id")["cluster"]
        cluster, overlap = _match(labels, truth[labels.index] == "failing_kidneys")
        verdict = verdicts[visit, k, cluster]
        yield overlap > 0.8 and verdict != "none", f"visit {visit}, k = {k}: overlap {overlap:.2f}, {verdict}"


def diagnosis(results, truth):
    result = results["diagnosis"]
    found = result.patients.set_index("patient_id")["subtype"].astype(str).str.lower()
    right = (found == truth[found.index]).mean()
    verdicts = dict(zip(result.clusters["subtype"], result.clusters["verdict"].fillna(""), strict=True))
    passed = right > 0.9 and set(found) == set(SUBTYPES) and result.design.verdict != "none"
    yield passed, f"{right:.0%} of {len(found)} get their planted subtype, {verdicts}"


def check(run, seed):
    """A row for each thing that was planted in a stored run's cohort, with whether it was found."""
    results = {name: run.result(analysis) for name, analysis in ANALYSES.items()}
    truth = true_phenotypes(seed=seed)
    checks = (trajectories, outcomes, glucose, treatment, response, insulin, heterogeneity, diagnosis)
    rows = [(each.__name__, *row) for each in checks for row in each(results, truth)]
    return pd.DataFrame(rows, columns=["analysis", "found", "figures"])


def main(*seeds):
    missed = 0
    for seed in map(int, seeds or (0, 1)):
        with tempfile.TemporaryDirectory() as folder:
            data, home = Path(folder, "data"), Home(Path(folder, "home"))
            diatlas.demo(data, seed=seed)
            diatlas.fit(data, name="demo", home=home.path)
            table = check(home.open("demo"), seed)
        print(f"Seed {seed}", table.to_string(index=False), sep="\n", flush=True)
        missed += (~table["found"]).sum()
    sys.exit(f"{missed} not found" if missed else None)


if __name__ == "__main__":
    main(*sys.argv[1:])
