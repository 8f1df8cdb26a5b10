"""Dictionaries and visits joined to a table, as the study file says or as the keys show."""

import numpy as np
import pandas as pd
import pytest

from diatlas.records.errors import InputError
from diatlas.records.extracts.joined import Dictionaries, JoinedTable
from diatlas.records.reader import delimited
from diatlas.records.reader.tables import FrameTable
from diatlas.records.study import TableSettings
from tests.records.reading_aids import counted, days, terms, values

LABS = (
    "patient_id,date,test_id,value\n"
    "a,2015-01-01,1,53\n"
    "a,2015-02-01,2,88.4\n"
    "b,2015-01-01,1,64\n"
    "b,2015-01-01,3,7\n"
)
TESTS = (
    "test_id,group,label,units\n"
    "1,Diabetes,HbA1c,mmol/mol\n"
    "2,Kidney,Serum creatinine,umol/L\n"
    "3,Blood,Leukocytes,/nL\n"
)


def questions(reading):
    return reading.quality.overview.questions


@pytest.mark.parametrize("key", ["test_id", "TestID", "id"])
def test_a_dictionary_whose_header_points_to_it_is_joined_unasked(read, key):
    reading = read(labs=LABS, tests=TESTS.replace("test_id", key))
    assert values(reading, "hba1c") == pytest.approx([7.0, 8.0], abs=0.01)
    assert values(reading, "creatinine") == pytest.approx([1.0], abs=0.01)
    assert not questions(reading)
    assert reading.quality.unrecognised[["code", "name"]].to_numpy().tolist() == [["3", "Leukocytes"]]
    assert ["tests.csv", key, "key for test_id"] in reading.quality.columns.to_numpy().tolist()


def test_a_join_that_only_the_cells_show_is_proposed_and_holds_the_fit(read):
    files = {
        "labs": LABS.replace("test_id", "nr") + "c,2015-01-01,1,53\nc,2016-01-01,1,53\n",
        "catalogue": TESTS,
    }
    (question,) = questions(read(**files))
    assert (question.setting, question.proposed) == ('tables."labs.csv".lookups.nr', "catalogue.csv")
    assert question.holds_fit
    reading = read(f'{question.setting} = "catalogue.csv"', **files)
    assert (len(values(reading, "hba1c")), questions(reading)) == (4, ())
    with pytest.raises(InputError, match="variable"):
        read(f'{question.setting} = ""', **files)


def test_a_study_file_names_the_key_and_the_roles(read):
    study = """
    tables.catalogue.kind = "ignore"
    [tables.labs]
    lookups.nr = { table = "catalogue", key = "test_id" }
    columns = { "nr.label" = "variable", "nr.units" = "unit" }
    """
    swapped = "\n".join(",".join(line.split(",")[::-1]) for line in TESTS.splitlines())
    reading = read(study, labs=LABS.replace("test_id", "nr"), catalogue=swapped)
    assert values(reading, "hba1c") == pytest.approx([7.0, 8.0], abs=0.01)


@pytest.mark.parametrize(
    ("study", "message"),
    [
        ('lookups.test_id = "test"', "not in the data. Did you mean tests"),
        ('lookups.testnr = "tests"', "labs.csv has no column testnr"),
        ('lookups.test_id = { table = "tests", key = "nr" }', "tests.csv has no column nr"),
        ('derived.value = "date"', "has a column value already"),
    ],
)
def test_a_slip_in_a_lookup_is_named(read, study, message):
    with pytest.raises(InputError, match=message):
        read(f"[tables.labs]\n{study}", labs=LABS, tests=TESTS)


def test_codes_that_are_missing_or_have_two_meanings_are_counted_and_not_guessed(read):
    study = 'tables.labs.lookups.test_id = "tests"'
    tests = TESTS.replace("3,Blood,Leukocytes,/nL", "2,Kidney,Potassium,mmol/L")
    reading = read(study, labs=LABS, tests=tests)
    assert (values(reading, "creatinine"), values(reading, "potassium")) == ([], [])
    assert {
        "labs.csv: rows whose test_id tests.csv lacks: 1.",
        "labs.csv: rows whose test_id tests.csv gives more than one meaning: 1.",
    } <= set(reading.quality.overview.warnings)


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        (("Asthma", "Acute myocardial infarction", "Gout"), ["", "cvd", ""]),
        (
            ("Type 2 diabetes", "Hypertension", "Oude beroerte"),
            ["type2_diabetes", "hypertension", "cvd+mobility_chronic"],
        ),
    ],
)
def test_numbers_are_icd_9_only_where_their_names_bear_that_out(read, names, expected):
    keys = ("25000", "401", "438")
    dictionary = "code,title\n" + "".join(f"{key},{name}\n" for key, name in zip(keys, names, strict=True))
    rows = "".join(f"p{at},2015-01-01,{key}\n" for at, key in enumerate(keys))
    reading = read(diagnoses="patient_id,date,code\n" + rows, titles=dictionary)
    assert terms(reading.records.diagnoses, "condition") == expected


def test_a_dictionarys_standard_codes_count_and_its_headings_do_not(read):
    dictionary = (
        "dx_id,chapter,icd10,text\n"
        "1,Diabetes,E11.9,DM II\n"
        "2,Diabetes,R73.0,Gestoerte Toleranz\n"
        "3,Diabetes,E16.1,x\n"
    )
    reading = read(events="patient_id,date,dx_id\na,2015-01-01,1\nb,2015-01-01,2\n", dx=dictionary)
    assert terms(reading.records.diagnoses, "condition") == ["type2_diabetes", ""]


def test_units_sexes_sites_and_products_are_looked_up(read):
    reading = read(
        patients="patient_id,gender_id,site_id\na,2,7\nb,1,8\n",
        genders="gender_id,text\n1,Male\n2,Female\n",
        sites="id,name\n7,North\n8,South\n",
        labs="patient_id,date,variable,value,unit_id\na,2015-01-01,ACR,3,5\nb,2015-01-01,ACR,3,6\n",
        unit_list="unit_id,description\n5,mg/mmol\n6,mg/g\n",
        orders="patient_id,date,product_id\na,2015-01-01,6809\nb,2015-01-01,2\n",
        products="product_id,product_name\n6809,Aspirin 75mg tablets\n2,Gliclazide 80mg tablets\n",
    )
    patients = reading.records.patients
    assert (patients["sex"].tolist(), patients["site_id.name"].tolist()) == (
        ["female", "male"],
        ["North", "South"],
    )
    assert values(reading, "acr") == pytest.approx([26.5, 3], abs=0.1)
    assert terms(reading.records.medications, "drug_class") == [
        "",
        "sulfonylurea",
    ]  # 6809 is metformin in RxNorm
    assert not questions(reading)


def test_a_specimen_in_the_dictionary_keeps_urine_out(read):
    tests = "test_id,label,fluid\n1,Glucose,Blood\n2,Glucose,Urine\n3,Creatinine,Blood\n"
    labs = "patient_id,date,test_id,value,unit\n" + "".join(
        f"a,2015-01-0{n},{n},{v},mg/dL\n" for n, v in ((1, 110), (2, 300), (3, 1))
    )
    assert values(read(labs=labs, tests=tests), "glucose") == [110]


@pytest.mark.parametrize(
    ("visits", "diagnoses"),
    [
        ("visit_id,patient_id,date\n1,a,2015-01-01\n2,b,2016-01-01\n", "visit_id,code\n2,I10\n1,E11.9\n"),
        ("id,patient_id,date\n1,a,2015-01-01\n2,b,2016-01-01\n", "visit_id,code\n2,I10\n1,E11.9\n"),
        (
            "visit_no,patient_id,date\n1,a,2015-01-01\n1,b,2016-01-01\n",
            "patient_id,visit_no,code\nb,1,I10\na,1,E11.9\n",
        ),
    ],
)
def test_records_take_their_dates_and_patients_from_their_visits(read, visits, diagnoses):
    reading = read(visits=visits, diagnoses=diagnoses)
    assert reading.quality.tables["file"].tolist() == ["diagnoses.csv"]
    table = reading.records.diagnoses
    assert terms(table, "condition") == ["type2_diabetes", "hypertension"]
    assert (days(table["date"]), questions(reading)) == (["2015-01-01", "2016-01-01"], ())


def test_a_table_of_patients_is_no_dictionary(read):
    reading = read(
        people="id,history\n1,stroke\n2,hypertension\n",
        labs="patient_id,date,variable,value,ward\n"
        + "".join(f"{1 + n % 2},2015-01-0{n},hba1c,7,{1 + n % 2}\n" for n in range(1, 7)),
    )
    assert not [question for question in questions(reading) if "lookups" in question.key]
    assert reading.records.patients["history"].tolist() == ["stroke", "hypertension"]


def test_derived_columns_and_skipped_rows_in_a_section_that_goes_by_headers(read):
    study = """
    [tables.any]
    having = ["nr", "kind", "first"]
    kind = "visits"
    other_columns = "ignore"
    skip.cancelled.state = ["X*"]
    derived.day = ["taken", "entered", "not there"]
    derived.systolic = { of = "first", where.kind = 1 }
    derived.mass = { of = "first", where.kind = 2 }
    columns = { nr = "patient_id", day = "date", systolic = "sbp", mass = "weight", absent = "bmi" }
    units.weight = "kg"
    """
    rows = "a,1,130,2015-01-01,2015-03-01,\na,2,90,,2015-03-02,ok\na,1,150,2015-01-05,,x2\n"
    reading = read(study, export="nr,kind,first,taken,entered,state\n" + rows)
    table = reading.records.measurements
    assert (values(reading, "sbp"), values(reading, "weight")) == ([130], [90])
    assert (days(table["date"]), counted(reading, "cancelled")) == (["2015-01-01", "2015-03-02"], 1)


def test_a_column_that_another_is_derived_from_or_that_skips_rows_is_not_asked_about(read):
    study = """
    [tables.export]
    derived.day = ["taken", "entered"]
    derived.systolic = { of = "data2", where.type = [1] }
    skip.cancelled.state = ["X"]
    columns = { day = "date", systolic = "sbp" }
    """
    rows = "a,2015-01-01,2015-01-02,130,1,ok,q\nb,,2015-01-02,140,1,X,r\n"
    reading = read(study, export="patient_id,Taken,entered,data2,type,state,spare\n" + rows)
    assert [each.column for each in reading.quality.overview.questions] == ["spare"]


@pytest.mark.parametrize("seed", range(4))
def test_a_join_agrees_with_pandas(seed):
    rng = np.random.default_rng(seed)
    pairs = pd.DataFrame({"who": rng.integers(9, size=80), "nr": rng.integers(9, size=80)}).drop_duplicates()
    dictionary = pairs.assign(text=rng.choice(["a", "b", "c", None], len(pairs))).astype("str")
    table = pd.DataFrame({"who": rng.integers(11, size=300), "nr": rng.integers(11, size=300)}).astype("str")
    parts = [FrameTable("d1", dictionary[:20]), FrameTable("d2", dictionary[15:])]
    settings = TableSettings(lookups={"nr": {"table": "d*", "within": "who"}})
    joined = JoinedTable(FrameTable("t", table), settings, Dictionaries(parts)).read(["who", "nr.text"])
    expected = table.merge(dictionary, how="left")["text"]
    assert joined["nr.text"].astype("str").fillna("").tolist() == expected.fillna("").tolist()


def test_a_join_runs_across_blocks_and_short_rows(read, monkeypatch):
    monkeypatch.setattr(delimited, "BLOCK_BYTES", 200)
    rows = "".join(f"p{n},2015-01-01,{1 + n % 2},{50 + n}\n" for n in range(40))
    reading = read(
        labs=f"patient_id,date,test_id,value\n{rows}p0,2016-01-01\np0,2017-01-01,1,5,3\n", tests=TESTS
    )
    assert (len(values(reading, "hba1c")), len(values(reading, "creatinine"))) == (20, 20)
    assert counted(reading, "more cells") == 1


def test_a_dictionary_in_another_language(read):
    reading = read(
        metingen="patientnummer;datum;bepaling_nr;uitslag\n7;2015-01-01;2816;53\n7;2015-01-01;523;88,4\n8;2015-01-01;2816;64\n",
        bepalingen="bepaling_nr;omschrijving;eenheid\n2816;HbA1c;mmol/mol\n523;kreatinine;umol/l\n9;natrium;mmol/l\n",
    )
    assert values(reading, "hba1c") + values(reading, "creatinine") == pytest.approx([7, 8, 1], abs=0.01)
    assert not questions(reading)


def test_a_dictionary_named_after_the_study_is_no_code_list(read):
    reading = read(
        labs=LABS.replace("test_id", "code"),
        diabetes_tests="code,name,unit\n1,HbA1c,mmol/mol\n3,Sodium,mmol/L\n",
    )
    assert (len(values(reading, "hba1c")), questions(reading)) == (2, ())
