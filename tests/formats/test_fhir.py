import gzip
import json

import pytest

from diatlas.records.errors import InputError
from diatlas.records.formats.fhir import documents
from tests.formats.fhir_resources import (
    ATC,
    LOINC,
    PATIENT,
    SNOMED,
    bundle,
    concept,
    condition,
    drug,
    event,
    hba1c,
    lines,
)
from tests.formats.looking import cells, set_aside

BOTH = (PATIENT, hba1c())


@pytest.mark.parametrize(
    "files",
    [
        {"a.json": bundle(*BOTH, indent=2, sort_keys=True).replace("\n", "\r\n")},
        {"a.JSON": ("\n" + bundle(*BOTH, indent=2)).encode("utf-8-sig")},
        {"a.json": bundle(*BOTH, indent=2).encode("utf-16")},
        {"a.json.gz": gzip.compress(bundle(*BOTH, indent=1).encode())},
        {"a.json": bundle({"resource": json.loads(bundle(*BOTH))})},
        {"a.ndjson": json.dumps(BOTH, indent=1)},
        {"a.json": lines(*BOTH)},
        {"a.ndjson": lines(PATIENT, hba1c(resourceType="observation "))},
        {"a.ndjson": lines(*BOTH).replace("\n", "\r\n\r\n").encode("utf-16")},
        {"a.jsonl": bundle(PATIENT) + "\n" + bundle(hba1c())},
        {
            "1.json": json.dumps(hba1c()),
            "2.json": json.dumps(PATIENT),
            "manifest.json": '{"output": []}',
            "e.ndjson": "",
        },
    ],
)
def test_any_packaging(read, files):
    reading = read(files)
    assert reading.quality.overview.format == "FHIR R4"
    assert cells(reading.records.patients, "patient_id sex birth_date") == [("a", "female", "1950-02-03")]
    assert cells(reading.records.measurements, "date variable value") == [("2015-03-04", "hba1c", 7.0)]


@pytest.mark.parametrize(
    "subject",
    [
        {"reference": "urn:uuid:0001"},
        {"reference": "https://example.org/fhir/Patient/a"},
        {"reference": "Patient/a/_history/2"},
        {"reference": "Patient?identifier=https://example.org/Mrn/x|77"},
        {"identifier": {"system": "https://example.org/Mrn/x", "value": "77"}},
        {"reference": "Patient/old"},
    ],
)
def test_references_to_a_patient_in_another_file(read, subject):
    patient = PATIENT | {"identifier": [{"system": "https://example.org/Mrn/x", "value": "77"}]}
    old = PATIENT | {"id": "old", "link": [{"type": "replaced-by", "other": {"reference": "Patient/a"}}]}
    people = bundle({"fullUrl": "urn:uuid:0001", "resource": patient}, old)
    records = read({"1.json": bundle(hba1c() | {"subject": subject}), "2.json": people}).records
    assert cells(records.measurements, "patient_id") == cells(records.patients, "patient_id") == ["a"]


def test_a_url_belongs_to_its_own_bundle(read):
    def record(name, value):
        patient = {"fullUrl": "urn:uuid:1", "resource": PATIENT | {"id": name}}
        return bundle(hba1c(value, subject="urn:uuid:1"), patient)

    nameless = {"fullUrl": "urn:uuid:c", "resource": {"resourceType": "Patient"}}
    files = {
        "1.json": record("a", 7),
        "2.json": record("b", 8),
        "3.json": bundle(nameless, hba1c(9, subject="urn:uuid:c")),
    }
    assert cells(read(files).records.measurements, "patient_id value") == [("a", 7), ("b", 8), ("c", 9)]


def test_results(fhir):
    pressures = [
        {"code": concept(LOINC, code), "valueQuantity": {"value": value, "unit": "mmHg"}}
        for code, value in (("8480-6", 140), ("8462-4", 85))
    ]
    local = [{"system": "urn:lab", "code": f"L{n}"} for n in range(3)]
    reading = fhir(
        hba1c(
            day="2015-01-01T23:30:00-05:00", code={"coding": [*local, {"system": LOINC, "code": "4548-4"}]}
        ),
        hba1c(day="2015-02", valueQuantity={"value": 53, "unit": "millimoles per mole", "code": "mmol/mol"}),
        hba1c(
            day=None,
            effectivePeriod={"start": "2015-03-01"},
            valueQuantity={"value": 14, "comparator": ">", "unit": "%"},
        ),
        hba1c(day=None, issued="2015-04-01T08:00:00Z", valueQuantity={}, valueString="7.5 %"),
        event(
            "Observation", code=concept(LOINC, "85354-9"), effectiveDateTime="2015-05-01", component=pressures
        ),
        hba1c(
            day="2016",
            code=concept(LOINC, "72166-2"),
            valueQuantity={},
            valueCodeableConcept=concept(SNOMED, "8517006"),
        ),
        hba1c(code=concept(LOINC, "2161-8", "Creatinine"), valueQuantity={"value": 9, "code": "mg/dL"}),
        hba1c(valueQuantity={}, dataAbsentReason={"text": "lost"}),
    )
    assert sorted(cells(reading.records.measurements, "date variable value censored")) == [
        ("2015-01-01", "hba1c", 7.0, 0),
        ("2015-02-15", "hba1c", 7.0, 0),
        ("2015-03-01", "hba1c", 14.0, 1),
        ("2015-04-01", "hba1c", 7.5, 0),
        ("2015-05-01", "dbp", 85.0, 0),
        ("2015-05-01", "sbp", 140.0, 0),
        ("2016-07-01", "smoking", 1.0, 0),
    ]
    assert sum(set_aside(reading).values()) == 2


@pytest.mark.parametrize(
    ("resource", "reason"),
    [
        (hba1c(status="entered-in-error"), "status is entered-in-error"),
        (hba1c(status="cancelled"), "status is cancelled"),
        (hba1c(focus=[{"reference": "RelatedPerson/r"}]), "focus"),
        (hba1c(modifierExtension=[{"url": "urn:x"}]), "modifier"),
        (hba1c(subject="Group/a"), "patient"),
        (hba1c(code="4548-4"), "not valid FHIR R4"),
        (condition(onsetDateTime="2010", verificationStatus=concept("urn:x", "refuted")), "refuted"),
        (drug(status="draft"), "status is draft"),
        (drug(intent="proposal"), "proposes"),
        (drug(doNotPerform=True), "forbids"),
        (drug("MedicationStatement", status="not-taken", dateAsserted="2015"), "not-taken"),
        (drug("MedicationDispense", status="declined", whenPrepared="2015"), "declined"),
        (drug("MedicationAdministration", status="not-done", effectiveDateTime="2015"), "not-done"),
    ],
)
def test_what_did_not_happen_is_counted_and_not_read(fhir, resource, reason):
    reading = fhir(resource)
    records, ((found, rows),) = reading.records, set_aside(reading).items()
    assert len(records.measurements) + len(records.diagnoses) + len(records.medications) == 0
    assert reason in found
    assert rows == 1


def test_only_the_latest_version_is_read(fhir):
    reading = fhir(
        hba1c(8, id="1", meta={"lastUpdated": "2015-06-01T09:00:00Z"}),
        hba1c(18, id="1", meta={"lastUpdated": "2015-06-01T10:00:00+02:00"}),
        hba1c(9, id="2", meta={"lastUpdated": "2015-06-01T10:00:00Z"}),
        hba1c(9, id="2", meta={"lastUpdated": "2015-07-01T10:00:00Z"}, status="entered-in-error"),
    )
    assert cells(reading.records.measurements, "value") == [8]


@pytest.mark.parametrize(
    ("fields", "day"),
    [
        ({"onsetDateTime": "2001-01-05", "recordedDate": "2010-01-01"}, "2001-01-05"),
        ({"onsetPeriod": {"start": "2002-01-05"}, "recordedDate": "2010-01-01"}, "2002-01-05"),
        ({"onsetAge": {"value": 52, "code": "a"}, "recordedDate": "2010-01-01"}, "2002-02-03"),
        ({"onsetString": "long ago", "recordedDate": "2010-01-01"}, "2010-01-01"),
        ({"encounter": {"reference": "Encounter/e"}}, "2011-01-01"),
    ],
)
def test_the_date_of_a_condition(read, fields, day):
    visit = {"resourceType": "Encounter", "id": "e", "period": {"start": "2011-01-01T10:00:00Z"}}
    records = read({"1.ndjson": lines(condition(**fields)), "2.ndjson": lines(visit, PATIENT)}).records
    assert cells(records.diagnoses, "date condition") == [(day, "type2_diabetes")]


@pytest.mark.parametrize(
    ("system", "code", "name"),
    [
        ("http://hl7.org/fhir/sid/icd-10-cm", "I10", "hypertension"),
        ("urn:oid:2.16.840.1.113883.6.90", "I10", "hypertension"),
        ("http://hl7.org/fhir/sid/icd-9-cm", "401.9", "hypertension"),
        ("http://hl7.org/fhir/sid/icpc-2", "K86", "hypertension"),
        ("http://hl7.org/fhir/sid/icd-10", "K86", None),
        ("http://read.info/readv2", "E112.", None),
        ("urn:local", "401", None),
    ],
)
def test_the_system_decides_what_a_code_means(fhir, system, code, name):
    records = fhir(condition(code=concept(system, code), onsetDateTime="2010")).records
    assert cells(records.diagnoses, "condition") == [name]


def test_drugs_by_reference(read):
    def medication(name, **fields):
        return {"resourceType": "Medication", "id": name, **fields}

    def ordered(reference, day, display=None, **fields):
        return drug(
            medicationReference={"reference": reference, "display": display},
            authoredOn=f"2015-01-0{day}",
            **fields,
        )

    parts = [{"itemCodeableConcept": {"text": name}} for name in ("Metformin", "Sitagliptin")]
    contained = [{"resourceType": "Organization", "code": 1}, medication("m", code=concept(ATC, "A10BK01"))]
    files = {
        "1.json": bundle(
            PATIENT,
            ordered("Medication/later", 1),
            ordered("urn:uuid:9", 2),
            ordered("#m", 3, contained=contained),
            ordered("Medication/lost", 4, "insulin glargine"),
            {
                "fullUrl": "urn:uuid:9",
                "resource": medication(None, code=concept("urn:x", "7", "Duo"), ingredient=parts),
            },
        ),
        "2.ndjson": lines(medication("later", code=concept(ATC, "A10BB09"))),
    }
    found = sorted(cells(read(files).records.medications, "date drug_class"))
    assert [name for _, name in found] == ["sulfonylurea", "dpp4", "metformin", "sglt2", "insulin"]


@pytest.mark.parametrize(
    ("resource", "end"),
    [
        (
            drug(
                status="active",
                dosageInstruction=[{"timing": {"repeat": {"boundsPeriod": {"end": "2015-02-01"}}}}],
            ),
            "2015-02-01",
        ),
        (drug(dispenseRequest={"validityPeriod": {"end": "2015-12-31"}}), "2015-12-31"),
        (
            drug(
                dispenseRequest={
                    "expectedSupplyDuration": {"value": 2, "code": "wk"},
                    "numberOfRepeatsAllowed": 1,
                }
            ),
            "2015-01-28",
        ),
        (drug("MedicationDispense", whenHandedOver="2015-01-01", daysSupply={"value": 28}), "2015-01-28"),
        (
            drug("MedicationStatement", effectivePeriod={"start": "2015-01-01", "end": "2016-01-01"}),
            "2016-01-01",
        ),
        (drug(status="stopped"), None),
    ],
)
def test_the_end_of_a_prescription(fhir, resource, end):
    assert cells(fhir(resource).records.medications, "date end_date") == [("2015-01-01", end)]


def test_an_active_order_covers_to_the_end_of_follow_up(fhir):
    active, stopped = (
        fhir(drug(status=status), hba1c(day="2020-01-01")).records for status in ("active", "stopped")
    )
    assert cells(active.exposure, "start end") == [("2015-01-01", "2020-01-01")]
    assert cells(stopped.exposure, "end")[0] < "2016"


def test_repeat_orders_that_are_all_left_active_stop_with_the_last_refill(fhir):
    days = ("2015-01-01", "2015-03-02", "2015-05-01")
    reading = fhir(*(drug(status="active", authoredOn=day) for day in days), hba1c(day="2020-01-01"))
    assert cells(reading.records.exposure, "start end") == [("2015-01-01", "2015-09-28")]  # 60 + 90 days
    assert any("stays active" in warning for warning in reading.quality.overview.warnings)


STAY = {"encounter": {"reference": "Encounter/e"}}


@pytest.mark.parametrize(
    ("resource", "inpatient"),
    [
        (drug(category=[concept("urn:x", "inpatient")]), True),
        (drug("MedicationAdministration", effectiveDateTime="2015-01-02"), True),
        (drug(**STAY), True),
        (drug(**STAY, category=[concept("urn:x", "discharge")]), False),
        (drug(**STAY, status="active"), False),
        (drug(**STAY, dispenseRequest={"validityPeriod": {"end": "2015-06-01"}}), False),
        (drug(), False),
    ],
)
def test_drugs_in_hospital(fhir, resource, inpatient):
    stay = {"resourceType": "Encounter", "id": "e", "class": {"code": "IMP"}, "period": {"end": "2015-01-05"}}
    assert cells(fhir(resource, stay).records.medications, "inpatient") == [inpatient]


def test_deaths(fhir):
    dated = PATIENT | {"id": "b", "deceasedDateTime": "2016-05-06T01:00:00+09:00"}
    undated = PATIENT | {"id": "c", "deceasedBoolean": True}
    reading = fhir(dated, undated, hba1c(day="2020-01-01"), hba1c(subject="Patient/c"))
    ends = [("2020-01-01", "extract"), ("2016-05-06", "death"), ("2015-03-04", "exit")]
    assert cells(reading.records.timeline, "end end_reason") == ends
    assert any("deceased" in warning for warning in reading.quality.overview.warnings)


def test_nothing_that_names_a_person_is_kept(read):
    person = {
        "name": [{"family": "Secret"}],
        "address": [{"city": "Secret"}],
        "identifier": [{"value": "Secret"}],
    }
    resources = (
        PATIENT | person,
        hba1c(99),
        hba1c(subject="Patient?identifier=Secret2"),
        {"resourceType": "Claim"},
    )
    reading = read({"Ann_Secret.json": bundle(*resources)})
    parts = [*vars(reading.records).values(), *vars(reading.quality).values()]
    assert "Secret" not in "".join(part.to_csv() if hasattr(part, "to_csv") else str(part) for part in parts)
    assert any("Claim (1)" in warning for warning in reading.quality.overview.warnings)


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"a.json": bundle(*BOTH, indent=1)[:-30]}, "a.json is cut short"),
        ({"a.ndjson": lines(*BOTH) + "\n{oops"}, "a.ndjson, line 4 is cut short"),
        ({"a.json": '{"resourceType": "Bundle", "entry": 3}'}, "not a FHIR resource"),
        ({"a.json": '{"resourceType": "Patient", "x": ' + "[" * 10**5 + "]" * 10**5 + "}"}, "levels deep"),
        ({"a.json": bundle(hba1c(code={"text": "é"}), ensure_ascii=False).encode("cp1252")}, "UTF-8"),
        ({"a.json": bundle()}, "hold no patients"),
        (
            {"a.json": bundle(*BOTH), "person.csv": "person_id,gender_concept_id,year_of_birth\n1,0,1950"},
            "a mix of",
        ),
    ],
)
def test_bad_input_is_refused(read, files, message):
    with pytest.raises(InputError, match=message):
        read(files)


@pytest.mark.parametrize("indent", [None, 1])
def test_a_bundle_has_a_largest_size(read, monkeypatch, indent):
    monkeypatch.setattr(documents, "MAX_LINE_BYTES", 100)
    assert len(read({"a.json": bundle(*BOTH, indent=indent)}).records.measurements) == 1
    monkeypatch.setattr(documents, "MAX_DOCUMENT_BYTES", 200)
    with pytest.raises(InputError, match="which is the limit"):
        read({"a.json": bundle(*BOTH, indent=indent)})


WRONG = [None, "", " ", "x", "#", "0001-01-01T00:00:00", 0, -1, 1e308, 10**400, True, [], [None], {}, [{}]]


def spoilt(node):
    """Copies with one element wrong, in every place and every way."""
    for key in node if isinstance(node, dict) else range(len(node)) if isinstance(node, list) else ():
        for wrong in [] if key == "resourceType" else [*WRONG, *spoilt(node[key])]:
            copy = node.copy()
            copy[key] = wrong
            yield copy


def test_a_wrong_element_never_crashes_or_harms_its_neighbours(fhir):
    supply = {"expectedSupplyDuration": {"value": 2, "code": "mo"}, "numberOfRepeatsAllowed": 1}
    link = {"type": "replaced-by", "other": {"reference": "Patient/c"}}
    resources = [
        hba1c(id="1", meta={"lastUpdated": "2015-06-01T09:00:00Z"}, subject="Patient/b"),
        condition(onsetAge={"value": 52, "code": "a"}),
        drug(
            dispenseRequest=supply, medicationReference={"reference": "#m"}, contained=[{"id": "m"}], **STAY
        ),
        PATIENT | {"id": "b", "deceasedBoolean": True, "identifier": [{"value": "7"}]},
        PATIENT | {"id": "c", "link": [link]},
        {"resourceType": "Encounter", "id": "e", "class": {"code": "IMP"}, "period": {"end": "2015-01-05"}},
        {
            "resourceType": "Medication",
            "id": "m",
            "ingredient": [{"itemCodeableConcept": concept(ATC, "A10")}],
        },
    ]
    reading = fhir(*(each for resource in resources for each in spoilt(resource)), hba1c(9, "2016-01-01"))
    assert ("a", 9) in cells(reading.records.measurements, "patient_id value")


@pytest.mark.parametrize("write", [lines, bundle])
def test_a_record_with_no_type_is_counted(read, write):
    untyped = {name: each for name, each in hba1c().items() if name != "resourceType"}
    reading = read({"a.json": write(*BOTH, untyped), "manifest.json": '{"output": []}'})
    assert (
        "FHIR resources of these types are not read: no resourceType (1)."
        in reading.quality.overview.warnings
    )


def test_every_observation_may_be_invalid(fhir):
    tables = fhir(hba1c(valueQuantity=3)).quality.tables.set_index("table")
    assert tables.loc["measurements", ["read", "set_aside"]].tolist() == [1, 1]
