"""Gathers every table of a run, as `diatlas export` writes them."""

from functools import partial
from importlib import import_module
from operator import call
from typing import Any

import pandas as pd
from threadpoolctl import threadpool_limits

from diatlas.analyses import ANALYSES
from diatlas.models.analysis import Analysis
from diatlas.records.threads import side_by_side
from diatlas.store.home import StoredRun
from diatlas.store.standing import standing_exports
from diatlas.views.registry import VIEWS
from diatlas.views.view import View


def result_tables(run: StoredRun) -> dict[str, pd.DataFrame]:
    """By file name, without its ending."""
    run.require_results()
    for library in ("numba", "scipy.linalg", "scipy.sparse", "scipy.special"):
        import_module(library)  # they import one another, which can fail if two threads begin at once
    # The slowest begins first.
    parts = [partial(standing_exports, run), *(partial(_tables_of, run, each) for each in ANALYSES.values())]
    with threadpool_limits(1):  # the matrices are small, and the work has threads of its own
        standing, *others = side_by_side(call, parts, run.manifest.patients)
    return {name: table for tables in (*others, standing) for name, table in tables.items()}


def _tables_of(run: StoredRun, analysis: Analysis[Any, Any]) -> dict[str, pd.DataFrame]:
    name = analysis.name
    if run.state(analysis) != "done":
        attrition = run.attrition(analysis) if name in run.manifest.analyses else None
        return {} if attrition is None else {f"{name}_skipped": attrition}
    tables = run.result(analysis).exports()
    if sensitivity := run.sensitivity(analysis):
        tables[f"sensitivity_{name}"] = sensitivity.export()
    return tables | dict(VIEWS[name].exports(View.of(run, 0)))
