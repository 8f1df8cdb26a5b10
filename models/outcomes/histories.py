"""The part of the records from which anyone can be followed from any day. It is what the analysis stores."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from diatlas.models.analysis import Array, Headline
from diatlas.models.attrition import Rule, apply_rules, restriction_rules
from diatlas.models.history import days, first_days, has_rows, known_onset, patient_rows
from diatlas.models.lookup import daily_values
from diatlas.models.outcomes.coverage import first_day, last_day, states_history
from diatlas.models.outcomes.endpoints import CKD, EGFR, Endpoint, chosen_endpoints
from diatlas.models.outcomes.settings import OutcomeSettings
from diatlas.records.errors import InputError, nearest
from diatlas.records.settings import Section
from diatlas.records.tables import Records

PERSONAL = {"age": "Age", "sex": "Sex", "duration": "Disease duration"}
MOST_LEVELS = 50
_SILENCE = 365  # days at the end of an extract without a row, after which a table is taken to have stopped


class OutcomeDesign(Section):
    endpoints: tuple[Endpoint, ...]
    covariates: dict[str, str]
    """Their labels, by name."""
    logged: tuple[str, ...]
    """The covariates that are skewed, and enter a model as logarithms."""
    years: tuple[float, ...]
    first_days: dict[str, float]
    """For `condition` and `drug`: the day on which the table opens, if patients were followed before."""
    last_days: dict[str, float]
    """For those two and `death`: the day on which the rows stop, if that is well before the extract does."""
    washouts: dict[str, int]
    """For each condition and drug: the days into a patient's records in which a first row may be old news."""
    routine: tuple[str, ...]
    """Of `condition` and `drug`, the tables that hold routine care, and not just a few chosen events."""
    notes: tuple[str, ...] = ()


@dataclass(frozen=True)
class Histories:
    """Days are counted from 1970, and are missing where there is none.

    Attributes:
        people: a row per patient in the records: `sex`, `died`, and the days `birth`, `onset` (if known),
            `entry`, `end`, and `condition` and `drug` (of their first row of any kind in that table).
        firsts: row for row, the day of the first diagnosis or prescription, in a column per term.
        columns: row for row, the extract's own columns that are covariates.
        values: a row per variable, patient and day: `variable`, `when` (a patient-day), `value`, and `side`
            (-1 or 1 where the result was only said to be below or above the value).
        attrition: who is in the study, and has any follow-up.
    """

    design: OutcomeDesign
    people: pd.DataFrame
    firsts: pd.DataFrame
    columns: pd.DataFrame
    values: pd.DataFrame
    attrition: pd.DataFrame

    def headline(self) -> Headline:
        return Headline(patients=int(self.attrition["remaining"].iloc[-1]))

    def exports(self) -> dict[str, pd.DataFrame]:
        rows = [(each.name, each.label, each.definition) for each in self.design.endpoints]
        return {"outcome_definitions": pd.DataFrame(rows, columns=["outcome", "label", "definition"])}


def check_settings(records: Records, settings: OutcomeSettings) -> None:
    """Raises what `read_histories` would, at no cost, so that a long fit does not end in it."""
    chosen_endpoints(settings, records.vocabulary)
    _own_columns(records, settings)


def read_histories(records: Records, settings: OutcomeSettings) -> Histories:
    """Raises `InputError` for an outcome or a covariate that means nothing in these records."""
    vocabulary, timeline, size = records.vocabulary, records.timeline, len(records.patients)
    endpoints, columns = chosen_endpoints(settings, vocabulary), _own_columns(records, settings)
    known = [name for name in settings.covariates if name not in PERSONAL and name not in columns]
    terms = dict.fromkeys([*(event.term for each in endpoints for event in each.events), *known])
    if CKD in terms:
        terms[EGFR] = None
    labels = PERSONAL | {name: (name[:1].upper() + name[1:]).replace("_", " ") for name in map(str, columns)}
    people = pd.DataFrame(
        {
            "sex": pd.Categorical(records.patients["sex"]),
            "died": (timeline["end_reason"] == "death").to_numpy(bool),
            "birth": days(records.patients["birth_date"]),
            "onset": known_onset(records),
            "entry": days(timeline["entry"]),
            "end": days(timeline["end"]),
        }
    )
    entry, end = people["entry"].to_numpy(), people["end"].to_numpy()
    firsts, opens, washouts, washout = {}, {}, {}, records.timeline_settings.prevalent_days
    stops = {"death": last_day(end[people["died"]], entry, end)}
    for kind, rows, table, column, date, among in [
        ("condition", records.diagnoses, records.diagnoses, "condition", "date", [*vocabulary.conditions]),
        ("drug", records.medications, records.exposure, "drug_class", "start", [*vocabulary.drug_classes]),
    ]:
        people[kind] = _first(rows, "date", size)
        opens[kind] = first_day(people[kind].to_numpy(), entry, end)
        if (last := np.nanmax(days(rows["date"]), initial=-np.inf)) < people["end"].max() - _SILENCE:
            stops[kind] = float(last)
        for name in (name for name in terms if name in among):
            firsts[name] = _first(table[table[column] == name], date, size)
            stated = states_history(firsts[name], np.maximum(entry, opens[kind]), end, washout)
            washouts[name] = 0 if stated else washout
    variables = [name for name in terms if name in vocabulary.variables]
    design = OutcomeDesign(
        endpoints=endpoints,
        covariates={name: labels.get(name) or vocabulary.label(name) for name in settings.covariates},
        logged=tuple(name for name in known if name in variables and vocabulary.variables[name].skewed),
        years=tuple(sorted(set(settings.years))),
        first_days={kind: day for kind, day in opens.items() if np.isfinite(day)},
        last_days={kind: day for kind, day in stops.items() if np.isfinite(day)},
        washouts=washouts,
        routine=_routine(records),
    )
    followed = Rule(
        "Followed for a day or more", (people["end"] > people["entry"].fillna(-np.inf)).to_numpy()
    )
    attrition = apply_rules([*restriction_rules(records), followed], size)[0]
    return Histories(
        design, people, pd.DataFrame(firsts, people.index), columns, _values(records, variables), attrition
    )


def _first(rows: pd.DataFrame, date: str, patients: int) -> Array:
    return first_days(patient_rows(rows), days(rows[date]), patients)


def _routine(records: Records) -> tuple[str, ...]:
    """The tables in which most patients have a code for diabetes, or a drug for it other than insulin."""
    vocabulary, size = records.vocabulary, len(records.patients)
    diabetes = [name for name, term in vocabulary.conditions.items() if term.diabetes]
    return tuple(
        kind
        for kind, rows, column, usual in [
            ("condition", records.diagnoses, "condition", diabetes),
            ("drug", records.medications, "drug_class", {*vocabulary.glucose_lowering} - {"insulin"}),
        ]
        if len(rows)
        and has_rows(rows.loc[rows[column].isin(usual), ["patient_id"]], size).sum()
        > has_rows(rows, size).sum() / 2
    )


def _values(records: Records, names: list[str]) -> pd.DataFrame:
    parts = [pd.DataFrame({"variable": 0, "when": np.empty(0, np.int64), "value": 0.0, "side": np.int8(0)})]
    for code, name in enumerate(names):
        parts.append(pd.DataFrame({"variable": code, **vars(daily_values(records, name))}))
    table = pd.concat(parts, ignore_index=True)
    return table.assign(variable=pd.Categorical.from_codes(table["variable"], pd.Index(names, dtype="str")))


def _own_columns(records: Records, settings: OutcomeSettings) -> pd.DataFrame:
    """The covariates that are the extract's own columns, as numbers or as categories."""
    vocabulary, patients = records.vocabulary, records.patients
    found: dict[str, pd.Series[Any]] = {}
    own = [name for name in patients.select_dtypes(exclude="datetime") if name not in ("patient_id", "sex")]
    ordered = (name for name, each in vocabulary.variables.items() if each.kind != "nominal")
    known = [*PERSONAL, *map(str, own), *ordered, *vocabulary.conditions, *vocabulary.drug_classes]
    for name in settings.covariates:
        if name not in known:
            hint = nearest(name, known) or " It is no measurement, condition, drug or column of the patients."
            raise InputError(f'outcomes.covariates cannot use "{name}".{hint}')
        if name in PERSONAL or name not in own:
            if name in settings.categorical:
                raise InputError(f'outcomes.categorical is for the extract\'s own columns, and not "{name}".')
        elif pd.api.types.is_numeric_dtype(patients[name]) and name not in settings.categorical:
            numbers = patients[name].astype(float)
            found[name] = numbers.where(np.isfinite(numbers))
        elif (levels := patients[name].nunique()) <= MOST_LEVELS:
            found[name] = patients[name].astype("str").astype("category")
        else:
            raise InputError(
                f'outcomes.covariates cannot use "{name}": it has {levels:,} different values, and a '
                f"covariate may have {MOST_LEVELS}. Put them in broader groups."
            )
    return pd.DataFrame(found, patients.index).reset_index(drop=True)
