"""Code lists as researchers keep them: a file for each condition, variable or drug class."""

import re
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from diatlas.records.cleaning.ledger import Ledger, Rows
from diatlas.records.codings import RecordCode, coding_columns, distinct_codings
from diatlas.records.errors import InputError, nearest
from diatlas.records.extracts.joined import headers_like, is_among
from diatlas.records.quality import Question, stored_codes
from diatlas.records.reader.cells import header_key, recode
from diatlas.records.reader.table import SET_ASIDE, Table
from diatlas.records.reader.tables import open_tables
from diatlas.records.restrictions import find_named_file, read_ids
from diatlas.records.sources import Member
from diatlas.records.study import DataStudy
from diatlas.records.study_terms import ANY_SYSTEM, CodeListSettings, listed_codes
from diatlas.records.vocabulary.codes import LOCAL, CodeIndex, system_of, words_of
from diatlas.records.vocabulary.matching import Matchers
from diatlas.records.vocabulary.terms import Codes

COLUMNS = ["file", "term", "system", "code", "name"]
_LOCAL_HEADER = r"(med|prod)code(id)?|itemid"
_ANY_HEADER = (
    r"(concept|clinical|event|diag\w*|drug|test|lab|bnf|dmd|icd)?(codes?|id)|icd|dmd|codigo|codi|kode?"
)
_NAME_HEADER = r"term|desc|name|label|title"
_SYSTEM_HEADER = r"(cod(e|ing))?(system|type)(name)?|vocabulary(id)?|terminology"
_FIRST_ROWS = 100
_ROUNDED = re.compile(r"\d[.,]\d+E\+\d+", re.IGNORECASE)


def find_lists(study: DataStudy, files: Sequence[Member], folders: Sequence[Path]) -> dict[str, Member]:
    """The file of each list. One whose codes the study holds already needs none."""
    found = {}
    for name, settings in study.code_lists.items():
        try:
            found[name] = find_named_file("code_lists", name, files, folders)
        except InputError:
            if settings.term and not settings.codes:
                raise
    return found


def read_lists(
    study: DataStudy, files: dict[str, Member], tables: Sequence[Table]
) -> tuple[DataStudy, pd.DataFrame]:
    """The study with each list's codes in it, and a row for each code. `tables` are the extract's."""
    headers = {header_key(header) for table in tables for header in table.columns}
    rows, lists = [], {}
    for name, settings in study.code_lists.items():
        if not settings.term:
            continue
        entries = [(system, code, "") for system, codes in settings.codes.items() for code in codes]
        entries = entries or list(_entries(files[name], settings, study.table(name).encoding, headers))
        if not entries:
            raise InputError(
                f"The code list {name} has no codes{' that meet `where`' * bool(settings.where)}."
            )
        rows += [(name, settings.term, *entry) for entry in entries]
        lists[name] = settings
    listed = pd.DataFrame(rows, columns=COLUMNS, dtype="str").drop_duplicates(COLUMNS[:4], ignore_index=True)
    filled = {
        name: each.model_copy(update={"codes": stored_codes(listed, name)}) for name, each in lists.items()
    }
    return study.model_copy(update={"code_lists": filled}), listed


def _entries(
    file: Member, settings: CodeListSettings, encoding: str | None, in_data: Collection[str]
) -> Iterator[tuple[str, str, str]]:
    """Each code, after its system and before its name."""
    table = next(iter(open_tables(file.name, file.open, encoding)), None)
    if table is None or not table.columns:
        return
    stated = (settings.system and system_of(settings.system)) or ""
    columns = _code_columns(table, settings, in_data)
    if not columns:
        yield from (
            (stated or ANY_SYSTEM, _code(code, file), "") for code in _without_header(table, file, encoding)
        )
        return
    frame = table.read()
    if frame[SET_ASIDE].notna().any():
        row = frame[SET_ASIDE].dropna().index[0]
        raise InputError(
            f"{file.name}: row {row} has more cells than the header. Quote any that holds a comma."
        )
    for name, cells in settings.where.items():
        column = frame[_named(name, table)].astype(object)
        frame = frame[[isinstance(cell, str) and is_among(cell, cells) for cell in column]]

    def first(pattern: str) -> list[str]:
        found = [h for h in table.columns if h not in columns and re.search(pattern, header_key(h))]
        return frame[found[0]].astype("str").fillna("").tolist() if found else [""] * len(frame)

    names, systems = first(_NAME_HEADER), first(f"^({_SYSTEM_HEADER})$")
    for header, own in columns.items():
        for code, name, system in zip(frame[header], names, systems, strict=True):
            if isinstance(code, str) and code != "NA":
                known = _known_system(system) or _known_system(table.name)
                yield stated or own or known or ANY_SYSTEM, _code(code, file), name[:200]


def _named(name: str, table: Table) -> str:
    if found := headers_like(name, table.columns):
        return found[0]
    raise InputError(f"The code list {table.file} has no column {name}.{nearest(name, table.columns)}")


def _known_system(text: str) -> str | None:
    return next((each for each in map(system_of, [text, *words_of(text)]) if each not in (None, LOCAL)), None)


def header_system(header: str) -> str | None:
    """The system of the codes under a header: empty if it names none, and None if it heads no codes."""
    key = header_key(header)
    if re.search(f"{_NAME_HEADER}|original|categ|chapter|version", key) or re.fullmatch(_SYSTEM_HEADER, key):
        return None
    if re.fullmatch(_LOCAL_HEADER, key):
        return LOCAL
    system = None if key.isdigit() else system_of(header)
    return system if system not in (None, LOCAL) else "" if re.fullmatch(_ANY_HEADER, key) else None


def _code_columns(table: Table, settings: CodeListSettings, in_data: Collection[str]) -> dict[str, str]:
    if settings.column:
        return {(header := _named(settings.column, table)): header_system(header) or ""}
    found = {h: system for h in table.columns if (system := header_system(h)) is not None}
    found = {h: system for h, system in found.items() if header_key(h) != "id" or len(found) == 1}
    # A list made for this very source means its own codes. Their SNOMED or Read codes would match more.
    own = {h: system for h, system in found.items() if system == LOCAL and header_key(h) in in_data}
    return own or found


def _without_header(table: Table, file: Member, encoding: str | None) -> list[str]:
    """The first cell of each line, where the first line is a code too."""
    if file.suffix in (".csv", ".txt", ".tsv") and re.fullmatch(r"\S*\d\S*|\w\.{4}", table.columns[0]):
        return list(filter(None, read_ids(file, encoding)))
    raise InputError(
        f"It is not clear which column of the code list {file.name} holds the codes. "
        "In the study file, name it as the list's column."
    )


def _code(cell: str, file: Member) -> str:
    if _ROUNDED.fullmatch(cell):
        raise InputError(
            f"The code list {file.name} has codes such as {cell}, which a spreadsheet has rounded. "
            "Take the list again from its source, and keep its codes as text."
        )
    return re.sub(r"^[#']|(?<=^\d{6})\.0$|(?<=\d{7})\.0$", "", cell)


def count_matches(listed: pd.DataFrame, sources: Sequence[Rows], matchers: Matchers) -> pd.DataFrame:
    """The lists, with the number of kept `rows` that have each code."""
    counts, vocabulary = np.zeros(len(listed), np.int64), matchers.vocabulary
    for kind, terms in (
        ("measurements", vocabulary.variables),
        ("diagnoses", vocabulary.conditions),
        ("medications", vocabulary.drug_classes),
    ):
        own = listed[listed["term"].isin(terms)]
        index = CodeIndex(
            ((str(at),), Codes.model_validate(listed_codes({system: [code]}, kind)), ())
            for at, system, code in own[["system", "code"]].itertuples()
        )
        for rows in (rows for rows in sources if rows.raw.kind == kind and rows.counted and len(own)):
            for record, count in _records(rows):
                found = {int(at) for code in record for (at,) in index.by_code(code.text, code.system)}
                counts[list(found)] += count
    return listed.assign(rows=counts)


def _records(rows: Rows) -> Iterator[tuple[list[RecordCode], int]]:
    """Each distinct set of codes among the kept rows, and how many have it."""
    names = coding_columns(rows.raw.rows.columns, "variable" if rows.raw.kind == "measurements" else "code")
    columns = [(rows[code], recode(rows[system], system_of)) for code, system in names if system]
    entry, records = distinct_codings(columns, np.flatnonzero(rows.kept))
    return zip(records, np.bincount(entry, minlength=len(records)).tolist(), strict=True)


def unused_lists(counted: pd.DataFrame) -> Iterator[str]:
    for file, rows in counted.groupby("file", sort=False)["rows"].sum().items():
        if not rows:
            yield f"No row has a code of the list {file}. Check that it is in the extract's coding system."


def likely_term(table: Table, matchers: Matchers) -> str | None:
    """The term after which a file of codes is named, unless its entries show a dictionary of many terms."""
    if all(header_system(header) is None for header in table.columns) and len(table.columns) > 1:
        return None
    if "dictionary" in table.name or not (term := _named_term(words_of(table.name), matchers)):
        return None
    types = {name for name, condition in matchers.vocabulary.conditions.items() if condition.diabetes}
    own = types if term in types else {term}
    names = [header for header in table.columns if header_system(header) is None][:5]
    texts = {text for cells in table.first_cells(names, _FIRST_ROWS).values() for text in cells}
    agree = [bool(own & found) for text in texts if (found := terms_in(text, LOCAL, matchers))]
    return term if sum(agree) >= len(agree) / 2 else None


def terms_in(text: str, system: str | None, matchers: Matchers) -> set[str]:
    """The variables, conditions and drug classes that a code or a name stands for."""
    match, drugs = matchers.variable(text, system), matchers.drugs(text, system)
    return {
        *matchers.conditions(text, system),
        *(name for name, _ in drugs),
        *([match.variable] if match else []),
    }


def _named_term(words: Sequence[str], matchers: Matchers) -> str | None:
    for size in range(min(len(words), 5), 0, -1):
        for text in (" ".join(words[at : at + size]) for at in range(len(words) - size + 1)):
            match = matchers.variable(text)
            if term := matchers.flag(text) or (match.variable if match else None):
                return term
    return next(iter(matchers.conditions(" ".join(words), LOCAL)), None)


def ask_about_list(table: Table, term: str | None, matchers: Matchers, ledger: Ledger) -> None:
    terms = {name: label for name, label in matchers.terms.items() if name != "blood_pressure"}
    question = Question(
        kind="passed_over",
        file=table.file,
        text="This looks like a code list, and is not used as one. What do its codes stand for?",
        preview=table.preview(),
        key=("code_lists", table.file),
        choices=terms | {"": "Not needed"},
        proposed=term or "",
    )
    ledger.ask(question)
