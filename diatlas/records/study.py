"""The sections of a study file that describe the data, as opposed to an analysis."""

from datetime import date
from fnmatch import fnmatchcase
from pathlib import PurePosixPath
from typing import Annotated, Literal, Self
from zoneinfo import available_timezones

from pydantic import ConfigDict, Field, StringConstraints, ValidationError, field_validator, model_validator

from diatlas.records.errors import nearest
from diatlas.records.settings import Section
from diatlas.records.study_joins import Derived, Lookup, Texts
from diatlas.records.study_terms import (
    CodeList,
    ConditionSettings,
    DrugClassSettings,
    VariableSettings,
    changed_term,
    merge_settings,
    with_code_lists,
)
from diatlas.records.vocabulary.standard import standard_vocabulary
from diatlas.records.vocabulary.terms import Vocabulary

Name = Annotated[str, StringConstraints(pattern=r"^[a-z][a-z0-9_]{0,39}$")]
Number = Annotated[str, Field(coerce_numbers_to_str=True, pattern=r"^-?\d+(\.\d+)?$")]
Days = Annotated[int, Field(ge=0, le=36500)]
Layout = Literal["patients", "measurements", "diagnoses", "medications", "cgm", "visits", "ignore"]
FRAME_ENDING = ".dataframe"
"""Ends the name of a table that was given in memory."""
RESERVED = frozenset(
    """patient_id date time offset sex age birth_date entry_date death_date exit_date follow_up follow_up_date
    status variable value unit censored code system name end_date days_supply inpatient ongoing
    recording meal drug diagnosis filter ignore blood_pressure step cluster
    deceased diabetes_type onset_date duration onset onset_age""".split()  # noqa: SIM905
)
"""What a column can be read as, and the analyses' own columns: no declared term may take these names."""


class ReadingSettings(Section):
    """How cells are spelt. `[reading]` holds for every table, unless the table's own section differs."""

    encoding: str | None = None
    """As Python names it, such as `cp1250`. Needed where the text is not UTF-8, UTF-16 or Windows-1252."""
    decimal: Literal[".", ","] | None = None
    """Decides `1,234`, where the rest of its column does not."""
    date_order: Literal["day_first", "month_first", "year_first"] | None = None
    """Decides `03/04/2015`, where the rest of its file does not."""
    usual_date_order: Literal["day_first", "month_first"] | None = None
    """The same, but only where every date of a file fits both orders."""
    date_numbers: Literal["spreadsheet", "sas", "unix", "offset"] | None = None
    """Dates are counts of days, from 1900, 1960 or 1970; or every date but a birth is an offset from
    `day_zero`."""
    letter_codes: Literal["icd10", "icpc", "local"] | None = None
    """The system of diagnoses such as `K86`, which ICD-10 and ICPC both have."""
    placeholders: dict[str, dict[Number, Literal["missing", "real"]]] = Field(default_factory=dict)
    """For a variable, or `age`: whether a number is a code or a value, as in `bmi = { 99 = "missing" }`. By
    default, the rest of its column decides."""
    shipped: bool = True
    """Use the study file that comes with Diatlas for a registry whose headers a table has."""

    @field_validator("encoding")
    @classmethod
    def _is_an_encoding(cls, name: str | None) -> str | None:
        try:
            "".encode(name or "utf-8")
        except LookupError:
            raise ValueError(f"{name} is not an encoding of text") from None
        return name


class TableSettings(ReadingSettings):
    """`[tables.NAME]`, where NAME is a file or a sheet, with or without its ending. `*` matches anything."""

    model_config = ConfigDict(coerce_numbers_to_str=True)

    having: Texts = ()
    """The section is for every table with these headers, whatever its name, less what a table lacks."""
    kind: Layout | None = None
    """A plain table, or `visits`: a wide one, with a column for each variable. By default, the name or the
    headers say."""
    columns: dict[str, str] = Field(default_factory=dict)
    """Each header, with what to read it as."""
    use: dict[str, str] = Field(default_factory=dict)
    """The same from the other side: what is wanted, with the header that holds it."""
    other_columns: Literal["recognise", "ignore"] = "recognise"
    """What becomes of the columns that `columns` leaves out."""
    units: dict[str, str] = Field(default_factory=dict)
    """Each variable's unit, for the rows that state none."""
    values: dict[str, dict[str, str]] = Field(default_factory=dict)
    """For each header, cells in any letter case, and what to read in their place; an empty text is missing.
    This also maps local test codes to variables, and `1` and `2` to sexes."""
    systems: dict[str, str] = Field(default_factory=dict)
    """Each header of codes, with their coding system, such as `snomed`, `read` or `local`."""
    lookups: dict[str, Lookup] = Field(default_factory=dict)
    """Each header of codes, with the table that says what they mean. Its columns become `HEADER.COLUMN`."""
    derived: dict[str, Derived] = Field(default_factory=dict)
    """New columns, made from others."""
    skip: dict[str, dict[str, Texts]] = Field(default_factory=dict)
    """Each reason to set rows aside, with the cells that mark them, as in `skip.cancelled.status = "X"`."""
    also_holds: Literal["diagnoses", "medications", "both", "nothing"] | None = None
    """What a table of measurements holds besides. By default its codes show that, or it is asked."""
    day_zero: date | None = None
    """The date of offset 0, by default 2000-01-01, or of every row in a table that has no dates."""
    time_unit: Literal["days", "weeks", "months", "years"] = "days"
    """Of the columns read as `offset` and `follow_up`."""

    @property
    def source_columns(self) -> list[str]:
        """Those that `derived` and `skip` read."""
        derived = (name for each in self.derived.values() for name in (*each.of, *each.where))
        return [*derived, *(name for rule in self.skip.values() for name in rule)]


_USUAL_TABLE = TableSettings()


class TimelineSettings(Section):
    prevalent_days: Days = 365
    """An onset this soon after entry is taken as disease that was already there."""
    other_use_days: Days = 365
    """Metformin, SGLT2 inhibitors and GLP-1 agonists started longer than this before other evidence do not
    set onset."""
    grace_days: Days = 90
    """Added to each prescription's cover."""
    refill_days: Days | None = None
    """The cover of a prescription with no end. By default, its class's median refill interval, or 30 where
    nobody has a refill."""
    onset_hba1c: float = Field(7.0, gt=0)
    """An HbA1c above this, in %, is evidence of diabetes."""
    already_selected: bool = False
    """Everyone has the disease under study, whatever their diabetes codes say."""
    end: Literal["auto", "extract", "last_record"] = "auto"
    """Where follow-up ends, without a death or an exit: the extract's last event, or the patient's own.
    `auto` is the extract's, unless the patients' dates are scattered over decades."""
    extract_end: date | None = None
    """The last day that the extract covers. By default, that of its last event."""
    egfr_equation: Literal["ckd_epi_2021", "ckd_epi_2009"] = "ckd_epi_2021"
    """Derives eGFR from creatinine."""


class Bounds(Section):
    min: float | None = None
    max: float | None = None


Wanted = Bounds | list[str | float | bool] | str | float | bool


class CohortSettings(Section):
    """Each restriction becomes a row of every analysis's attrition table."""

    start: date | None = None
    """Still followed on or after this day."""
    end: date | None = None
    """Entered on or before this day."""
    onset_from: date | None = None
    """With a known onset on or after this day."""
    onset_to: date | None = None
    """With an onset by this day."""
    min_age: float | None = Field(None, ge=0)
    """In whole years at entry, or at `start` if that is later."""
    max_age: float | None = Field(None, ge=0)
    """Counted in the same way."""
    incident: bool | None = None
    """True keeps those whose onset is after entry and known; false keeps the others."""
    where: dict[str, Wanted] = Field(default_factory=dict)
    """By patient column: the value to keep, a list of them, or a table of `min` and `max`."""
    ids: tuple[Annotated[str, Field(coerce_numbers_to_str=True)], ...] | None = None
    """The patients to keep."""
    id_file: str | None = None
    """A file with an id at the start of each line. It must be among the data, or in or under the study file's
    folder."""


class HeldOutSettings(Section):
    """Those who meet all of these take no part in any fit, and `diatlas validate` tests the run on them."""

    where: dict[str, Wanted] = Field(default_factory=dict)
    """By patient column, as in `site = "north"`: a value, a list of them, or a table of `min` and `max`."""
    entered_from: date | None = None
    """Entered on or after this day."""
    entered_to: date | None = None
    """Entered by this day."""
    onset_from: date | None = None
    """With a known onset on or after this day."""
    onset_to: date | None = None
    """With a known onset by this day."""
    share: float | None = Field(None, gt=0, lt=1)
    """The chance that each patient is drawn, as in 0.5 for a random half."""
    seed: int = Field(0, ge=0, lt=2**31)
    """The same seed draws the same ids."""


class DeviceSettings(Section):
    """`[devices]`: whose each glucose sensor's export is, and where it was worn."""

    model_config = ConfigDict(coerce_numbers_to_str=True)

    patients: dict[str, str] = Field(default_factory=dict)
    """Each file's code, as the quality report gives it, with its patient's id."""
    ids_from: Literal["file_name", "folder"] | None = None
    """The files, or their folders, are named by patient id, and those names may be stored."""
    time_zone: str | None = None
    """As in `Europe/Madrid`, for sensor times that are in UTC or carry an offset from it."""

    @field_validator("time_zone")
    @classmethod
    def _is_a_zone(cls, name: str | None) -> str | None:
        if name is not None and name not in (zones := available_timezones()):
            raise ValueError(f"{name} is not a time zone such as Europe/Madrid.{nearest(name, zones)}")
        return name


class LossSettings(Section):
    """`[losses]`: the heavy losses that a fit may go on without. Any other holds it up."""

    variables: dict[str, Literal["accept"]] = Field(default_factory=dict)
    """Each variable that may lose most of its values, as in `acr = "accept"`."""
    tables: dict[str, Literal["accept"]] = Field(default_factory=dict)
    """Each table that may lose most of its rows, named as in `[tables.NAME]`."""


class GroupingSettings(Section):
    """`[groupings.NAME]`: a column of labels, to set beside the run's own clusters."""

    model_config = ConfigDict(coerce_numbers_to_str=True)

    column: str | None = None
    """The header of the labels. By default, NAME."""
    title: Annotated[str, StringConstraints(strip_whitespace=True, max_length=40)] | None = None
    """What the pages call it. By default, NAME."""
    file: str | None = None
    """A table of its own, with a row for each patient. It must be among the data, or in or under the study
    file's folder. By default, the labels are a column of the patients."""
    id: str | None = None
    """The header of the patients' ids in `file`. By default a usual one, or else the first."""
    known_from: Annotated[date | str, Field(union_mode="left_to_right")] | None = None
    """The last day of the records that decided the labels, or a column with each patient's. Only what
    came later can count as predicted."""
    missing: tuple[str, ...] = ()
    """Labels that mean no group, such as `-1`. A blank cell or `NA` always does."""


class DataStudy(Section):
    reading: ReadingSettings = ReadingSettings()
    tables: dict[str, TableSettings] = Field(default_factory=dict)
    variables: dict[Name, VariableSettings] = Field(default_factory=dict)
    drug_classes: dict[Name, DrugClassSettings] = Field(default_factory=dict)
    conditions: dict[Name, ConditionSettings] = Field(default_factory=dict)
    code_lists: dict[str, CodeList] = Field(default_factory=dict)
    devices: DeviceSettings = DeviceSettings()
    losses: LossSettings = LossSettings()
    timeline: TimelineSettings = TimelineSettings()
    cohort: CohortSettings = CohortSettings()
    groupings: dict[Name, GroupingSettings] = Field(default_factory=dict, max_length=6)
    held_out: HeldOutSettings = HeldOutSettings()

    @model_validator(mode="after")
    def _has_a_sound_vocabulary(self) -> Self:
        if self.variables or self.drug_classes or self.conditions or self.code_lists:
            try:
                self.vocabulary()
            except ValidationError as error:
                problem = error.errors()[0]
                place = ".".join(str(part) for part in problem["loc"])
                message = problem["msg"].removeprefix("Value error, ")
                raise ValueError(f"{place}: {message}" if place else message) from None
        return self

    @model_validator(mode="after")
    def _names_known_variables(self) -> Self:
        named = {name for section in (self.reading, *self.tables.values()) for name in section.placeholders}
        named |= self.losses.variables.keys()
        known = [*self.vocabulary().variables, "age", "follow_up"] if named else []
        for name in sorted(named.difference(known)):
            raise ValueError(f"{name} is not a variable.{nearest(name, known)}")
        return self

    def vocabulary(self) -> Vocabulary:
        """The standard vocabulary, with this study's additions and changes."""
        sections = standard_vocabulary().model_dump()
        for section, terms in sections.items():
            for name, settings in getattr(self, section).items():
                if name in RESERVED:
                    raise ValueError(f"{section}.{name}: that name is taken; choose another")
                declared = {"name": name, "label": name.replace("_", " ").capitalize(), "declared": True}
                terms[name] = changed_term(terms.get(name, declared), settings)
        return Vocabulary.model_validate(with_code_lists(sections, self.code_lists))

    def table(self, file: str) -> TableSettings:
        """Every setting that applies to a file or sheet. Later sections win."""
        merged = self.reading.model_dump(exclude_defaults=True)
        for section in self.sections_for(file):
            merged = merge_settings(merged, section.model_dump(exclude_defaults=True))
        return TableSettings.model_validate(merged) if merged else _USUAL_TABLE

    def sections_for(self, file: str) -> list[TableSettings]:
        return [each for name, each in self.tables.items() if not each.having and names_table(name, file)]

    def describes(self, file: str) -> bool:
        """Whether a section says what a file holds, or looks codes up in it."""
        return self.looks_up(file) or any(s.kind or s.columns or s.use for s in self.sections_for(file))

    def looks_up(self, file: str) -> bool:
        lookups = (lookup for section in self.tables.values() for lookup in section.lookups.values())
        return any(names_table(name, file) for lookup in lookups for name in lookup.table)

    def by_headers(self) -> "DataStudy":
        """Only the sections that find their tables by `having`."""
        return DataStudy(tables={name: section for name, section in self.tables.items() if section.having})


def table_name(file: str) -> str:
    """`labs` for `2020/Labs.csv`, and for the sheet `book.xlsx[Labs]`."""
    if file.endswith("]") and "[" in file:
        return file[:-1].rpartition("[")[2].strip().casefold()
    return PurePosixPath(file).stem.casefold()


def names_table(name: str, file: str) -> bool:
    name, whole = name.casefold().removesuffix(".gz"), file.casefold()
    if name.startswith("/") and "*" not in name:  # this file alone, and none of its name in a folder
        return name.lstrip("/") == whole.removeprefix("./").lstrip("/")
    path = PurePosixPath(whole)
    spellings = [str(path), path.name, path.stem, table_name(file)]
    if path.suffix == FRAME_ENDING:  # it stands for the file that it was read from, whatever its ending
        spellings.append(path.stem + PurePosixPath(name).suffix)
    return any(name == spelling or ("*" in name and fnmatchcase(spelling, name)) for spelling in spellings)
