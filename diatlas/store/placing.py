"""Places new patients with a run's frozen steps: from their files to the tables of each analysis."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import pandas as pd

from diatlas.analyses import ANALYSES
from diatlas.models.analysis import DECLINED, Analysis, SkippedError
from diatlas.models.parallel import ready_for_threads
from diatlas.models.trajectories.analysis import TRAJECTORIES
from diatlas.records.errors import InputError
from diatlas.records.exposure import refill_intervals
from diatlas.records.quality import require_answers, stored_codes
from diatlas.records.sources import Source
from diatlas.records.standalone import standalone_records
from diatlas.records.study import DataStudy
from diatlas.records.tables import Records
from diatlas.store.home import StoredRun
from diatlas.study import Sections, build_study

_LAYOUT = ("reading", "tables", "devices")
_MEANING = ("variables", "drug_classes", "conditions", "timeline")


@dataclass(frozen=True)
class Assignment:
    summary: pd.DataFrame
    """By analysis: `analysis`, `status`, `reason`, `patients` (placed), `declined` and their `table`."""
    tables: dict[str, pd.DataFrame]
    synthetic: bool
    """Whether the run or the new patients are."""
    records: Records
    """The new patients', as they were placed."""
    k: int | None = None
    """The number of trajectory clusters, where it is not the run's own."""


def data_study(run: StoredRun, sections: Sections) -> DataStudy:
    """What terms mean is the run's, as is the files' layout unless `sections` describe one. The run's
    restrictions, held-out patients and last day are not: they say whom it studied."""
    settled = {name: section for name, section in sections.items() if name in ANALYSES}
    for name, asked in build_study(settled).analyses.items():
        if any(
            getattr(asked, key) != getattr(run.settings(ANALYSES[name]), key)
            for key in asked.model_fields_set
        ):
            raise InputError(f"The run's {name} settings are frozen. To change them, fit a new run.")
    kept = _MEANING if sections.keys() & set(_LAYOUT) else _MEANING + _LAYOUT
    stated = {name: dict(run.manifest.study.get(name, {})) for name in kept}
    stated["timeline"].pop("extract_end", None)
    stated["code_lists"] = {  # the files need not be there any more
        file: section | {"codes": stored_codes(run.quality().code_lists, file)}
        for file, section in run.manifest.study.get("code_lists", {}).items()
    }
    for name, section in sections.items():
        stated[name] = stated.get(name, {}) | section if isinstance(section, dict) else section
    stated.pop("held_out", None)
    return build_study(stated).data


def read_like_run(run: StoredRun, data: Source, sections: Sections, study_folder: Path) -> Records:
    """Reads files as the run's were read."""
    from diatlas.records.reading import read_records  # the server starts without the readers

    reading = read_records(data, data_study(run, sections), study_folder)
    require_answers(reading.quality.overview.questions)
    return reading.records


def assign_files(
    run: StoredRun, data: Source, sections: Sections, study_folder: Path, k: int | None = None
) -> Assignment:
    """Reads files as the run's were read, and places their patients."""
    if not any(each.assign and run.status(each).status == "done" for each in ANALYSES.values()):
        raise InputError(f"The run “{run.name}” has no finished analysis that can place patients.")
    return assign_records(run, read_like_run(run, data, sections, study_folder), k)


def assign_records(run: StoredRun, records: Records, k: int | None = None) -> Assignment:
    """Places the records' patients with each analysis that can, each from their own rows alone."""
    timeline = run.table("timeline")
    refills = refill_intervals(run.table("medications"), timeline) if len(records.medications) else {}
    records = standalone_records(records, refills, uncoded_run=bool(timeline["diabetes_type"].isna().all()))
    rows: list[tuple[Any, ...]] = []
    tables: dict[str, pd.DataFrame] = {}
    with ready_for_threads():
        for name, analysis in ANALYSES.items():
            if analysis.assign is None:
                continue
            try:
                own = analysis.assign(_result(run, analysis, k), records, run.settings(analysis))
            except SkippedError as error:
                rows.append((name, "skipped", str(error), 0, 0, None))
                continue
            table = next(key for key in own if key.endswith("_patients"))
            rows.append((name, "done", None, *_count(own[table]), table))
            tables |= own
    summary = pd.DataFrame(rows, columns=["analysis", "status", "reason", "patients", "declined", "table"])
    if not tables:
        reasons = (f"{ANALYSES[name].title}: {reason}" for name, _, reason, *_ in rows)
        raise InputError("\n".join(["Nobody in these records can be placed.", *reasons]))
    return Assignment(summary, tables, records.synthetic or run.manifest.synthetic, records, k)


def clusterer_of(run: StoredRun, analysis: Analysis[Any, Any], k: int | None = None) -> Any:
    """The run's `Clusterer` for an analysis that has one."""
    assert analysis.clusterer is not None
    return analysis.clusterer(_result(run, analysis, k), run.settings(analysis), run.vocabulary())


def _result(run: StoredRun, analysis: Analysis[Any, Any], k: int | None) -> Any:
    """The analysis's result, with `k` as the number of trajectory clusters if it is given."""
    if (outcome := run.status(analysis)).status != "done":
        raise SkippedError(f"The run has no result for it. {outcome.reason}")
    result = run.result(analysis, on_demand=True)
    if k is None or analysis is not TRAJECTORIES:
        return result
    if k not in set(result.candidates["k"]):
        raise InputError(f"The run has no partition into {k} trajectory clusters.")
    return replace(result, design=result.design.model_copy(update={"k": k}))


def _count(table: pd.DataFrame) -> tuple[int, int]:
    placed = table["cluster"] != DECLINED if "cluster" in table else table["reason"].fillna("") == ""
    count = table.loc[placed, "patient_id"].nunique()
    return count, table["patient_id"].nunique() - count
