"""Works out, from its name and headers alone, what a table is and what each column means."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import PurePosixPath

from records.cleaning.ledger import Ledger
from records.errors import InputError
from records.plain.synonyms import ROLES, TABLE_WORDS, candidates
from records.quality import Question
from records.reader.cells import header_key
from records.reader.header import is_unnamed
from records.reader.table import Table
from records.study import TableSettings
from records.vocabulary.matching import Matchers, words_of
from records.vocabulary.units import unit_key, unit_positions

LAYOUTS = {
    "patients": "Patients: a row for each",
    "measurements": "Measurements: a row for each value",
    "visits": "Visits: a column for each variable",
    "diagnoses": "Diagnoses",
    "medications": "Medications",
    "cgm": "Sensor glucose",
    "ignore": "Not needed",
}
ANYWHERE = ("date", "offset", "follow_up", "follow_up_date", "status", "drug", "diagnosis", "filter", "ignore")
"""What a study file can read a column of any table as, beside a term of the vocabulary."""
_NEEDED = {
    "patient_id": "the patient's id",
    "date": "the date",
    "time": "the time",
    "variable": "the variable's name or code",
    "value": "the value",
    "code": "the code",
    "glucose": "the glucose",
}


@dataclass(frozen=True)
class Layout:
    kind: str
    roles: dict[str, str]
    """Each header that is to be read, with what it is read as."""
    guessed: frozenset[str]
    """The headers that the study file says nothing of."""

    def header(self, role: str) -> str | None:
        return next((header for header, each in self.roles.items() if each == role), None)


def nearest(word: str, options: Iterable[str]) -> str:
    known = {option.casefold(): option for option in options}
    close = get_close_matches(word.casefold(), known, n=1)
    return f" Did you mean {known[close[0]]}?" if close else ""


def lay_out(table: Table, settings: TableSettings, matchers: Matchers, ledger: Ledger) -> Layout | None:
    """None where the table is not to be read, or cannot be until a question is answered."""
    if settings.kind == "ignore":
        return None
    stated = _stated(table, settings)
    free = [header for header in table.columns if header not in stated and not is_unnamed(header)]
    kind = settings.kind or _kind(table, stated, free, matchers)
    if kind is None:
        has_codes = all(candidates("diagnoses", role, free) for role in ("patient_id", "date", "code"))
        text = "It is not clear what this table holds, so it is not read. What is it?"
        _ask(ledger, table, ("kind",), LAYOUTS, kind="table", text=text, blocking=has_codes)
        return None
    _check(table, settings, kind, stated, matchers)

    roles, sound = dict(stated), True
    for role in ROLES[kind]:
        wanted = settings.other_columns == "recognise" or role in _NEEDED
        found = candidates(kind, role, [header for header in free if header not in roles])
        if wanted and role not in stated.values() and (len(found) == 1 or role in ("drug", "diagnosis")):
            roles |= dict.fromkeys(found, role)
        elif wanted and role not in stated.values() and found:
            sound = False
            _ask_for(ledger, table, role, found, f"More than one column could be {_NEEDED.get(role, role)}.")
    if settings.other_columns == "recognise":
        roles |= _others(kind, [header for header in free if header not in roles], roles, matchers)
    for role in _lacking(table, kind, set(roles.values()), settings, matchers):
        sound = False
        hint = " (For day offsets, read that column as offset. With no dates at all, set day_zero.)" * (role == "date")
        options = [header for header in table.columns if header not in roles or roles[header] == "filter"]
        _ask_for(ledger, table, role, options or table.columns, f"No column is recognised as {_NEEDED[role]}.{hint}")
    roles = {header: roles[header] for header in table.columns if roles.get(header, "ignore") != "ignore"}
    return Layout(kind, roles, frozenset(free) if settings.other_columns == "recognise" else frozenset()) if sound else None


def _stated(table: Table, settings: TableSettings) -> dict[str, str]:
    stated = {}
    for name, role in [*settings.columns.items(), *((name, role) for role, name in settings.use.items())]:
        alike = [header for header in table.columns if header_key(header) == header_key(name)]
        if not alike:
            raise InputError(f"{table.file} has no column {name}, which the study file names.{nearest(name, table.columns)}")
        stated[name if name in alike else alike[0]] = role
    return stated


def _kind(table: Table, stated: dict[str, str], free: Sequence[str], matchers: Matchers) -> str | None:
    def has(kind: str, *roles: str) -> bool:
        return all(role in stated.values() or candidates(kind, role, free) for role in roles)

    terms = {role for role in stated.values() if role in matchers.vocabulary.variables}
    terms |= {match.variable for header in free if (match := matchers.variable(header))}
    is_long = has("measurements", "value") and (
        has("measurements", "variable") or has("measurements", "name") or bool(matchers.variable(table.name))
    )
    for place in (table.name, PurePosixPath(table.file).parent.name):
        for kind, words in TABLE_WORDS.items():
            # A folder's name counts for the parts of a large table, which have none of their own.
            if set(words.split()) & set(words_of(place)) and (place == table.name or place.casefold() == kind):
                if kind == "patients" and (is_long or (terms and has("visits", "date"))):
                    break
                return "visits" if kind == "measurements" and terms and not is_long else kind
    if is_long and has("measurements", "patient_id"):
        return "measurements"
    if terms == {"glucose"} and has("cgm", "patient_id") and any(header_key(h) in ("time", "timestamp") for h in free):
        return "cgm"
    if not terms and has("visits", "patient_id") and has("visits", "drug") != has("visits", "diagnosis"):
        return "medications" if has("visits", "drug") else "diagnoses"
    dated = has("visits", "date") or has("visits", "offset")
    if not dated and not terms and has("patients", "patient_id") and (has("patients", "sex") or has("patients", "birth_date")):
        return "patients"
    flags = [header for header in free if matchers.flag(header)]
    return "visits" if stated or ((terms or flags) and (dated or has("visits", "patient_id"))) else None


def _others(kind: str, headers: Sequence[str], roles: dict[str, str], matchers: Matchers) -> dict[str, str]:
    if kind == "patients":
        return dict.fromkeys(headers, "filter")
    if kind != "visits":
        return {}
    found = {}
    for header in headers:
        match = matchers.variable(header)
        if term := ("blood_pressure" if match.pair else match.variable) if match else matchers.flag(header):
            found[header] = term
    for header in [*roles, *found]:
        for ending, role in (("unit", "unit"), ("units", "unit"), ("date", "date")):
            if (roles | found)[header] in (*matchers.vocabulary.variables, "blood_pressure"):
                found |= {h: f"{role} of {header}" for h in headers if header_key(h) == header_key(header) + ending}
    return found


def _lacking(table: Table, kind: str, roles: set[str], settings: TableSettings, matchers: Matchers) -> list[str]:
    needed = [role for role in ROLES[kind] if role in _NEEDED]
    has = set(roles)
    if kind == "patients" and any(role in matchers.terms for role in roles - {"filter"}):
        needed.append("date")
        has |= {"date"} if "entry_date" in roles or not roles & set(matchers.vocabulary.variables) else set()
    if settings.day_zero or "offset" in roles or any(role.startswith("date of ") for role in roles):
        has |= {"date", "time"}
    if "name" in roles or roles & {"drug", "diagnosis"}:
        has |= {"variable", "code"}
    if matchers.variable(table.name):
        has.add("variable")
    return [role for role in needed if role not in has]


def _check(table: Table, settings: TableSettings, kind: str, stated: dict[str, str], matchers: Matchers) -> None:
    """Everything wrong with the table's section of the study file, at once."""
    variables = matchers.vocabulary.variables
    repeatable = {*matchers.terms, "drug", "diagnosis", "filter", "ignore"} - set(ROLES[kind]) | {"drug", "diagnosis"}
    known = [*ROLES[kind], *ANYWHERE, *matchers.terms]
    roles = list(stated.values())
    problems = [
        f"the column {header} cannot be read as {role} in a table of {kind}.{nearest(role, known) or ' Is it declared?'}"
        for header, role in stated.items()
        if role not in known
    ]
    problems += [f"more than one column is read as {r}." for r in set(roles) - repeatable if roles.count(r) > 1]
    for name, unit in settings.units.items():
        if name not in variables:
            problems.append(f"a unit is given for {name}, which is not a variable.{nearest(name, variables)}")
        elif unit_key(unit) not in unit_positions(variables[name]):
            symbols = ", ".join(each.symbol for each in variables[name].units)
            problems.append(f"{unit} is not a unit of {name}, whose units are: {symbols or 'none'}.")
    keys = {header_key(header) for header in table.columns}
    problems += [
        f"values are given for the column {name}, which is not there.{nearest(name, table.columns)}"
        for name in settings.values
        if header_key(name) not in keys
    ]
    if problems:
        raise InputError("\n".join(f"In the study file, for {table.file}, {problem}" for problem in problems))


def _ask_for(ledger: Ledger, table: Table, role: str, headers: Sequence[str], problem: str) -> None:
    choices = {header: header for header in headers}
    _ask(ledger, table, ("use", role), choices, kind="column", text=f"{problem} Which is it?", blocking=True)


def _ask(ledger: Ledger, table: Table, key: tuple[str, ...], choices: dict[str, str], **fields: object) -> None:
    place = {"file": table.file, "key": ("tables", table.file, *key), "preview": table.preview()}
    ledger.ask(Question.model_validate(place | {"choices": choices} | fields))
