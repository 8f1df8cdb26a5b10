"""On every tab, a filter is applied, or else it stays in the address and the page says so."""

import re
from unittest.mock import Mock
from urllib.parse import parse_qs, urlsplit

import orjson
import pytest

from diatlas.dashboard.pages import PAGES
from diatlas.models.trajectories.analysis import TRAJECTORIES
from diatlas.models.treatment.analysis import TREATMENT
from diatlas.views.html import markup
from diatlas.views.registry import CARRIED, RESETS
from diatlas.views.trajectories.population import population_of
from diatlas.views.verdicts import judgements
from diatlas.views.view import View
from tests.pages.reader import Reader

TABS = [f"/{page.path}?show={tab.key}" for page in PAGES if page.analysis for tab in page.tabs]
FILTERS = "age=30..90&has.ckd=no&cluster=A&cluster.heterogeneity=B&clusters=2&colour=bmi&status=current"


@pytest.fixture(scope="module")
def reader(demo_home):
    return Reader(demo_home.path)


def understood(reader, address):
    return parse_qs(urlsplit(orjson.loads(reader.text(address, "understood"))["data"]["understood"]).query)


@pytest.mark.parametrize("tab", TABS)
def test_no_tab_drops_a_filter_or_ignores_it_in_silence(reader, tab):
    address = f"{tab}&{FILTERS}"
    assert parse_qs(FILTERS).items() <= understood(reader, address).items()
    bar, content = (reader.text(address, part) for part in ("filters", "content"))
    assert "does not apply to this run" not in content
    if "Filters" in bar:
        assert bar.count("menu active") == 4  # the two groupings share a menu
        assert "Not applied here" not in bar + content
    else:
        assert "No filter applies here" in content or "This analysis was skipped" in content


def test_a_selection_keeps_its_patients_where_its_filters_are_unknown(reader, demo_run):
    result, stamp = demo_run.result(TRAJECTORIES), population_of(View.of(demo_run, 7)).space.stamp
    middle = round(float(result.patients["x"].quantile(0.8)), 3)
    group = f"neighbours-{stamp}_-999_-999_{middle}_-999_{middle}_999_-999_999"
    patients = result.patients.merge(result.labels.query(f"k == {result.design.k}"))
    inside = patients.query(f"x < {middle} and age >= 60 and cluster == 0")["patient_id"]
    decided = demo_run.result(TREATMENT).decisions.dropna(subset="controlled")["patient_id"]
    bar = reader.text(f"/treatment?group={group}&age=60..&cluster=A", "filters")
    assert re.search(r'"strong","props":{},"children":\["(\d+)"', bar)[1] == str(inside.isin(decided).sum())
    assert "Not applied here" not in bar


def test_the_treatment_page_applies_the_cluster_filter(reader, demo_run):
    labels = demo_run.result(TRAJECTORIES).labels.query("k == 3 and cluster == 1")
    decided = demo_run.result(TREATMENT).decisions.dropna(subset="controlled")["patient_id"]
    bar = reader.text(address := "/treatment?k=3&cluster=B", "filters")
    shown = re.search(r'"strong","props":{},"children":\["(\d+)"', bar)[1]
    assert shown == str(labels["patient_id"].isin(decided).sum())
    assert "Not applied here" not in bar
    assert "partly reflects how it was chosen" in reader.text(address)


def test_a_filter_that_no_analysis_knows_is_dropped_with_a_notice(reader):
    assert understood(reader, address := "/treatment?has.nothing=yes&cluster=Z").keys() == {"run"}
    assert "does not apply to this run" in reader.text(address)


def test_a_carried_or_resetting_key_has_one_meaning():
    for key in {*CARRIED, *RESETS} - {"k"}:
        assert sum(key in page.controls for page in PAGES) == 1


def test_the_filters_are_named_where_they_leave_nothing_to_compare(reader):
    assert "The filters leave only one cluster" in reader.text("/evidence?show=outcomes&cluster=A")


def test_a_menu_that_is_kept_is_the_one_that_would_be_drawn(reader, monkeypatch):
    choices = [
        "",
        "k=3",
        "k=3&cluster=B&now=A",
        "k=4&now=A",
        "units=si&latest.hba1c=above_8",
        "latest.hba1c=above_8",
    ]
    addresses = [f"/{page}?{each}" for page in ("clusters", "heterogeneity") for each in (*choices, FILTERS)]
    bars = [reader.text(address, "filters") for address in addresses]
    monkeypatch.setattr(markup, "_place", lambda *_: [])
    assert [reader.text(address, "filters") for address in addresses] == bars


def test_a_click_does_not_work_out_the_other_analyses_groups_again(demo_run, monkeypatch):
    reader, again = Reader(demo_run.path.parent), Mock(side_effect=judgements)
    reader.text("/clusters?sex=male")
    for name in ("cgm", "diagnosis", "heterogeneity"):
        monkeypatch.setattr(f"diatlas.views.{name}.population.judgements", again)
    bar = reader.text("/clusters?sex=female&units=si", "filters")
    assert all(f"cluster.{name}" in bar for name in ("cgm", "diagnosis", "heterogeneity"))
    again.assert_not_called()
