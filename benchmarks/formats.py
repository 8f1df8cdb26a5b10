"""What a row costs to read and clean as FHIR and in Dexcom's files, beside the same rows in one long CSV.

Run `python -m benchmarks.formats`. Each figure is the least CPU time of five, without the imports.
`check` is the reading, and then the screening of each analysis, which is the same in every format.
"""

import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import orjson
import pandas as pd

import diatlas
from diatlas.records.reading import read_records

PATIENTS, RESULTS = 2_000, 100
WEARERS, READINGS = 100, 14 * 288
REPEATS = 5
_TESTS = pd.DataFrame(
    [
        ("4548-4", "Hemoglobin A1c/Hemoglobin.total in Blood", "%", 7.5),
        ("39156-5", "Body mass index (BMI) [Ratio]", "kg/m2", 30),
        ("2160-0", "Creatinine [Mass/volume] in Serum or Plasma", "mg/dL", 1),
        ("8480-6", "Systolic blood pressure", "mm[Hg]", 135),
    ],
    columns=["code", "name", "unit", "usual"],
)
_DEXCOM = (
    "Index,Timestamp (YYYY-MM-DDThh:mm:ss),Event Type,Event Subtype,Patient Info,Device Info,"
    "Source Device ID,Glucose Value (mg/dL),Insulin Value (u),Carb Value (grams),Duration (hh:mm:ss),"
    "Glucose Rate of Change (mg/dL/min),Transmitter Time (Long Integer),Transmitter ID\n"
    "1,,FirstName,,Ann,,,,,,,,,\n2,,Alert,High,,,Android G6,250,,,,,,\n"
)


def write_results(csv: Path, ndjson: Path, bundles: Path) -> int:
    random, rows = np.random.default_rng(0), PATIENTS * RESULTS
    ids = [f"p{each}" for each in range(PATIENTS)]
    table = _TESTS.take(random.integers(len(_TESTS), size=rows)).assign(
        patient_id=np.repeat(ids, RESULTS),
        date=(np.datetime64("2010-01-01") + random.integers(3650, size=rows)).astype(str),
        value=lambda each: (each["usual"] * random.lognormal(0, 0.12, rows)).round(2),
    )
    table[["patient_id", "date", "code", "value", "unit"]].to_csv(csv / "measurements.csv", index=False)
    pd.DataFrame({"patient_id": ids, "sex": "female", "birth_date": "1950-06-01"}).to_csv(
        csv / "patients.csv", index=False
    )
    people = [
        {"resourceType": "Patient", "id": id_, "gender": "female", "birthDate": "1950-06-01"} for id_ in ids
    ]
    results = [
        {
            "resourceType": "Observation",
            "id": f"o{at}",
            "meta": {"versionId": "1", "lastUpdated": f"{row['date']}T18:{at % 60:02}:00Z"},
            "status": "final",
            "category": [{"coding": [{"code": "laboratory"}]}],
            "code": {"coding": [{"system": "http://loinc.org", "code": row["code"], "display": row["name"]}]},
            "subject": {"reference": f"Patient/{row['patient_id']}"},
            "encounter": {"reference": f"Encounter/e{at // 4}"},
            "effectiveDateTime": f"{row['date']}T09:{at % 60:02}:00+01:00",
            "valueQuantity": {"value": row["value"], "unit": row["unit"], "code": row["unit"]},
        }
        for at, row in enumerate(table.to_dict("records"))
    ]
    for name, resources in (("Patient", people), ("Observation", results)):
        (ndjson / f"{name}.ndjson").write_bytes(b"\n".join(map(orjson.dumps, resources)))
    for at, person in enumerate(people):
        entries = [{"resource": each} for each in (person, *results[at * RESULTS : (at + 1) * RESULTS])]
        (bundles / f"{at}.json").write_bytes(orjson.dumps({"resourceType": "Bundle", "entry": entries}))
    return rows


def write_readings(csv: Path, dexcom: Path) -> int:
    random, parts = np.random.default_rng(0), []
    for wearer in range(WEARERS):
        start = np.datetime64("2022-01-01T00:00:00") + random.integers(3 * 10**7)
        times = (start + 300 * np.arange(READINGS)).astype(str)
        glucose = (150 + 50 * np.sin(np.arange(READINGS) / 20) + random.normal(0, 5, READINGS)).astype(int)
        parts.append(pd.DataFrame({"patient_id": f"p{wearer}", "time": times, "glucose": glucose}))
        lines = (
            f"{at},{when},EGV,,,,Android G6,{value},,,,,{300 * at},8XX1AB\n"
            for at, (when, value) in enumerate(zip(times, glucose, strict=True), 3)
        )
        (dexcom / f"{wearer}.csv").write_text(_DEXCOM + "".join(lines))
    pd.concat(parts).to_csv(csv / "cgm.csv", index=False)
    return WEARERS * READINGS


def seconds(job: Callable[[Path], object], folder: Path) -> float:
    began = time.process_time()
    job(folder)
    return time.process_time() - began


def compare(write: Callable[..., int], names: tuple[str, ...]) -> None:
    with tempfile.TemporaryDirectory() as top:
        folders = [Path(tempfile.mkdtemp(dir=top)) for _ in names]
        rows = write(*folders)
        # They take turns, so that a busy spell of the machine falls on them all.
        times = [
            [[seconds(job, each) for job in (read_records, diatlas.check)] for each in folders]
            for _ in range(REPEATS)
        ]
    costs = 1e6 * np.min(times, axis=0) / rows
    for name, cost, ratio in zip(names, costs, costs / costs[0], strict=True):
        print(
            f"{name}: reading {cost[0]:.1f} µs a row, {ratio[0]:.1f} times the long CSV; "
            f"check {cost[1]:.1f} µs, {ratio[1]:.1f} times"
        )


if __name__ == "__main__":
    compare(write_results, ("Results in a long CSV", "FHIR NDJSON", "FHIR, a bundle a patient"))
    compare(write_readings, ("Sensor readings in a long CSV", "Dexcom Clarity, a file a wearer"))
