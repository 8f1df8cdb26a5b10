"""Whose each sensor reading is, and when it was taken on the wearer's clock."""

import json

import numpy as np
import pandas as pd
import pytest

import diatlas
from diatlas.records.errors import InputError
from diatlas.records.reading import read_records
from diatlas.records.writing import write_tables
from tests.cgm.test_devices import lines, read, write
from tests.cgm.traces import measured

UTC = pd.date_range("2024-03-14 22:00", periods=12, freq="5min", tz="UTC")
NAIVE, GLUCOSE = UTC.tz_localize(None), list(range(130, 190, 5))
PACIFIC = {"time_zone": "America/Los_Angeles"}
IN_UTC = {
    "Z": ("time", UTC.strftime("%Y-%m-%dT%XZ")),
    "milliseconds and Z": ("time", UTC.strftime("%Y-%m-%dT%X.000Z")),
    "no seconds": ("time", UTC.strftime("%Y-%m-%dT%H:%MZ")),
    "+00:00": ("timestamp", UTC.strftime("%Y-%m-%d %X+00:00")),
    "+00": ("timestamp", UTC.strftime("%Y-%m-%d %X+00")),
    "the word": ("time", UTC.strftime("%d/%m/%Y %X UTC")),
    "packed": ("time", UTC.strftime("%Y%m%dT%H%M%SZ")),
    "Java": ("time", UTC.strftime("%Y-%m-%dT%X+00:00[Europe/London]")),
    "JavaScript": ("time", UTC.strftime("%a %b %d %Y %X GMT+0000 (Coordinated Universal Time)")),
    "a weekday": ("time", UTC.strftime("%a, %d %b %Y %X GMT")),
    "unix seconds": ("time", [int(each.timestamp()) for each in UTC]),
    "unix milliseconds": ("timestamp", [1000 * each.timestamp() for each in UTC]),
    "a header": ("Timestamp (UTC)", NAIVE),
    "a header's ending": ("time_utc", NAIVE),
}


def table(times, header="time", glucose=GLUCOSE, ids=True):
    rows = [["id", header, "gl"], *(["P1", *row] for row in zip(times, glucose, strict=True))]
    return {"cgm.csv": lines(row[not ids :] for row in rows)}


def times_of(reading):
    return reading.records.cgm["time"].tolist()


def asks_for_zone(reading):
    return ("devices", "time_zone") in [each.key for each in reading.quality.overview.questions]


def set_aside(reading):
    return reading.quality.notes.query("outcome == 'set aside'").set_index("reason")["rows"].to_dict()


@pytest.mark.parametrize("ids", [True, False], ids=["long table", "one person"])
@pytest.mark.parametrize("spelling", IN_UTC)
def test_utc_is_converted_or_else_asked_about(tmp_path, spelling, ids):
    header, cells = IN_UTC[spelling]
    unknown = read(tmp_path, table(cells, header, ids=ids))
    assert asks_for_zone(unknown)
    assert times_of(unknown) == NAIVE.tolist()
    assert measured(unknown.records).recordings["mpsg"].isna().all()
    known = read(tmp_path, {}, devices=PACIFIC)
    assert times_of(known) == (NAIVE - pd.Timedelta(hours=7)).tolist()
    assert not asks_for_zone(known)


@pytest.mark.parametrize("spelling", ["%Y-%m-%dT%X%z", "%Y-%m-%d %X+05:30", "%d %b %Y %X GMT%z"])
def test_an_offset_is_the_wearers_own_unless_a_zone_is_stated(tmp_path, spelling):
    india = UTC.tz_convert("Asia/Kolkata")
    own = read(tmp_path, table(india.strftime(spelling)))
    assert times_of(own) == india.tz_localize(None).tolist()
    assert not asks_for_zone(own)
    assert times_of(read(tmp_path, {}, devices=PACIFIC))[0] == pd.Timestamp("2024-03-14 15:00")


def test_local_times_are_left_as_they_are(tmp_path):
    assert times_of(read(tmp_path, table(NAIVE), devices=PACIFIC)) == NAIVE.tolist()


@pytest.mark.parametrize("offset", ["-420", "-7", "-07:00", "-0700", "-25200"])
def test_a_column_of_offsets_localises_utc(tmp_path, offset):
    rows = [["id", "time", "gl", "utc_offset"], *(["P1", each, 120, offset] for each in IN_UTC["Z"][1])]
    assert times_of(read(tmp_path, {"cgm.csv": lines(rows)}))[0] == pd.Timestamp("2024-03-14 15:00")


@pytest.mark.parametrize("ending", ["parquet", "frame"])
def test_a_typed_column_keeps_its_zone(tmp_path, ending):
    frame = pd.DataFrame({"id": "P1", "time": UTC, "gl": GLUCOSE})
    frame.to_parquet(tmp_path / "cgm.parquet")
    data = {"cgm": frame} if ending == "frame" else tmp_path / "cgm.parquet"
    diatlas.check(data, out=tmp_path / "out", set={"devices.time_zone": "Asia/Tokyo"})
    assert pd.read_csv(tmp_path / "out/cgm.csv", parse_dates=["time"])["time"][0].hour == 7


def test_an_uploader_that_knows_no_zone_takes_the_others_offset(tmp_path):
    entries = [
        {"sgv": glucose, "date": 1000 * when.timestamp(), "utcOffset": 60 * (at % 2)}
        for at, (when, glucose) in enumerate(zip(UTC, GLUCOSE, strict=True))
    ]
    found = times_of(read(tmp_path, {"entries.json": json.dumps(entries)}))
    assert found == (NAIVE + pd.Timedelta(hours=1)).tolist()


@pytest.mark.parametrize("stated", [True, False], ids=["a zone", "offsets"])
@pytest.mark.parametrize(
    ("zone", "day", "hours"),
    [
        ("Europe/London", "2024-03-31", 23),
        ("Europe/London", "2024-10-27", 25),
        ("US/Eastern", "2023-11-05", 25),
    ],
)
def test_a_change_of_the_clocks_loses_no_reading_and_makes_no_gap(tmp_path, zone, day, hours, stated):
    local = pd.date_range(day, periods=12 * hours, freq="5min", tz=zone)
    cells = (local.tz_convert("UTC") if stated else local).strftime("%Y-%m-%dT%X%z")
    files = table(cells, glucose=[60] * 48 + [120] * (12 * hours - 48))
    records = read(tmp_path / "data", files, devices={"time_zone": zone} if stated else {}).records
    assert records.cgm["time"].tolist() == sorted(local.tz_localize(None))
    found = measured(records)
    assert found.days[["readings", "wear"]].to_numpy().tolist() == [[12 * hours, 100]]
    assert found.recordings["low"][0] == pytest.approx(100 * 4 / hours)
    assert found.episodes.query("kind == 'low'")["minutes"].tolist() == [240]
    write_tables(records, tmp_path / "clean")
    pd.testing.assert_frame_equal(read_records(tmp_path / "clean").records.cgm, records.cgm)


def test_the_tables_that_check_wrote_can_still_be_given_a_zone(tmp_path):
    write_tables(read(tmp_path / "data", table(IN_UTC["Z"][1])).records, tmp_path / "clean")
    assert asks_for_zone(read(tmp_path / "clean", {}))
    cgm = read(tmp_path / "clean", {}, devices=PACIFIC).records.cgm
    assert (cgm["time"][0].hour, cgm["recording"].notna().sum()) == (15, 0)


@pytest.mark.parametrize(
    "clock", ["1970-01-02 23:13", "2000-01-01 00:05", "1980-01-06 00:00", "2099-01-01 00:00"]
)
@pytest.mark.parametrize("ids", [True, False], ids=["long table", "one person"])
def test_a_wrong_clock_is_set_aside_and_counted(tmp_path, clock, ids):
    reading = read(tmp_path, table([*NAIVE[:5], clock, *NAIVE[6:]], ids=ids))
    assert times_of(reading) == NAIVE.delete(5).tolist()
    assert list(set_aside(reading).values()) == [1]


def test_a_nightscout_entry_of_1970_is_set_aside(tmp_path):
    entries = [{"sgv": 120, "date": 1000 * each.timestamp(), "dateString": each.isoformat()} for each in UTC]
    entries[5] |= {"date": 170000000, "dateString": "1970-01-02T23:13:20.000Z"}
    reading = read(tmp_path, {"entries.json": json.dumps(entries)})
    assert times_of(reading) == NAIVE.delete(5).tolist()
    assert set_aside(reading) == {"a time in 1970, from a clock that was not set": 1}


@pytest.mark.parametrize("start", ["2000-01-01", "2150-06-01"])
def test_a_recording_whose_dates_were_all_shifted_is_kept(tmp_path, start):
    assert len(times_of(read(tmp_path, table(pd.date_range(start, periods=12, freq="5min"))))) == 12


@pytest.mark.parametrize(
    ("glucose", "kept"),
    [
        ([200, 205, 99, 99, 210, 999, 0, -1, 9999, 215, 220, 225], [200, 205, 210, 215, 220, 225]),
        ([104, 101, 99, 99, 97, 99, 104, 120, 150, 99, 95, 90], None),
        ([5.5, 6.0, 99, 99, 99.9, 6.5, 7.0, 999, 0, 7.5, 8.0, 99], [99, 108, 117, 126, 135, 144]),
    ],
    ids=["codes", "real readings of 99", "codes among mmol/L"],
)
def test_codes_for_a_missing_value_are_no_readings(tmp_path, glucose, kept):
    assert read(tmp_path, table(NAIVE, glucose=glucose)).records.cgm["glucose"].tolist() == (kept or glucose)


@pytest.mark.parametrize(("says", "glucose", "kept"), [("missing", 100, 11), ("real", 250, 12)])
def test_the_study_file_decides_what_99_means(tmp_path, says, glucose, kept):
    files = table(NAIVE, glucose=[glucose] * 5 + [99] + [glucose] * 6)
    assert len(times_of(read(tmp_path, files, reading={"placeholders": {"glucose": {"99": says}}}))) == kept


@pytest.mark.parametrize("ids", [True, False], ids=["long table", "one person"])
@pytest.mark.parametrize(
    ("date", "clock"),
    [
        ("%Y-%m-%d", "%X"),
        ("45365", "%X"),
        ("%m/%d/%Y", "%I:%M %p"),
        ("%Y-%m-%d 00:00:00", "%H:%M"),
        ("%d.%m.%Y", "1899-12-30 %X"),
        ("%Y-%m-%d", "1960-01-01T%X"),  # as Stata keeps a time of day
    ],
)
def test_a_date_and_a_time_in_two_columns_are_joined(tmp_path, date, clock, ids):
    rows = [["P1", each.strftime(date), each.strftime(clock), 120] for each in NAIVE]
    text = lines(row[not ids :] for row in [["patient_id", "Date", "Time", "Glucose (mg/dL)"], *rows])
    assert times_of(read(tmp_path, {"cgm.csv": text})) == NAIVE.tolist()


@pytest.mark.parametrize(
    ("ids", "expected"),
    [
        (["S01"] + [""] * 11, {"S01": 12}),
        (["S01", "03/14/2024 22:00:00", "03/14/2024 22:55:00"] + ["NA"] * 9, {"S01": 12}),
        (["S01", *[""] * 7, "S02", *[""] * 3], {"S01": 8, "S02": 4}),
        (["S01"] * 4 + [""] * 8, {"S01": 4}),
    ],
    ids=["first row", "as cgmanalysis writes", "two people", "lost ids"],
)
def test_an_id_that_heads_its_rows_is_carried_down(tmp_path, ids, expected):
    rows = [["subjectid", "timestamp", "sensorglucose"], *zip(ids, NAIVE, GLUCOSE, strict=True)]
    rows.append(["Total", "", sum(GLUCOSE)])
    records = read(tmp_path, {"trace.csv": lines(rows)}).records
    assert records.patients["patient_id"].tolist() == list(expected)
    assert records.cgm["patient_id"].value_counts().to_dict() == expected


def test_ids_that_number_the_rows_are_not_patients(tmp_path):
    rows = [
        [f"{t:%m/%d/%Y}", f"{t:%I:%M:%S %p}", 120, "sgv", "", "", f"ROW-{at}"] for at, t in enumerate(NAIVE)
    ]
    text = "# CGM ENTRIES\n" + lines(
        [["Date", "Time", "Glucose (mg/dL)", "Type", "Device", "Trend", "ID"], *rows]
    )
    reading = read(tmp_path, {"export.csv": text + ",,,,,,\n" * 2})
    assert (len(reading.records.patients), times_of(reading)) == (1, NAIVE.tolist())
    with pytest.raises(InputError, match="column patient_id: every reading"):
        read(tmp_path, {"export.csv": text.replace(",ID", ",patient_id")})


def test_two_devices_two_minutes_apart_make_one_full_day(tmp_path):
    minutes = np.sort(np.r_[0:1440:15, 2:1440:15])
    times = pd.Timestamp("2024-03-14") + pd.to_timedelta(minutes, "min")
    write(tmp_path, table(times, glucose=np.rint(140 + 40 * np.sin(minutes / 90))))
    assert diatlas.check(tmp_path)["attrition"].query("analysis == 'cgm'")["remaining"].iloc[-1] == 1


@pytest.mark.parametrize("ids", [True, False])
@pytest.mark.parametrize(
    ("times", "zone", "devices", "first"),
    [
        (NAIVE, "UTC", PACIFIC, "15:00"),
        (NAIVE, "UTC", {}, None),
        (NAIVE, "America/Los_Angeles", {}, "22:00"),
        (NAIVE, "CET", PACIFIC, "22:00"),
        (IN_UTC["Z"][1], "America/Los_Angeles", {}, "15:00"),
        (IN_UTC["Z"][1], "Europe/London", {}, "22:00"),
        (IN_UTC["Z"][1], "n/a", {}, None),
    ],
)
def test_a_column_of_zones(tmp_path, ids, times, zone, devices, first):
    rows = [["id", "time", "gl", "timezone"], *(["P1", each, 120, zone] for each in times)]
    reading = read(tmp_path, {"cgm.csv": lines(row[not ids :] for row in rows)}, devices=devices)
    assert asks_for_zone(reading) == (first is None)
    assert f"{times_of(reading)[0]:%H:%M}" == (first or "22:00")
