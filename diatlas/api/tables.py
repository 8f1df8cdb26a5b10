"""Gathers every table of a run, as `diatlas export` writes them."""

from typing import Any

import pandas as pd

from diatlas.analyses import ANALYSES
from diatlas.models.analysis import Analysis
from diatlas.models.parallel import ready_for_threads
from diatlas.models.trajectories.analysis import TRAJECTORIES
from diatlas.store.home import StoredRun
from diatlas.views.registry import VIEWS
from diatlas.views.trajectories.population import population_of
from diatlas.views.trajectories.standing.loading import standing_of
from diatlas.views.view import View


def result_tables(run: StoredRun) -> dict[str, pd.DataFrame]:
    """By file name, without its ending."""
    run.require_results()
    with ready_for_threads():
        parts = [*(_tables_of(run, analysis) for analysis in ANALYSES.values()), standing_exports(run)]
    return {name: table for tables in parts for name, table in tables.items()}


def standing_exports(run: StoredRun) -> dict[str, pd.DataFrame]:
    """The table `trajectory_standing`, at the run's own k. A large run has it prepared."""
    if not (view := View.of(run, 0)).has(TRAJECTORIES):
        return {}
    ids = population_of(view).result.patients[["patient_id"]]
    return {"trajectory_standing": ids.join(standing_of(view).table)}


def _tables_of(run: StoredRun, analysis: Analysis[Any, Any]) -> dict[str, pd.DataFrame]:
    name = analysis.name
    if run.state(analysis) != "done":
        attrition = run.attrition(analysis) if name in run.manifest.analyses else None
        return {} if attrition is None else {f"{name}_skipped": attrition}
    tables: dict[str, pd.DataFrame] = run.result(analysis).exports()
    if sensitivity := run.sensitivity(analysis):
        tables[f"sensitivity_{name}"] = sensitivity.export()
    return tables | dict(VIEWS[name].exports(View.of(run, 0)))
