"""The cohort on which a run is validated, and its fresh fit with the run's settings."""

import uuid
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from diatlas.analyses import ANALYSES
from diatlas.models.analysis import Analysis, SkippedError
from diatlas.models.diagnosis.analysis import DIAGNOSIS
from diatlas.models.heterogeneity.analysis import HETEROGENEITY
from diatlas.models.replication.repeats import repeated_patients
from diatlas.models.studied import studied
from diatlas.models.trajectories.analysis import TRAJECTORIES
from diatlas.records.errors import InputError
from diatlas.records.held_out import NOT_HELD_OUT
from diatlas.records.tables import Records
from diatlas.store.fitting import FitRequest, fit_run
from diatlas.store.home import Home, StoredRun
from diatlas.store.progress import Tracker

NOT_IN_RUN = "Not one of the run's patients"
FRESH = "fresh"


def clusterings(run: StoredRun) -> list[str]:
    """The run's finished analyses that have clusters in which they can place new patients."""
    headlines = {name: run.status(each).headline for name, each in ANALYSES.items() if each.clusterer}
    return [name for name, headline in headlines.items() if headline and headline.clusters]


def holds_out(run: StoredRun) -> bool:
    return NOT_HELD_OUT in run.table("restrictions")


def held_out_records(run: StoredRun) -> Records:
    """The run's records, restricted to those who were held out of it."""
    records = run.records()
    met = records.restrictions
    held = ~met[NOT_HELD_OUT]
    return replace(
        records, restrictions=met.drop(columns=NOT_HELD_OUT).assign(**{"One of the held-out patients": held})
    )


def without_own_patients(run: StoredRun, records: Records) -> Records:
    """Restricts new records to those who took no part in the run."""
    own = run.some_records("measurements", "cgm", "restrictions")
    repeated = repeated_patients(own, own.restrictions.all(axis=1).to_numpy(), records)
    if repeated.all():
        raise InputError(
            f"These are the patients of the run “{run.name}”, so they cannot validate it. "
            "Give another cohort, or hold some out with [held_out] in the study file."
        )
    return replace(records, restrictions=records.restrictions.assign(**{NOT_IN_RUN: ~repeated}))


def fit_afresh(
    run: StoredRun, records: Records, names: Sequence[str], folder: Path, tracker: Tracker
) -> StoredRun:
    """Fits these analyses to the records with the run's settings, as a run of its own inside `folder`."""
    own = {name: fresh_settings(run, ANALYSES[name], records) for name in names}
    changes = {
        "id": uuid.uuid4().hex,
        "analyses": tuple(names),
        "patients": len(records.patients),
        "synthetic": records.synthetic,
        "study": own,
        "settings": own,
    }
    manifest = run.manifest.model_dump(exclude={"format", "created", "versions"}) | changes
    Home(folder).create(FRESH, type(run.manifest).model_validate(manifest), records)
    return fit_run(Home(folder), FitRequest(name=FRESH), tracker, for_validation=True)


def fresh_settings(run: StoredRun, analysis: Analysis[Any, Any], records: Records) -> dict[str, Any]:
    """The run's settings and choices, less its clusters' names, and a `start` that most here would miss."""
    stated: dict[str, Any] = run.settings(analysis).model_dump(mode="json", exclude={"names"})
    stated |= _choices(run, analysis, stated)

    def eligible(section: dict[str, Any]) -> int:
        with suppress(SkippedError):
            settings = analysis.settings.model_validate(section)
            return int(analysis.screen(studied(records), settings)["remaining"].iloc[-1])
        return 0

    undated = stated | {"start": None}
    return undated if stated.get("start") and 2 * eligible(stated) < eligible(undated) else stated


def _choices(run: StoredRun, analysis: Analysis[Any, Any], stated: dict[str, Any]) -> dict[str, Any]:
    """What the run's records chose, and others must not choose again: its inputs and its kind of window."""
    if analysis is TRAJECTORIES:
        result = run.result(TRAJECTORIES, on_demand=True)
        measured = result.features.query("role == 'measurement' and modelled")["name"]
        return {"time_zero": result.design.time_zero, "variables": list(measured)}
    if analysis is HETEROGENEITY:
        used = [each.name for each in run.result(HETEROGENEITY, on_demand=True).design.features]
        return {"variables": used} | {
            key: {name: value for name, value in stated[key].items() if name in used}
            for key in ("kinds", "cuts", "weights")
        }
    if analysis is DIAGNOSIS:
        return run.result(DIAGNOSIS).design.model_dump(include={"method", "timing"})
    return {}
