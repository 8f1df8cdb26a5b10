"""What a study file can say about the data."""

import re
import tomllib
from pathlib import Path

import pytest
from pydantic import ValidationError

from diatlas.records.errors import InputError
from diatlas.records.quality import OpenQuestionsError
from diatlas.records.study import DataStudy
from tests.records.reading_aids import days, events, labs, one_each, terms, values


def test_one_wide_file_feeds_several_tables(read):
    study = """
    [tables.clinic]
    use = { patient_id = "nr", date = "wann", hba1c = "zucker" }
    columns = { htn = "hypertension", mi = "cvd", rx = "drug", ort = "filter", weight = "ignore" }
    units.hba1c = "mmol/mol"
    values = { rx = { tablets = "metformin", none = "" }, sex = { 1 = "male", 2 = "female" } }
    """
    table = """nr,wann,sex,age,zucker,BP,htn,mi,rx,insulin,ort,weight,notes
    a,2015-01-01,1,50,53,120/80,no,2009-05-05,tablets,0,north,80,tall
    a,2016-01-01,1,51,64,,yes,,none,1,north,81,
    """
    reading = read(study, clinic=table)
    records = reading.records
    assert records.patients.loc[0, ["sex", "ort"]].tolist() == ["male", "north"]
    assert days(records.patients["birth_date"]) == ["1964-12-31"]
    assert records.measurements["value"].tolist() == [7, 120, 80, 8.01]
    assert (records.diagnoses["condition"].tolist(), days(records.diagnoses["date"])) == (
        ["cvd", "hypertension"],
        ["2009-05-05", "2016-01-01"],
    )
    assert records.medications["drug_class"].tolist() == ["metformin", "insulin"]
    assert [(each.column, each.preview) for each in reading.quality.overview.questions] == [
        ("notes", ("tall",))
    ]


def test_a_column_of_insulin_levels_is_not_taken_for_a_drug(read):
    reading = read(visits="id,date,bmi,insulin\na,2015-01-01,30,1\nb,2015-01-01,30,14.5\n")
    assert reading.records.medications.empty
    assert reading.quality.overview.questions[0].column == "insulin"


def test_offsets_and_a_time_with_a_status(read):
    study = (
        "[tables.trial]\ntime_unit = 'weeks'\n"
        "day_zero = 2010-01-01\ncolumns = { week = 'offset', t = 'follow_up', dead = 'status' }"
    )
    records = read(study, trial="id,week,bmi,t,dead\na,0,30,4,1\na,2,31,4,1\nb,1,32,3,0\n").records
    assert days(records.measurements["date"]) == ["2010-01-01", "2010-01-15", "2010-01-08"]
    assert days(records.patients["death_date"]) == ["2010-01-29", None]
    assert days(records.patients["exit_date"]) == [None, "2010-01-22"]
    with pytest.raises(OpenQuestionsError, match="status “1” mean"):
        read(study, trial="id,week,bmi,t,dead\na,0,30,4,1\nb,1,32,3,2\n")


def test_a_table_with_no_dates(read):
    with pytest.raises(OpenQuestionsError, match="day_zero"):
        read(survey="id,bmi\na,30\n")
    assert days(
        read("tables.survey.day_zero = 2012-03-04", survey="id,bmi\na,30\n").records.measurements["date"]
    ) == ["2012-03-04"]


def test_an_age_in_the_patients_table_is_the_age_at_entry(read):
    records = read(patients="id,age,entry_date\na,40,\nb,40,2000-01-01\n", labs=labs("bmi,30,")).records
    assert days(records.patients["birth_date"]) == ["1975-01-01", "1960-01-01"]


def test_ages_in_several_tables_agree_and_give_way_to_a_birth_date(read):
    files = {
        "diagnoses": events("a,2015-01-01,E11,50", "b,2015-01-01,E11,50", more=",age"),
        "medications": events("a,2015-06-01,insulin,50", more=",age"),
        "patients": "id,dob\na,\nb,1964-03-03\n",
    }
    assert days(read(**files).records.patients["birth_date"]) == ["1964-12-31", "1964-03-03"]


def test_columns_of_the_patients_table_can_feed_the_others(read):
    study = "tables.patients.columns = { diagnosed = 'type2_diabetes', bmi0 = 'bmi' }"
    records = read(study, patients="id,entry_date,diagnosed,bmi0\na,2010-01-01,2004,30\n").records
    assert days(records.timeline["onset"]) == ["2004-07-01"]
    assert days(records.measurements["date"]) == ["2010-01-01"]


def test_declared_terms_and_replaced_code_lists(read):
    study = """
    variables.alt = { unit = "U/L", plausible = [1, 500], codes.loinc = ["1742-6"] }
    variables.nyha = { kind = "ordinal", levels = ["I", "II", "III"] }
    variables.hba1c.codes.names = ["50852"]
    conditions.cvd.codes.icd10 = ["I21"]
    conditions.gout = { codes.icd10 = ["M10"] }
    drug_classes.statin = { codes.atc = ["C10AA"], words = ["simvastatin"] }
    drug_classes.sulfonylurea.codes.atc = ["A10BB09"]
    """
    reading = read(
        study,
        labs=labs("1742-6,30,u/l", "ALT,900,", "nyha,ii,", "nyha,IV,", "50852,7,%"),
        diagnoses=one_each("I21.0", "I25", "410.01", "M10.9"),
        medications=one_each("C10AA05", "Simvastatin 20 mg", "A10BB09", "A10BB01"),
    )
    records = reading.records
    assert [values(reading, name) for name in ("alt", "nyha", "hba1c")] == [[30], [1], [7]]
    assert terms(records.diagnoses, "condition") == ["cvd", "", "cvd", "gout"]
    assert terms(records.medications, "drug_class") == ["statin", "statin", "sulfonylurea", ""]
    assert [name for name, each in records.vocabulary.variables.items() if each.declared] == ["alt", "nyha"]


def test_a_stored_study_means_the_same():
    study = DataStudy(conditions={"cvd": {"codes": {"icd10": ["I21"]}}})
    assert DataStudy.model_validate_json(study.model_dump_json()).vocabulary() == study.vocabulary()


@pytest.mark.parametrize(
    ("study", "message"),
    [
        ("tables.lab.kind = 'measurements'", "Did you mean labs"),
        ("tables.labs.columns.valeu = 'value'", "no column valeu.*Did you mean value"),
        ("tables.labs.columns.value = 'hb1ac'", "Did you mean hba1c"),
        ("tables.labs.columns = { value = 'date', unit = 'date' }", "more than one column is read as date"),
        ("tables.labs.units.hba1c = 'kg'", "kg is not a unit of hba1c"),
        ("tables.labs.values.units.a = 'b'", "Did you mean unit"),
        ("variables.hba1c.unit = 'mmol/mol'", "tables.NAME.units.hba1c"),
        ("variables.insulin.unit = 'pmol/L'", "more than one variable, drug class or condition"),
        ("variables.age.unit = 'years'", "name is taken"),
        ("variables.nyha.kind = 'ordinal'", "levels"),
        ("conditions.cvd.codes.icd10 = ['I25-I20']", "range"),
        ("reading.encoding = 'rot13'", "not an encoding"),
        ("cohort.where.region = 'north'", "no column region"),
    ],
)
def test_slips_in_a_study_are_named(read, study, message):
    with pytest.raises((InputError, ValidationError), match=message):
        read(study, labs=labs("hba1c,7,%"))


def test_every_question_comes_at_once_and_its_key_answers_it(read):
    files = {
        "labs": "nr,date,variable,value\na,2015-01-01,hba1c,7\n",
        "second": events("a,2015-01-01,insulin"),
        "diagnoses": events("a,03/04/2015,E11"),
        "patients": "id,sex\na,1\n",
    }
    with pytest.raises(OpenQuestionsError) as caught:
        read(**files)
    answers = {"column": "nr", "table": "medications", "date_order": "month_first", "value": "male"}
    questions = caught.value.questions
    assert sorted(each.kind for each in questions) == sorted(answers)
    assert all(answers[each.kind] in each.choices and each.preview for each in questions)
    reading = read("\n".join(f"{each.setting} = '{answers[each.kind]}'" for each in questions), **files)
    assert reading.quality.overview.questions == ()
    assert reading.quality.tables["kept"].tolist() == [1, 1, 1, 1]


COHORT = {
    "patients": (
        "id,dob,entry_date,exit_date,site,score\na,1950-01-01,2010-01-01,2012-01-01,North,1\n"
        "b,1980-01-01,2010-01-01,,South,5\nc,,2016-01-01,,north,\n"
    ),
    "diagnoses": events("a,2005-01-01,E11", "b,2014-01-01,E11", "c,2016-02-01,E11"),
}


@pytest.mark.parametrize(
    ("restriction", "wording", "kept"),
    [
        ("start = 2013-01-01", "Followed on or after 2013-01-01", "bc"),
        ("end = 2015-01-01", "Entered by 2015-01-01", "ab"),
        ("onset_from = 2010-01-01", "Onset on or after 2010-01-01", "b"),
        ("onset_to = 2010-01-01", "Onset by 2010-01-01", "a"),
        ("min_age = 60", "Aged 60 or over", "a"),
        ("max_age = 30", "Aged 30 or under", "b"),
        ("incident = true", "Onset during follow-up", "b"),
        ("where.site = 'north'", "site is north", "ac"),
        ("where.score = [1, 2]", "score is 1 or 2", "a"),
        ("where.score = { min = 2 }", "score is at least 2", "b"),
        ("ids = ['c']", "Among the study file's ids", "c"),
        ("id_file = 'beside.txt'", "Listed in beside.txt", "ab"),
    ],
)
def test_restrictions_drop_nobody(read, tmp_path, restriction, wording, kept):
    (tmp_path / "beside.txt").write_text("id\na\n\n b \n")
    records = read(f"cohort.{restriction}", **COHORT).records
    assert len(records.patients) == 3
    assert "".join(records.patients["patient_id"][records.restrictions[wording]]) == kept


def test_an_id_list_among_the_data_is_not_a_table(read):
    reading = read("cohort.id_file = 'subjects.csv'", subjects="patient_id\nb\nz\n", **COHORT)
    assert reading.records.restrictions.iloc[:, 0].tolist() == [False, True, False]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("extract", ["", "reading.encoding = 'cp1250'"])
def test_an_id_list_is_read_in_its_own_encoding(read, tmp_path, encoding, extract):
    (tmp_path / "ids.txt").write_bytes("Ärhus-1\r\nb".encode(encoding))
    patients = "patient_id,sex\na,f\nb,m\nÄrhus-1,f\n".encode("cp1250" if extract else "utf-8")
    reading = read(f"cohort.id_file = 'ids.txt'\n{extract}", patients=patients)
    assert reading.records.restrictions.iloc[:, 0].tolist() == [False, True, True]


def test_an_id_list_cannot_lie_outside_its_folders(read, tmp_path, tmp_path_factory):
    outside = tmp_path_factory.mktemp("outside") / "ids.txt"
    outside.write_text("a\n")
    (tmp_path / "link.txt").symlink_to(outside)
    for name in (outside, f"../{outside.parent.name}/ids.txt", "link.txt"):
        with pytest.raises(InputError, match="id_file"):
            read(f"cohort.id_file = '{name}'", **COHORT)


def test_the_manuals_examples_are_sound():
    page = (Path(__file__).parents[2] / "docs/study-file.md").read_text("utf-8")
    study = DataStudy(**tomllib.loads("\n".join(re.findall(r"(?s)```toml\n(.*?)```", page))))
    assert study.table("clinic.csv").units == {"hba1c": "mmol/mol"}
    assert study.vocabulary().conditions["gout"].declared


def test_every_date_as_an_offset(read):
    table = events("a,0,insulin,2000", "a,2015,insulin,", more=",end_date")
    with pytest.raises(OpenQuestionsError, match="offset"):
        read(medications=events("a,0,insulin", "a,15,insulin"))
    medications = read("reading.date_numbers = 'offset'", medications=table).records.medications
    assert days(medications["date"]) == ["2000-01-01", "2005-07-08"]
    assert days(medications["end_date"]) == ["2005-06-23", None]


def test_a_yes_needs_a_date(read):
    with pytest.raises(InputError, match="nothing dates a yes"):
        read("tables.patients.columns.ht = 'hypertension'", patients="id,ht\na,1\n")


def test_headers_that_clash(read):
    assert len(read(patients="id,set_aside,file,status\na,x,y,z\n").records.patients.columns) == 9
    with pytest.raises(OpenQuestionsError, match="More than one column could be the value"):
        read(labs="id,date,variable,value,value\na,2015-01-01,bmi,30,31\n")
    with pytest.raises(InputError, match="no patients"):
        read(patients="id,sex\n,f\n")
