"""The Patient page as the server sends it."""

import io
import json
import re
import shutil
from datetime import date

import numpy as np
import pandas as pd
import pytest

import diatlas
from diatlas.models.cgm.analysis import CGM
from diatlas.models.trajectories.analysis import TRAJECTORIES
from diatlas.models.trajectories.features import PAPER_CONDITIONS, PAPER_DRUGS, PAPER_VARIABLES
from diatlas.records.reading import records_from_frames
from diatlas.records.vocabulary.standard import standard_vocabulary
from diatlas.store.home import Home
from diatlas.store.placing import assign_records
from diatlas.store.typed_patient import Typed, typed_records
from diatlas.views.comparison.cohorts import _Profiles
from diatlas.views.comparison.protected import cohort_profiles, cohort_shares
from diatlas.views.groups import letter
from diatlas.views.patient.record import find_ids
from diatlas.views.pseudonyms import pseudonym
from diatlas.views.trajectories.match import Matcher
from diatlas.views.trajectories.population import TrajectoryPopulation
from diatlas.views.wording import percent
from tests.pages.reader import Reader, charts
from tests.planted.registry import plant

VISITS = {"date.1": "2022-03-04", "value.1.hba1c": "9,8", "date.3": "2024-02-01", "value.3.hba1c": "7"}


@pytest.fixture(scope="module")
def home(demo_run, tmp_path_factory):
    folder = tmp_path_factory.mktemp("patients")
    shutil.copytree(demo_run.path, folder / "demo")
    return folder


@pytest.fixture(scope="module")
def reader(home):
    return Reader(home)


def address(home, patient, more=""):
    return f"/patient?who={pseudonym(home, patient)}{more}"


def typed(reader, fields, search=""):
    return reader.ask("patient", search, fields)


def verdict(text):
    return re.search(r"is in cluster [^\"]+", text)[0]


def test_a_patient_is_shown_as_fitted_and_recorded(reader, home, demo_run):
    fitted = demo_run.result(TRAJECTORIES).exports()["trajectory_patients"].set_index("patient_id")
    patient = next(each for each in demo_run.result(CGM).patients["patient_id"] if each in fitted.index)
    parts = (address(home, patient, f"&units=si&part={each}") for each in ("", "cgm", "heterogeneity"))
    links = re.findall(r'"(/numbers/patient/([\w-]+)[^"]+)"', "".join(map(reader.text, parts)))
    assert {"drivers", "ambulatory-profile", "gower-path"} <= {name for _, name in links}
    tables = {
        name: pd.read_csv(io.BytesIO(reader.client.get(link).data))
        for link, name in links
        if name in ("timeline", "chances", "similar")
    }
    chances = tables["chances"].set_index("cluster")["probability"]
    assert chances[letter(fitted["cluster"][patient])] == pytest.approx(
        fitted["confidence"][patient], abs=1e-3
    )
    rows = demo_run.table("measurements").query("patient_id == @patient and variable == 'hba1c'")
    drawn = tables["timeline"].query("series == 'patient'")
    assert drawn["value"].to_numpy() == pytest.approx(10.93 * rows["value"].to_numpy() - 23.5)
    assert patient not in set(tables["similar"]["patient_id"])
    (log,) = (home / ".audit").iterdir()
    entries = map(json.loads, log.read_text().splitlines())
    assert {entry["patient"] for entry in entries if entry["action"] == "opened"} == {patient}


def test_every_kind_of_patient_has_a_page_whose_links_hold_no_id(reader, home, demo_run):
    result = demo_run.result(TRAJECTORIES)
    excluded = result.cohort.dropna(subset="excluded").drop_duplicates("excluded")["patient_id"]
    for patient in [*excluded, *result.patients.sort_values("steps")["patient_id"].iloc[[0, -1]]]:
        text = reader.text(address(home, patient, "&k=3"))
        assert f"Patient {patient} is in " in text
        assert not re.search(r'"href":"[^"]*SYNTH', text)
    assert "not in this run" in reader.text(address(home, "nobody"))


def test_what_drives_a_match_is_what_sets_its_cluster_apart(matcher):
    population = matcher.population
    result, k = population.result, population.result.design.k
    names, partition = (
        [*matcher.restored.variables, *matcher.restored.conditions, *matcher.restored.drugs],
        population.partitions[k],
    )
    for cluster in range(k):
        rows = np.flatnonzero(partition.labels == cluster)[:20]
        pulls = np.mean([matcher.own(row, k).pulls for row in rows], axis=0)
        traits = result.traits.query("k == @k and cluster == @cluster")["feature"]
        assert names[pulls.argmax()] in set(traits[:4])


def matcher_of(run):
    population = TrajectoryPopulation(run.result(TRAJECTORIES), run.vocabulary(), run.table("patients"), 7)
    return Matcher(population, run.settings(TRAJECTORIES))


@pytest.fixture(scope="module")
def matcher(demo_run):
    return matcher_of(demo_run)


@pytest.fixture(scope="module")
def phenotypes(tmp_path_factory):
    """A home whose run has clusters named for diagnoses, and no main body. The small demo has neither."""
    folder = tmp_path_factory.mktemp("phenotypes")
    quick = {"trajectories.resamples": 5, "trajectories.training_steps": 50}
    diatlas.fit(plant("complications", 1500).tables, "own", only="trajectories", set=quick, home=folder)
    return folder


def test_each_example_shows_what_its_cluster_is_named_for(phenotypes):
    matcher = matcher_of(Home(phenotypes).open("own"))
    panel, checked = matcher.population.result.panel, set()
    for k, partition in matcher.population.partitions.items():
        for trait in partition.traits:
            cluster, name, aspect = trait["cluster"], trait["feature"], trait["aspect"]
            if trait["phrase"].lower() not in partition.names[cluster].lower():
                continue
            row, higher = matcher.examples(k)[cluster], trait["difference"] > 0
            assert partition.labels[row] == cluster
            own = panel[panel["patient_id"] == matcher.ids[row]]
            if aspect == "share":
                assert own[name].any() == higher, trait
            elif aspect == "level":
                assert (own[name][own[f"{name}_measured"]].mean() > panel[name].median()) == higher, trait
            elif aspect == "slope" and not trait["phrase"].startswith("stable"):
                own = own[own[f"{name}_measured"]]
                assert (np.polyfit(own["step"], own[name], 1)[0] > 0) == higher, trait
            checked.add(aspect)
    assert {"share", "level"} <= checked


def test_a_headline_names_no_runner_up_that_is_likelier(phenotypes):
    reader, matcher = Reader(phenotypes), matcher_of(Home(phenotypes).open("own"))
    k = max(matcher.population.partitions)
    doubtful = np.argsort(matcher.population.partitions[k].confidence)[:10]
    matches = {row: matcher.own(row, k) for row in doubtful}
    row = next(row for row, each in matches.items() if each.probabilities.argmax() != each.cluster)
    text = reader.text(address(phenotypes, matcher.ids[row], f"&k={k}"))
    assert verdict(text).endswith("a borderline case.")
    assert "runner-up" not in text.lower()
    assert f"Cluster {letter(matches[row].probabilities.argmax())} is likelier" in text


@pytest.mark.parametrize("year", [1999, 2013, 2020])
def test_the_same_visits_get_one_answer_typed_in_any_year_or_uploaded(reader, demo_run, year):
    """The third HbA1c is the first that would count as the onset of diabetes."""
    visits = [(0, "02-10", 6.6, 33), (1, "08-01", 6.9, 32), (3, "03-15", 9.4, 31)]
    fields, rows = {"sex": "female", "born": f"{year - 60}-05-05"}, []
    for at, (later, day, hba1c, bmi) in enumerate(visits, 1):
        fields |= {f"date.{at}": f"{year + later}-{day}"}
        fields |= {f"value.{at}.hba1c": str(hba1c), f"value.{at}.bmi": str(bmi)}
        rows.append(("a", f"{2016 + later}-{day}", hba1c, bmi))
    tables = {
        "patients": pd.DataFrame({"patient_id": ["a"], "sex": "female", "birth_date": "1956-05-05"}),
        "measurements": pd.DataFrame(rows, columns=["patient_id", "date", "HbA1c (%)", "BMI (kg/m2)"]),
    }
    uploaded = assign_records(demo_run, records_from_frames(tables).records).tables["trajectory_patients"]
    said = verdict(typed(reader, fields))
    assert said.startswith(f"is in cluster {letter(uploaded['cluster'][0])},")
    assert f"with {percent(100 * float(uploaded['confidence'][0]))} confidence" in said


def test_none_of_these_is_what_a_diabetes_code_and_a_lifestyle_row_say(reader, demo_run):
    row = {"patient_id": "a", "date": ["2022-03-04"]}
    visits = {"date": ["2022-03-04", "2024-02-01"], "variable": "hba1c", "value": [9.8, 7], "unit": "%"}
    tables = {
        "measurements": pd.DataFrame(row | visits),
        "diagnoses": pd.DataFrame(row | {"code": "E11"}),
        "medications": pd.DataFrame(row | {"code": "lifestyle"}),
    }
    uploaded = assign_records(demo_run, records_from_frames(tables).records).tables["trajectory_patients"]
    said = verdict(typed(reader, VISITS | {"none.condition": "on", "none.drug": "on"}))
    assert said != verdict(typed(reader, VISITS))
    assert said.startswith(f"is in cluster {letter(uploaded['cluster'][0])},")
    assert f"with {percent(100 * float(uploaded['confidence'][0]))} confidence" in said


def test_visits_outside_the_window_are_mentioned(reader):
    assert "left out" not in typed(reader, VISITS)
    early = {"date.2": "2012-03-04", "value.2.hba1c": "8", "date.4": "2011-03-04", "value.4.hba1c": "8"}
    text = typed(reader, VISITS | early)
    assert "from 1 January 2011 to 31 December 2015" in text
    assert "2 later visits are left out." in text


def test_the_search_puts_the_likeliest_first_and_reads_no_pattern():
    ids = pd.Series(["ab-120", "AB-12", "ab-12", "x.y", "12-zz", "zab-12"])
    assert find_ids(ids, "ab-12") == (["ab-12", "AB-12", "zab-12", "ab-120"], 4)
    assert find_ids(ids, ".") == (["x.y"], 1)
    assert find_ids(ids, "(") == ([], 0)


def test_a_typed_patient_gets_one_answer_in_either_system_of_units(reader):
    in_si = VISITS | {"value.1.hba1c": "83.61", "value.3.hba1c": "53.01"}
    text = typed(reader, VISITS)
    assert verdict(text) == verdict(typed(reader, in_si, "?units=si"))
    assert verdict(text) == verdict(typed(reader, in_si))
    assert "conditions and drugs." in text
    told = typed(
        reader, VISITS | {"none.condition": "on", "has.insulin": "on", "since.insulin": "2023-01-01"}
    )
    assert "conditions and drugs." not in told
    assert "Jan 2023 to Feb 2024" in told


def test_a_row_of_the_form_names_its_variable_and_unit_for_every_visit(reader):
    text = reader.text("/patient?visits=6&units=si")
    assert re.search(r'"scope":"row"},"children":\["BMI",{[^\]]*" \(kg/m²\)"', text)
    assert re.search(r'"Unit of HDL cholesterol"},"children":\[{[^\]]*\["mmol/L"\]', text)
    assert re.findall(r'"data-column":(\d+),"hidden":false', text)[:7] == [*"1234561"]


def test_whatever_the_form_offers_reaches_the_records(demo_run):
    terms, day = demo_run.vocabulary(), date(2020, 1, 1)
    units = {name: terms.variables[name].unit(si=True) for name in PAPER_VARIABLES}
    middle = {name: float(np.mean(terms.variables[name].plausible)) for name in units}
    visit = [
        (day, name, middle[name] * unit.factor + unit.offset, unit.symbol) for name, unit in units.items()
    ]
    records = typed_records(
        demo_run, Typed(visit, "", None, dict.fromkeys(PAPER_CONDITIONS), dict.fromkeys(PAPER_DRUGS))
    )
    assert records.measurements.set_index("variable")["value"][list(middle)].to_dict() == pytest.approx(
        middle
    )
    assert set(records.diagnoses["condition"]) == set(PAPER_CONDITIONS)
    assert set(records.exposure["drug_class"]) == set(PAPER_DRUGS)


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"value.1.hba1c": "640"}, "HbA1c at visit 1 must lie between"),
        ({"value.3.sbp": "95", "value.3.dbp": "105"}, "at visit 3: diastolic pressure must be below"),
        ({"value.1.hdl": "1.2"}, "Is it in other units?"),
        ({"born": "1900-06-01"}, "over 120 years old"),
        ({"date.1": "1901-01-01"}, "over 120 years old"),
        ({"born": "1960-01-01", "has.ckd": "on", "since.ckd": "1950-01-01"}, "before the date of birth"),
        ({"value.12.bmi": "30"}, "Visit 12 needs a date"),
        ({"value.1.hba1c": "high"}, "must be a number"),
        ({"value.1.acr": "1,200"}, "could be thousands"),
        ({"value.2.bmi": "30"}, "Visit 2 needs a date"),
        ({"date.1": "0022-03-04"}, "between 1900 and today"),
        ({"born": "2023-01-01"}, "before the first visit"),
        ({"born": "2015-01-01"}, "Aged 18 or over"),
        ({"has.ckd": "on", "none.condition": "on"}, "None of these"),
        ({"has.ckd": "on", "since.ckd": "2025-01-01"}, "after the last visit"),
        ({"value.1.bmi": "79", "value.3.bmi": "79"}, "Unlike anyone"),
    ],
)
def test_a_form_that_cannot_be_placed_says_why(reader, change, words):
    text = typed(reader, VISITS | change)
    assert words in text
    assert not charts(text)


def test_a_small_cluster_of_a_new_cohort_is_withheld_and_enters_no_total():
    keys = {"cluster": [0, 1, 2], "name": list("abc"), "run_patients": [500, 300, 200]}
    shares = pd.DataFrame(keys | {"new_patients": [60, 40, 3], "profile_correlation": 0.9})
    new = cohort_shares(shares, 7).table.query("cohort == 'new'")
    assert list(new["value"].fillna(-1)) == [60, 40, -1]
    assert np.isnan(new["profile_correlation"].iloc[2])
    flags = {"feature": "ckd", "label": "CKD", "kind": "binary", "run_mean": 0.5, "new_mean": [0.5, 0.05, 0]}
    profiles = shares.assign(**flags, run_standardised=1.0, new_standardised=1.0)
    assert list(cohort_profiles(profiles, 7).table["new_standardised"].notna()) == [True, False, False]


def test_a_cohorts_mean_is_withheld_where_it_would_single_out_a_few():
    keys = pd.DataFrame({"cluster": [0, 1], "name": list("ab")})
    labels, varied = pd.Series(np.arange(40) // 20), pd.Series(np.arange(40.0))
    tied = varied.mask(varied < 19, 30.0)  # in the first cluster, only the last differs
    run = _Profiles(keys, {"bmi": standard_vocabulary().variables["bmi"]}, varied.to_frame("bmi"), labels)
    profiles = run.beside(tied.to_frame("bmi"), labels)
    assert list(cohort_profiles(profiles, 7).table["new_standardised"].notna()) == [False, True]
