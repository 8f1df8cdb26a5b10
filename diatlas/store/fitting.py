"""From files to a stored run."""

import shutil
import time
from dataclasses import replace
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from pydantic import Field, InstanceOf

from diatlas.analyses import ANALYSES
from diatlas.faults import MORE_MEMORY, FitOutOfMemoryError, explain, log_fault, memory_shortage
from diatlas.models.analysis import Analysis, Progress, SkippedError
from diatlas.models.parallel import ClusterLostError
from diatlas.models.sensitivity.settings import SensitivitySettings
from diatlas.models.studied import studied
from diatlas.output import write_csvs
from diatlas.records.errors import InputError
from diatlas.records.quality import require_answers
from diatlas.records.settings import Section
from diatlas.records.sources import Member, Source
from diatlas.records.tables import Records
from diatlas.records.threads import MOST_SIDE_BY_SIDE
from diatlas.store import atomic
from diatlas.store.home import Home, StoredRun
from diatlas.store.manifest import Manifest, Outcome, checksums, pooled
from diatlas.store.progress import Tracker
from diatlas.store.sensitivity import check_site, fit_and_refit
from diatlas.study import Sections, Study, build_study


class FitRequest(Section):
    """What a fit is asked to do."""

    name: str
    data: Path | None = None
    """By default, the synthetic cohort."""
    frames: tuple[InstanceOf[Member], ...] = Field((), exclude=True, repr=False)
    """DataFrames, in place of `data`. They are never written down with the request."""
    from_frames: bool = False
    sections: Sections = Field(default_factory=dict)
    study_folder: Path | None = None
    """Where the files that the study names are looked for, besides the data."""
    analyses: tuple[str, ...] = tuple(ANALYSES)
    scheduler: str | None = None
    """By default, `DIATLAS_SCHEDULER`."""

    @property
    def source(self) -> Source | None:
        return self.frames or self.data


def unfinished(run: StoredRun) -> list[Analysis[Any, Any]]:
    return [analysis for analysis in ANALYSES.values() if run.status(analysis).status == "pending"]


def continues(home: Home, request: FitRequest) -> bool:
    """Whether the request is for the very fit that was cut off under this name."""
    run = home.open(request.name)
    asked = _to_store(build_study(request.sections), from_devices=run.manifest.from_devices)
    return (
        bool(unfinished(run))
        and request.source is not None
        and run.manifest.analyses == request.analyses
        and run.manifest.study == asked.sections(defaults=False)
        and pooled(run.manifest.inputs) == pooled(checksums(request.source))
    )


def fit_run(home: Home, request: FitRequest, tracker: Tracker, *, for_validation: bool = False) -> StoredRun:
    """Store the records, unless they are stored, then fit each analysis that has not ended.

    A fit `for_validation` has no pages, so it needs only its clusters, and none of them first.
    """
    from diatlas.store.side_by_side import run_fits  # the web process has no use for its libraries

    scratch = home.scratch(request.name)
    shutil.rmtree(scratch, ignore_errors=True)
    try:
        if resumed := home.run_path(request.name).exists():
            run = home.open(request.name)
            records = run.records()
        else:
            run, records = _begin(home, request, tracker)
        records, analyses, shortages = studied(records), unfinished(run), []
        total = len(run.manifest.analyses)
        if for_validation:
            analyses = [replace(each, fit=each.fit_clusters or each.fit) for each in analyses]

        def fit(place: int, analysis: Analysis[Any, Any]) -> None:
            try:
                with tracker.part(analysis.title, place, total) as progress:
                    _fit_analysis(run, records, analysis, progress)
            except Exception as error:
                if not (shortage := memory_shortage(error)):  # or else the next may need less
                    raise
                shortages.append(shortage)

        fits = [partial(fit, *each) for each in enumerate(analyses, total - len(analyses))]
        # A fit that is resumed may have run out of memory.
        spare_memory = (resumed and not for_validation) or len(records.patients) > MOST_SIDE_BY_SIDE
        run_fits(fits, tracker, spare_memory=spare_memory, first_awaited=not for_validation)
        if shortages:
            left = ", ".join(analysis.title for analysis in unfinished(run))
            raise FitOutOfMemoryError(
                f"{shortages[0]} Still to fit: {left}. What had finished is kept. {MORE_MEMORY}, then "
                "resume the fit: repeat the command, or press Resume on Data and runs."
            )
        return run
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


def _begin(home: Home, request: FitRequest, tracker: Tracker) -> tuple[StoredRun, Records]:
    # The web process imports this module, and has no use for the readers.
    from diatlas.records.reading import read_records
    from diatlas.records.synthetic.cohort import simulate

    study, data = build_study(request.sections), request.source
    _require_packages(study, request.analyses)
    if data is None and request.from_frames:
        raise InputError("This fit was given DataFrames, which are not kept. Start it again from Python.")
    if data is None:
        tracker.set(stage="Simulating the demo cohort")
        data = atomic.private_folder(home.scratch(request.name)) / "demo"
        write_csvs(simulate(), data)
    tracker.set(stage="Reading the records")
    began = time.monotonic()
    reading = read_records(data, study.data, request.study_folder)
    require_answers(reading.quality.overview.questions)
    records, inputs = reading.records, checksums(data)
    check_site(records, study.sensitivity)
    study = _to_store(study, from_devices=reading.from_devices)
    # Such files come one to a person, and are often named after them.
    personal = reading.from_devices or "FHIR" in reading.quality.overview.format
    manifest = Manifest(
        synthetic=records.synthetic,
        patients=len(records.patients),
        analyses=request.analyses,
        study=study.sections(defaults=False),
        settings=study.sections(defaults=True),
        inputs=pooled(inputs) if personal else inputs,
        from_devices=reading.from_devices,
        reading_seconds=time.monotonic() - began,
    )
    tracker.set(stage="Storing the records")
    quality = reading.quality.without_unread_names() if reading.from_devices else reading.quality
    return home.create(request.name, manifest, records, quality), records


def _require_packages(study: Study, analyses: tuple[str, ...]) -> None:
    for name in analyses:
        for setting, package in ANALYSES[name].packages(study.analyses[name]).items():
            if not find_spec(package):
                raise InputError(
                    f"The setting {name}.{setting} needs {package}, which is not installed. "
                    f"Run `pip install {package}`, or leave the setting out."
                )


def _to_store(study: Study, *, from_devices: bool) -> Study:
    """The study, less the tables that it ignores among devices' exports, which may bear people's names."""
    tables = {name: table for name, table in study.data.tables.items() if table.kind != "ignore"}
    if not from_devices or tables == study.data.tables:
        return study
    return replace(study, data=study.data.model_copy(update={"tables": tables}))


def _fit_analysis(run: StoredRun, records: Records, analysis: Analysis[Any, Any], progress: Progress) -> None:
    settings, *others = (
        each.settings.model_validate(run.manifest.study.get(each.name, {}))
        for each in (analysis, *(ANALYSES[name] for name in analysis.reads))
    )
    began = time.monotonic()
    asked = SensitivitySettings.model_validate(run.manifest.study.get("sensitivity", {}))
    result = attrition = sensitivity = None
    try:
        result, sensitivity = fit_and_refit(analysis, records, settings, asked, progress, *others)
        outcome = Outcome(status="done", headline=result.headline(), notes=result.design.notes)
    except SkippedError as error:
        outcome, attrition = Outcome(status="skipped", reason=str(error)), error.attrition
    except Exception as error:
        if isinstance(error, ClusterLostError) or memory_shortage(error):
            raise  # an outcome is stored for good, and this one would not be the analysis's own
        if not isinstance(error, InputError):
            log_fault(error)
        outcome, result = Outcome(status="failed", reason=explain(error)), None
    outcome = outcome.model_copy(update={"seconds": time.monotonic() - began})
    run.add(analysis.name, outcome, result, attrition, sensitivity)
