"""The quick ways through reading give what the general ones do."""

import io

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from diatlas.records.cleaning.date_spellings import take_apart
from diatlas.records.formats.fhir import documents, reading, rows
from diatlas.records.formats.fhir.versions import timestamp, timestamps
from diatlas.records.reader import delimited
from diatlas.records.reader.cells import as_text
from diatlas.records.reader.tables import open_tables
from diatlas.records.reading import read_records
from tests.formats.fhir_resources import LOINC, PATIENT, bundle, concept, condition, hba1c, lines


@settings(max_examples=40, derandomize=True, deadline=None)
@given(st.lists(st.from_regex(r"[0-9]{4}-[0-9]{2}-[0-9]{2}[T ][0-9]{2}:[0-9]{2}:[0-9]{2}", fullmatch=True)))
def test_a_time_read_by_its_places_is_the_one_read_by_pattern(times):
    others = ["3 March 2015", "2015-03-04T10:20:30Z", "04/03/2015 10:20:30", None]
    quick = take_apart(pa.array([*others, *times], pa.string()))
    general = take_apart(pa.array([*others, *(f"{each}.0" for each in times)], pa.string()))
    np.testing.assert_equal(vars(quick), vars(general))


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.lists(st.text("a1é \xa0\"='", max_size=3), max_size=4))
def test_texts_are_trimmed_alike_whatever_stands_beside_them(texts):
    alone, beside = (as_text(pd.Series(each, dtype="str")).astype("str") for each in (texts, [*texts, " x"]))
    assert alone.equals(beside[:-1])


@pytest.mark.parametrize("write", [lines, bundle])
def test_results_read_together_are_read_as_one_at_a_time(tmp_path, monkeypatch, write):
    pressure = {"code": concept(LOINC, "8480-6"), "valueQuantity": {"value": 130, "code": "mm[Hg]"}}
    odd = [
        {"valueQuantity": 3},
        {"status": "cancelled"},
        {"focus": [{}]},
        {"modifierExtension": [{}]},
        {"valueQuantity": {}, "component": [pressure]},
        {"valueQuantity": {"code": "%"}, "valueString": "7.4"},
        {"subject": {"reference": "Patient/b"}},
    ]
    results = [hba1c(6 + day / 10, f"2015-03-{day:02}") for day in range(1, 15)]
    results[1::2] = [plain | each for plain, each in zip(results[1::2], odd, strict=True)]
    people = [PATIENT, PATIENT | {"id": "b"}]
    (tmp_path / "all.json").write_text(write(*results[:3], *people, condition(), *results[3:]))
    together = read_records(tmp_path)
    monkeypatch.setattr(documents, "_BLOCK_BYTES", 64)
    monkeypatch.setattr(documents, "_MOST_DECODED", 0)
    monkeypatch.setattr(reading, "_MOST_TOGETHER", 1)
    monkeypatch.setattr(rows, "_BLOCK_ROWS", 1)
    apart = read_records(tmp_path)
    kept = [6.1, 6.3, 6.5, 6.7, 6.9, 130, 7.1, 7.4, 7.3, 7.4]
    assert together.records.measurements["value"].tolist() == pytest.approx(kept)
    assert together.records.measurements.equals(apart.records.measurements)
    tables = [name for name, each in vars(apart.quality).items() if isinstance(each, pd.DataFrame)]
    assert all(getattr(together.quality, name).equals(getattr(apart.quality, name)) for name in tables)


@pytest.mark.parametrize("odd", [None, "2020-01-01", "2020-01-01T10:00:00.1234567Z", "yesterday"])
def test_instants_read_together_are_read_as_one_at_a_time(odd):
    instants = ["2020-01-01T10:00:00Z", "2020-01-01T10:00:00.123+05:30", odd]
    np.testing.assert_equal(timestamps(instants), np.array([*map(timestamp, instants)], float))


@pytest.mark.parametrize("note", ["", '"two\nlines"', "long" * 200], ids=["short", "quoted", "long"])
def test_first_cells_are_those_of_the_whole_table(monkeypatch, note):
    monkeypatch.setattr(delimited, "_HEAD_BYTES", 2**12)
    text = "id,note\n" + "".join(f"{at},{note}\n" for at in range(2000))
    (table,) = open_tables("a.csv", lambda: io.BytesIO(text.encode()))
    assert table.first_cells(["id", "note"], 50) == {
        "id": [*map(str, range(50))],
        "note": [note.strip('"')] * 50,
    }
