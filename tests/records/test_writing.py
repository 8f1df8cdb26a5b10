import csv
import io

import numpy as np
import pandas as pd
from hypothesis import given
from hypothesis import strategies as st

from diatlas.records.reading import read_records, records_from_frames
from diatlas.records.synthetic.cohort import simulate
from diatlas.records.writing import write_csv, write_tables
from tests.records.reading_aids import assert_same, events, labs


def written(**columns):
    buffer = io.StringIO()
    write_csv(pd.DataFrame(columns), buffer)
    return buffer.getvalue()


def test_dates_flags_and_numbers():
    text = written(
        date=pd.to_datetime(["2015-04-03", None]),
        time=pd.to_datetime(["2015-04-03 00:00", "2015-04-03 00:00"]),
        yes=[True, False],
        maybe=pd.array([True, None]),
        x=[-0.1, np.nan],
        n=[-9223372036854775801, 7],
    )
    assert text.splitlines() == [
        "date,time,yes,maybe,x,n",
        "2015-04-03,2015-04-03T00:00:00,1,1,-0.1,-9223372036854775801",
        ",2015-04-03T00:00:00,0,,,7",
    ]


def test_formulas_stay_text_and_ids_stay_exact():
    cells = ["=1+1", "+cmd", "-2+3", "@SUM(A1)", "007", "-92", 'a,"b"']
    rows = list(csv.reader(io.StringIO(written(**{"=head": pd.Categorical(cells)}))))
    assert [cell for (cell,) in rows] == [
        "'=head",
        "'=1+1",
        "'+cmd",
        "'-2+3",
        "'@SUM(A1)",
        "007",
        "-92",
        'a,"b"',
    ]


@given(st.sets(st.text("0a=-+@,;é\"'", min_size=1, max_size=5), min_size=1))
def test_any_id_is_read_back(tmp_path_factory, ids):
    records = records_from_frames({"patients": pd.DataFrame({"patient_id": ["plain", *ids]})}).records
    folder = tmp_path_factory.mktemp("ids")
    write_tables(records, folder)
    assert_same(read_records(folder).records, records)


def test_the_cleaned_demo_reads_back_the_same(tmp_path):
    records = records_from_frames(simulate(patients=200)).records
    write_tables(records, tmp_path)
    again = read_records(tmp_path)
    assert_same(again.records, records)
    assert again.records.synthetic
    assert again.quality.notes.empty


def test_every_kind_of_row_reads_back_the_same(read, tmp_path):
    rows = [
        "height,70,in",
        "weight,200,lb",
        "creatinine,<80,umol/L",
        "egfr,>60,",
        "smoking,Ex-smoker,",
        "bp,120/80,",
    ]
    records = read(
        patients="id,sex,age,zip,score\na,f,50,01234,1.50\nb,,,20000,\n",
        labs=labs(*rows),
        diagnoses=events(
            "a,2015-01-01,K86,", "a,2015-01-01,T90,", "b,2015-01-01,E11.2,2016-01-01", more=",end_date"
        ),
        medications=events("a,2015-01-01,Janumet,1,", "b,2015-01-01,aspirin,0,1", more=",inpatient,ongoing"),
        cgm="patient_id,time,glucose,recording\na,2015-01-01 00:00,High,x\na,2015-01-01 00:05,5.5,x\n",
    ).records
    write_tables(records, tmp_path / "out")
    assert_same(read_records(tmp_path / "out").records, records)


def test_row_order_never_matters():
    tables = simulate(patients=60)
    shuffled = {name: table.sample(frac=1, random_state=0) for name, table in tables.items()}
    assert_same(records_from_frames(shuffled).records, records_from_frames(tables).records)


def test_more_distinct_times_than_fit_in_one_block():
    times = pd.date_range("2020-01-01", periods=1_000_000, freq="5min")
    assert written(time=times).splitlines()[-1] == times[-1].isoformat()


def test_numbers_are_spelt_alike_whether_or_not_they_repeat():
    for kind in (np.float32, np.float64):
        numbers = np.array([0, -0.0, np.nan, 0.1, -2.5e-9, 1e21, np.inf], kind)
        once, often = (written(n=1, x=np.tile(numbers, times)).splitlines() for times in (1, 9))
        assert once == often[:8] == ["n,x", "1,0", "1,0", "1,", "1,0.1", "1,-2.5e-9", "1,1e+21", "1,inf"]
