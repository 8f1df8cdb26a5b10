"""Code lists in files of their own."""

import pytest

import diatlas
from diatlas.records.errors import InputError
from diatlas.records.reading import read_records
from diatlas.store.home import Home
from diatlas.store.placing import data_study
from tests.records.reading_aids import events, labs, one_each, terms, values

CVD = 'code_lists."list.csv" = "cvd"'


def found(reading):
    return [bool("cvd" in each) for each in terms(reading.records.diagnoses, "condition")]


@pytest.mark.parametrize(
    "text",
    [
        "code,term\nI21,Infarction\nG45.9,TIA\n",
        '"","icd10"\n"1","I21.-"\n"2","G459"\n',
        "I21\nG45.9\n",
        pytest.param("I21\r\nG45.9\r\n".encode("utf-16"), id="UTF-16"),
        "I21.x;Infarction\nG45.9;TIA\n",
        "coding_system\tcode\tdescription\nICD10 codes\tI21*\tInfarction\nICD-10\tG45.9\tTIA\n",
        "Codes for the protocol\n\nCode,Category\nI21-I22,a\nG45.9,b\n",
    ],
)
def test_a_list_is_a_conditions_whole_definition(read, text):
    reading = read(CVD, diagnoses=one_each("I21.4", "G459", "G45.0", "I63.9", "stroke"), list=text)
    assert found(reading) == [True, True, False, False, False]
    assert reading.quality.code_lists["rows"].tolist() == [1, 1]


def test_add_keeps_the_standard_codes_and_lists_lie_beside_the_study_file(read, tmp_path):
    (tmp_path / "list.csv").write_text("code,kind\nI51.6,wide\nI99,other\nI98,wide\n")
    study = 'code_lists."list.csv" = { term = "cvd", add = true, where.kind = "wide" }'
    reading = read(study, diagnoses=one_each("I51.6", "I63.9", "I99", "I51.6"))
    assert found(reading) == [True, True, False, True]
    assert reading.quality.code_lists[["code", "rows"]].to_numpy().tolist() == [["I51.6", 2], ["I98", 0]]


@pytest.mark.parametrize("system", ["", "Read v2"])
@pytest.mark.parametrize("header", ["readcode", "code"])
def test_read_codes_keep_their_letter_case_and_their_terms(read, header, system):
    codes = {
        "G30..00": 1,
        "G30..11": 1,
        "G30..": 1,
        "G301.00": 0,
        "G33z.00": 1,
        "G33Z.00": 0,
        "G33z.11": 0,
        "G6410": 1,
        "G65..": 0,
    }
    rows = [f"p{at},2015-01-01,{code},{system}" for at, code in enumerate(codes)]
    reading = read(CVD, diagnoses=events(*rows, more=",system"), list=f"{header}\nG30..\nG33z.00\nG64%\n")
    assert found(reading) == list(map(bool, codes.values()))


def test_a_sources_own_codes_come_before_the_others_in_its_list(read):
    text = "medcodeid,snomedctconceptid,term\n#1780381000006115,22298006,x\n"
    table = "patient_id,date,medcodeid,snomed\na,2015-01-01,1780381000006115,1\nb,2015-01-01,7,22298006\n"
    study = f'{CVD}\ntables.diagnoses.columns = {{ medcodeid = "code", snomed = "code" }}'
    assert found(read(study, diagnoses=table, list=text)) == [True, False]
    assert found(read(CVD, diagnoses=one_each("7", "22298006"), list=text)) == [False, True]


def test_lists_add_to_variables_and_drugs_and_fill_declared_terms(read):
    study = """
    conditions.gout = {}
    [code_lists]
    "a.csv" = "hba1c"
    "b.csv" = "metformin"
    "c.csv" = "gout"
    """
    reading = read(
        study,
        labs=labs("L17,7.1,%", "HbA1c,7.2,%"),
        medications=one_each("23", "A10BA02"),
        diagnoses=one_each("M10.0"),
        a="code\nL17\n",
        b="prodcode,productname\n23,x\n",
        c="icd\nM10\n",
    )
    assert values(reading, "hba1c") == [7.1, 7.2]
    assert terms(reading.records.medications, "drug_class") == ["metformin"] * 2
    assert terms(reading.records.diagnoses, "condition") == ["gout"]
    assert reading.quality.code_lists["rows"].tolist() == [1, 1, 1]


def test_a_list_among_the_data_is_asked_about(read):
    files = {
        "diagnoses": one_each("I50.0", "I42.0"),
        "lists/study_heart_failure_v2.csv": "code,term\nI42.0,x\n",
    }
    (question,) = read(**files).quality.overview.questions
    assert (question.proposed, question.holds_fit) == ("heart_failure", True)
    for answer, expected in {"heart_failure": ["p01"], "": ["p00", "p01"]}.items():
        reading = read(f'{question.setting} = "{answer}"', **files)
        assert (
            reading.records.diagnoses.query("condition == 'heart_failure'")["patient_id"].tolist() == expected
        )
        assert not reading.quality.overview.questions


def test_a_list_that_matches_nothing_gets_a_warning(read):
    reading = read(CVD, diagnoses=one_each("I21.4"), list="snomed\n22298006\n")
    assert any("No row has a code of the list list.csv" in each for each in reading.quality.overview.warnings)


@pytest.mark.parametrize(
    ("study", "text", "message"),
    [
        (CVD, "medcodeid\n1.78038E+15\n", "a spreadsheet has rounded"),
        (CVD, "code\n", "has no codes"),
        (CVD, "first,second\nI21,I22\n", "which column"),
        (CVD, "medcode,term\n1,a\n2,b\n3,c, 4\n", "row 4 has more cells"),
        ('code_lists."other.csv" = "cvd"', "code\nI21\n", "other.csv is not in the data folder"),
        ('code_lists."../list.csv" = "cvd"', "code\nI21\n", "must lie in the data folder"),
    ],
)
def test_a_list_that_cannot_be_used_is_refused(read, study, text, message):
    with pytest.raises(InputError, match=message):
        read(study, diagnoses=one_each("I21.4"), list=text)


def test_a_misspelt_term_is_refused(read):
    with pytest.raises(ValueError, match="Did you mean hypertension"):
        read('code_lists."list.csv" = "hypertenson"', diagnoses=one_each("I10"), list="code\nI10\n")


def test_a_run_keeps_its_lists_for_new_patients(tmp_path):
    (data := tmp_path / "data").mkdir()
    (data / "diagnoses.csv").write_text(one_each("I21.4", "I63.9"))
    (data / "list.csv").write_text("icd10,term\nI21,Infarction\nI22,Again\n")
    study = {"code_lists": {"list.csv": "cvd"}}
    diatlas.fit(data, "listed", only="cgm", study=study, home=tmp_path / "home", progress=False)
    run = Home(tmp_path / "home").open("listed")
    assert run.quality().code_lists[["name", "rows"]].to_numpy().tolist() == [["Infarction", 1], ["Again", 0]]
    (new := tmp_path / "diagnoses.csv").write_text(one_each("I22.0", "I63.9"))
    assert found(read_records(new, data_study(run, {}))) == [True, False]
