"""What can be done with stored runs."""

import json
from collections.abc import Iterable, Mapping
from functools import partial
from pathlib import Path

import pandas as pd

from diatlas.analyses import ANALYSES
from diatlas.api.arguments import Data, PathLike, absolute, data_source, settings_with, study_sections
from diatlas.api.preparing import prepare_run
from diatlas.api.progress import watching
from diatlas.api.run import Run, outcomes
from diatlas.models.parallel import ready_for_threads
from diatlas.output import deliver_page, delivered, write_csvs
from diatlas.records.errors import InputError
from diatlas.serving import run_server
from diatlas.store.home import Home
from diatlas.store.listing import entries
from diatlas.store.progress import Watcher
from diatlas.store.run_cache import RunCache
from diatlas.study import Sections, choose_analyses

SYNTHETIC_NOTE = "These results come from the synthetic demo cohort. They describe no real patients.\n"


def load(name: str, *, home: PathLike | None = None) -> Run:
    """Opens a stored run.

    Args:
        name: the run's name.
        home: the folder of runs. By default, `DIATLAS_HOME`.

    Returns:
        The run, with its `tables`, its `charts` and `plot`.

    Raises:
        InputError: if there is no such run, or it is damaged.

    Example:
        >>> diatlas.load("first").plot("trajectories.profile", units="si", sex="female")
    """
    settings = settings_with(home)
    return Run(Home(settings.home).open(name), settings.small_cell)


def runs(*, home: PathLike | None = None) -> pd.DataFrame:
    """Lists the stored runs.

    Args:
        home: the folder of runs. By default, `DIATLAS_HOME`.

    Returns:
        A row per run, newest first: its `name`, `state`, `created`, `patients` and `analyses`.

    Example:
        >>> diatlas.load(diatlas.runs()["name"][0])
    """
    rows = [
        {
            "name": entry.name,
            "state": entry.state,
            "analyses": ", ".join(f"{key}: {outcome.status}" for key, outcome in entry.outcomes.items()),
            "reason": entry.reason,
            **(
                entry.manifest.model_dump(include={"created", "patients", "synthetic"})
                if entry.manifest
                else {}
            ),
        }
        for entry in entries(Home(settings_with(home).home))
    ]
    columns = ["name", "state", "created", "patients", "synthetic", "analyses", "reason"]
    return pd.DataFrame(rows, columns=columns).astype({"patients": "Int64", "synthetic": "boolean"})


def prepare(run: str | Run, *, home: PathLike | None = None) -> bool:
    """Prepares a large run's pages, so that no reader waits. A fit does so by itself; an upgrade undoes it.

    Args:
        run: a run's name, or what `load` returned.
        home: the folder of runs. By default, `DIATLAS_HOME`.

    Returns:
        Whether the run is large enough to need it.

    Example:
        >>> diatlas.prepare("first")
    """
    stored = _loaded(run, home)._stored
    if (large := RunCache.of(stored).keeps) and not prepare_run(stored):
        raise InputError(
            "The prepared pages could not be stored. Check that the run's folder is writable and has room."
        )
    return large


def export(
    run: str | Run, out: PathLike | None = None, *, home: PathLike | None = None
) -> dict[str, pd.DataFrame]:
    """Gives every result table of a run. They hold single patients' rows.

    Args:
        run: a run's name, or what `load` returned.
        out: a folder, to which they are also written as CSV, with `summary.json` and `provenance.json`.
        home: the folder of runs. By default, `DIATLAS_HOME`.

    Returns:
        The tables, by name.

    Example:
        >>> diatlas.export("first", "results/")
    """
    opened = _loaded(run, home)
    stored, tables = opened._stored, opened.tables
    if out is not None:
        with delivered(absolute(out)) as draft:
            _write(tables, draft, synthetic=stored.manifest.synthetic)
            (draft / "summary.json").write_text(json.dumps(outcomes(stored), indent=2) + "\n")
            # An input file may be named after its patient.
            manifest = stored.manifest.model_dump(mode="json", exclude={"inputs": {"__all__": {"file"}}})
            manifest["outcomes"] = {
                name: stored.status(each).model_dump(mode="json")
                for name, each in ANALYSES.items()
                if name in stored.manifest.analyses
            }
            (draft / "provenance.json").write_text(json.dumps(manifest, indent=2) + "\n")
    return tables


def assign(
    run: str | Run,
    data: Data,
    out: PathLike | None = None,
    *,
    study: PathLike | Sections | None = None,
    set: Mapping[str, object] | None = None,
    home: PathLike | None = None,
) -> dict[str, pd.DataFrame]:
    """Places new patients with a stored run, and compares their cohort with its own. Nothing is fitted.

    Args:
        run: a run's name, or what `load` returned.
        data: a folder, a zip or a file; or DataFrames by table name, which are cleaned as files are.
        out: a folder, to which the tables are also written as CSV, with `summary.json`.
        study: how the new records are laid out, as a study file or a dict. By default, as the run's were.
        set: single keys of the study.
        home: the folder of runs. By default, `DIATLAS_HOME`.

    Returns:
        A `summary` with a row per analysis, each analysis's tables, `cohort_shares` and `cohort_profiles`.

    Example:
        >>> diatlas.assign("first", diatlas.demo(patients=200, seed=1))["trajectory_patients"]
    """
    from diatlas.store.placing import assign_files
    from diatlas.views.comparison.cohorts import with_comparison

    stored = _loaded(run, home)._stored
    placed = assign_files(stored, data_source(data), *study_sections(study, None, set))
    with ready_for_threads():
        found = with_comparison(stored, placed)
    if out is not None:
        _deliver(found.summary, found.tables, out, synthetic=found.synthetic)
    return {"summary": found.summary, **found.tables}


def validate(
    run: str | Run,
    data: Data | None = None,
    out: PathLike | None = None,
    *,
    only: str | Iterable[str] | None = None,
    study: PathLike | Sections | None = None,
    set: Mapping[str, object] | None = None,
    home: PathLike | None = None,
    progress: Watcher | bool | None = None,
) -> dict[str, pd.DataFrame]:
    """Clusters another cohort afresh with a run's settings, and tests whether its clusters are found again.

    Args:
        run: a run's name, or what `load` returned.
        data: a folder, a zip or a file; or DataFrames by table name. By default, the run's held-out patients.
        out: a folder, to which the tables are also written as CSV, with `summary.json`.
        only: the analyses to test, as in `["trajectories"]`. By default, all that have clusters.
        study: how the new records are laid out, as a study file or a dict. By default, as the run's were.
        set: single keys of the study.
        home: the folder of runs. By default, `DIATLAS_HOME`.
        progress: whether to show a bar, or a function to call, as for `fit`.

    Returns:
        A `summary` with a row per analysis, `validation_clusters` with a row per cluster, and further tables
        of the patients, their outcomes and the concordance.

    Raises:
        InputError: if there is no cohort to validate on, or no analysis can cluster it.

    Example:
        >>> diatlas.validate("first", diatlas.demo(patients=1000, seed=1))["validation_clusters"]
    """
    from diatlas.store.placing import read_like_run
    from diatlas.store.validating import Validation, validate_records
    from diatlas.views.comparison.validation import validation_tables

    stored, names = _loaded(run, home)._stored, None if only is None else choose_analyses(only)
    if data is None and (study or set):
        raise InputError("Held-out patients were read with the run. A study file is only for other records.")
    with watching(progress) as watcher:
        if data is None:
            tables = Validation(stored).here(names, validation_tables, watcher)
        else:
            read = partial(read_like_run, stored, data_source(data), *study_sections(study, None, set))
            tables = validate_records(stored, read, names, validation_tables, watcher)
    if out is not None:
        others = {name: table for name, table in tables.items() if name != "summary"}
        _deliver(tables["summary"], others, out, synthetic=bool(tables["summary"]["synthetic"].any()))
    return tables


def compare(
    run: str | Run, other: str | Run, out: PathLike | None = None, *, home: PathLike | None = None
) -> dict[str, pd.DataFrame]:
    """Says how far two runs agree on the patients that they share.

    Args:
        run: a run's name, or what `load` returned.
        other: the same for the second.
        out: a folder, to which the tables are also written as CSV.
        home: the folder of runs. By default, `DIATLAS_HOME`.

    Returns:
        `run_agreement`, `run_overlap` and `shared_patients`.

    Example:
        >>> diatlas.compare("first", "second")["run_agreement"]
    """
    from diatlas.views.comparison.runs import compare_runs

    both = [_loaded(each, home)._stored for each in (run, other)]
    tables = compare_runs(both[0], both[1])
    if out is not None:
        with delivered(absolute(out)) as draft:
            _write(tables, draft, synthetic=any(each.manifest.synthetic for each in both))
    return tables


def report(
    run: str | Run, out: PathLike | None = None, *, si: bool = False, home: PathLike | None = None
) -> str:
    """Writes one self-contained HTML page of protected aggregates.

    Args:
        run: a run's name, or what `load` returned.
        out: a file, to which it is also written.
        si: whether to use SI units.
        home: the folder of runs. By default, `DIATLAS_HOME`.

    Returns:
        The page's HTML.

    Example:
        >>> diatlas.report("first", "first.html")
    """
    from diatlas.reporting.document import MARK, write_report  # no other verb needs the figures

    opened = _loaded(run, home)
    page = write_report(opened._stored, opened._limit, si=si)
    if out is not None:
        deliver_page(page, absolute(out), MARK)
    return page


def serve(host: str = "127.0.0.1", port: int = 8050, *, home: PathLike | None = None) -> None:
    """Prints a link to the dashboard, and serves it until interrupted.

    Args:
        host: the address to listen on.
        port: the port to listen on. 0 picks a free one.
        home: the folder of runs. By default, `DIATLAS_HOME`.

    Example:
        >>> diatlas.serve(port=0)
    """
    run_server(settings_with(home), host, port, in_place=False)


def _loaded(run: str | Run, home: PathLike | None) -> Run:
    """Opened afresh, so that tables that the caller has changed are never written."""
    return Run(run._stored, run._limit) if isinstance(run, Run) else load(run, home=home)


def _deliver(
    summary: pd.DataFrame, tables: Mapping[str, pd.DataFrame], out: PathLike, *, synthetic: bool
) -> None:
    with delivered(absolute(out)) as draft:
        _write(tables, draft, synthetic=synthetic)
        summary.set_index("analysis").to_json(draft / "summary.json", orient="index", indent=2)


def _write(tables: Mapping[str, pd.DataFrame], folder: Path, *, synthetic: bool) -> None:
    write_csvs(tables, folder)
    if synthetic:
        (folder / "SYNTHETIC.txt").write_text(SYNTHETIC_NOTE)
