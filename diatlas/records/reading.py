"""From files, or tables in memory, to `Records` and their quality report."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path, PurePosixPath

import pandas as pd

from diatlas.records.cleaning.ledger import Ledger
from diatlas.records.cleaning.losses import ask_about_losses
from diatlas.records.cleaning.numbers import yes_or_no
from diatlas.records.cleaning.tidy import clean
from diatlas.records.derived import with_derived
from diatlas.records.devices.files import read_devices
from diatlas.records.devices.finding import DeviceFile, find_devices
from diatlas.records.devices.shanghai import is_summary, read_summary
from diatlas.records.devices.side_files import side_files, side_files_warning
from diatlas.records.errors import InputError, nearest
from diatlas.records.exposure import build_exposure
from diatlas.records.extracts.code_lists import count_matches, find_lists, read_lists, unused_lists
from diatlas.records.extracts.preparing import Extract, prepare
from diatlas.records.formats import read_format
from diatlas.records.formats.fhir.documents import is_fhir, is_json
from diatlas.records.groupings import label_table, read_groupings
from diatlas.records.held_out import with_held_out
from diatlas.records.plain.clues import shared_id
from diatlas.records.plain.kinds import holds_sensor_glucose
from diatlas.records.plain.layout import lay_out
from diatlas.records.plain.splitting import split
from diatlas.records.plain.synonyms import ROLES
from diatlas.records.profile import assess_quality
from diatlas.records.quality import OpenQuestionsError, Quality
from diatlas.records.raw import RawTable
from diatlas.records.reader.cells import as_text, header_key
from diatlas.records.reader.statistical import CATALOGUE
from diatlas.records.reader.table import Table
from diatlas.records.reader.tables import FrameTable, is_table, open_tables
from diatlas.records.restrictions import build_restrictions, find_named_file, read_ids
from diatlas.records.sources import Member, Source, members
from diatlas.records.study import DataStudy, names_table, table_name
from diatlas.records.table_paths import with_current_paths
from diatlas.records.tables import Records
from diatlas.records.timeline import build_timeline
from diatlas.records.vocabulary.matching import Matchers

PLAIN = "Plain tables"
_NO_STUDY = DataStudy()


@dataclass(frozen=True)
class Reading:
    records: Records
    quality: Quality
    from_devices: bool = False
    """Some of the files are devices' exports, and may be named after people."""


def read_records(path: Source, study: DataStudy = _NO_STUDY, study_folder: Path | None = None) -> Reading:
    """Reads a folder, a zip or a file, in any format that is recognised.

    Raises:
        OpenQuestionsError: where the study file must say more.
        InputError: where the files or the study file cannot be used.
    """
    files, listed, folders = members(path), None, [study_folder] if study_folder else []
    study = with_current_paths(study, [file.name for file in files])
    if study.cohort.id_file:
        id_file = find_named_file("cohort.id_file", study.cohort.id_file, files, folders)
        files = [file for file in files if file is not id_file]
        listed = read_ids(id_file)  # it is the study's, and need not be in the extract's encoding
    lists, matchers, ledger = find_lists(study, files, folders), Matchers(study.vocabulary()), Ledger()
    named = [file.name for file in files if is_table(file.name)]
    labelled = {
        name: find_named_file(f"groupings.{name}.file", each.file, files, folders)
        for name, each in study.groupings.items()
        if each.file
    }
    named += [file.name for file in labelled.values()]
    files = [file for file in files if file not in (*lists.values(), *labelled.values())]
    labels = {name: label_table(name, file, study) for name, file in labelled.items()}
    tables, devices = _open(files, study, matchers, ledger)
    study, codes = read_lists(study, lists, tables)
    matchers = Matchers(study.vocabulary()) if len(codes) else matchers
    taken = {device.path for device in devices}
    others = [file for file in files if not taken or PurePosixPath(file.name) not in taken]
    sensors = [table for table in tables if holds_sensor_glucose(table, study.table(table.file), matchers)]
    formats, raws = [PLAIN] * bool(tables), []
    if standard := read_format(others, [table for table in tables if table not in sensors]):
        formats, raws, tables = [standard[0]], list(standard[1]), sensors
    elif not tables and not devices:
        which = files[0].name if len(files) == 1 else "every file"
        raise InputError(
            f"There is nothing to read: {which} is empty, ignored, "
            "or not CSV, TSV, Parquet, a workbook, Stata, SPSS, SAS, FHIR or a glucose sensor's export."
        )
    ledger.warnings += _passed_over([file for file in others if study.table(file.name).kind != "ignore"])
    extract = prepare(tables, study, matchers, ledger)
    raws += _plain(extract, matchers, ledger)
    makes, worn = read_devices(devices, raws, study, ledger)
    raws += worn
    named += [raw.file for raw in raws] + [table.file for table in tables] + [each.table for each in devices]
    _check_sections(study, named, ledger)
    source_format = ", ".join((extract.sources or formats) + makes)
    reading = _read(source_format, raws, extract.study, matchers, ledger, listed, codes, labels)
    return replace(reading, from_devices=bool(devices))


def records_from_frames(tables: Mapping[str, pd.DataFrame], study: DataStudy = _NO_STUDY) -> Reading:
    """Reads tables that are in memory, as if each were a file of that name."""
    if study.cohort.id_file:
        raise InputError("cohort.id_file needs data in files. Give the ids themselves, as cohort.ids.")
    if any(each.file for each in study.groupings.values()):
        raise InputError("A grouping's file needs data in files. Make its labels a column of the patients.")
    frames = [FrameTable(name, frame) for name, frame in tables.items()]
    study, codes = read_lists(study, find_lists(study, [], []), frames)
    matchers, ledger = Matchers(study.vocabulary()), Ledger()
    extract = prepare(frames, study, matchers, ledger)
    raws = _plain(extract, matchers, ledger)
    return _read(", ".join(extract.sources) or PLAIN, raws, extract.study, matchers, ledger, None, codes, {})


def _open(
    files: Sequence[Member], study: DataStudy, matchers: Matchers, ledger: Ledger
) -> tuple[list[Table], list[DeviceFile]]:
    tables: list[Table] = []
    devices: list[DeviceFile] = []
    catalogues = [file.open for file in files if file.suffix == CATALOGUE]

    def open_file(file: Member) -> None:
        opened = partial(open_tables, file.name, file.open, study.table(file.name).encoding, catalogues)
        if is_table(file.name) or is_json(file):
            found, others = find_devices(file, opened, study, matchers)
            devices.extend(found)
            tables.extend(others)

    _each(open_file, [f for f in files if study.table(f.name).kind != "ignore" or study.looks_up(f.name)])
    ledger.warnings += [f"{'A file' if devices else t.file} is empty." for t in tables if not t.columns]
    tables = [table for table in tables if table.columns]
    if beside := set(side_files(tables, devices, study, matchers)):
        ledger.warnings.append(side_files_warning(beside))
    return [table for table in tables if table not in beside], devices


def _passed_over(files: Sequence[Member]) -> list[str]:
    """By their endings, since a name may be a patient's."""
    read_too = is_json if any(is_json(file) and is_fhir(file) for file in files) else lambda _: False
    unread = (file.suffix for file in files if not is_table(file.name) and not read_too(file))
    endings = Counter(
        ending for ending in unread if ending[1:2].isalnum() and ending not in (".toml", ".md", CATALOGUE)
    )
    counts = ", ".join(f"{ending[:10]} ({count:,})" for ending, count in endings.most_common(12))
    return [f"Files of these kinds are not read: {counts}. Save any tables among them as CSV."] * bool(
        endings
    )


def _plain(extract: Extract, matchers: Matchers, ledger: Ledger) -> list[RawTable]:
    raws: list[RawTable] = []
    common_id = cache(lambda: shared_id(extract.tables))

    def read(table: Table) -> None:
        settings = extract.study.table(table.file)
        if is_summary(table) and not settings.kind:
            raws.extend(read_summary(table))
        elif layout := lay_out(table, settings, matchers, ledger, common_id):
            raws.extend(split(table, layout, settings, matchers, ledger))

    _each(read, extract.tables)
    ledger.warnings += extract.warnings()
    return raws


def _each(step: Callable[..., None], items: Iterable[object]) -> None:
    """Goes on past a file that cannot be read, so that one message names them all."""
    problems = []
    for item in items:
        try:
            step(item)
        except InputError as error:
            problems.append(str(error))
    if problems:
        raise InputError("\n".join(problems))


def _check_sections(study: DataStudy, files: Sequence[str], ledger: Ledger) -> None:
    """A section that names no table is a slip, unless these are the tables that `check` has written."""
    names = [table_name(file) for file in files]
    for name in (name for name, section in study.tables.items() if not section.having):
        if not any(names_table(name, file) for file in files):
            problem, hint = (
                f"The study file describes a table {name}, which is not in the data.",
                nearest(name, names),
            )
            if hint or not set(names) <= set(ROLES):
                raise InputError(problem + hint)
            ledger.warnings.append(problem)


def _trust_restrictions(study: DataStudy, ledger: Ledger) -> None:
    """A column by which the study file chooses or groups its patients has not been passed over."""
    grouped_by = (each.column or name for name, each in study.groupings.items())
    used = set(map(header_key, [*study.cohort.where, *study.held_out.where, *grouped_by]))
    for key, question in list(ledger.questions.items()):
        if question.kind == "passed_over" and header_key(question.column) in used:
            del ledger.questions[key]


def _stop_at_questions(ledger: Ledger) -> None:
    if any(question.blocking for question in ledger.questions.values()):
        raise OpenQuestionsError(ledger.open_questions())


def _read(
    source_format: str,
    raws: Sequence[RawTable],
    study: DataStudy,
    matchers: Matchers,
    ledger: Ledger,
    listed: list[str] | None,
    codes: pd.DataFrame,
    labels: Mapping[str, Table],
) -> Reading:
    if not raws and ledger.questions:
        raise OpenQuestionsError(
            [each.model_copy(update={"blocking": True}) for each in ledger.open_questions()]
        )
    tables, sources = clean(raws, study, matchers, ledger)
    _stop_at_questions(ledger)
    patients, vocabulary = tables["patients"], matchers.vocabulary
    if patients.empty:
        raise InputError(
            f"There are no patients in {', '.join(dict.fromkeys(raw.file for raw in raws)) or 'the data'}."
        )
    ask_about_losses(sources, tables, study, matchers, ledger)
    groupings, accounts = read_groupings(study, patients, labels, sources, ledger)
    _stop_at_questions(ledger)
    _trust_restrictions(study, ledger)
    synthetic = "synthetic" in patients and bool((yes_or_no(as_text(patients["synthetic"])) == 1).all())
    if synthetic:
        del patients["synthetic"]
    tables["measurements"], derivations = with_derived(
        tables["measurements"], patients, vocabulary, study.timeline.egfr_equation
    )
    timeline, assumptions = build_timeline(tables, vocabulary, study.timeline)
    ledger.warnings += [*assumptions, *derivations]
    restrictions = build_restrictions(patients, timeline, study.cohort, listed)
    records = Records(
        **tables,
        timeline=timeline,
        exposure=build_exposure(tables["medications"], timeline, study.timeline),
        restrictions=with_held_out(restrictions, patients, timeline, study.held_out),
        vocabulary=vocabulary,
        synthetic=synthetic,
        timeline_settings=study.timeline,
        groupings=groupings,
    )
    codes = count_matches(codes, sources, matchers)
    ledger.warnings += unused_lists(codes)
    return Reading(
        records, replace(assess_quality(records, source_format, sources + accounts, ledger), code_lists=codes)
    )
