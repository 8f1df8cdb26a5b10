"""The list of patients and its download, against the run's own tables."""

import io
import re
import shutil
from dataclasses import replace

import pandas as pd
import pytest

from diatlas.api.tables import standing_exports
from diatlas.dashboard.pages import PAGES
from diatlas.dashboard.pages.patient_list import ROWS
from diatlas.models.trajectories.analysis import TRAJECTORIES
from diatlas.store.home import Home
from diatlas.views.groups import letter
from diatlas.views.pseudonyms import pseudonym
from diatlas.views.trajectories.browsing import FINDINGS
from diatlas.views.trajectories.population import population_of
from diatlas.views.view import View
from tests.pages.reader import Reader, charts, states
from tests.pages.test_guard import VIEWER, entries, visitor


@pytest.fixture(scope="module")
def home(demo_run, tmp_path_factory):
    home = tmp_path_factory.mktemp("listed")
    shutil.copytree(demo_run.path, home / "demo")
    return home


@pytest.fixture(scope="module")
def reader(home):
    return Reader(home)


def listed(text):
    return re.findall(r'"children":\["(SYNTH-\d+)"', text)


def download(reader, address):
    return pd.read_csv(io.BytesIO(reader.client.get(address.replace("/list", "/list.csv")).data))


def test_the_list_has_everyone_in_order_of_their_latest_result(reader, demo_run):
    records = demo_run.records()
    tests = records.measurements.query("variable == 'hba1c'").astype({"patient_id": str})
    tests = tests.merge(records.timeline).query("date <= end")
    latest = tests.groupby(["patient_id", "date"])["value"].median().groupby("patient_id").last()
    expected = latest.reindex(records.patients["patient_id"]).sort_values(ascending=False, kind="stable")
    table = download(reader, "/list?units=si")
    assert table["patient_id"].tolist() == expected.index.tolist()
    assert table["hba1c (mmol/mol)"].tolist() == pytest.approx(
        (10.93 * expected - 23.5).tolist(), nan_ok=True
    )
    assert table["cluster"].isna().sum() == demo_run.result(TRAJECTORIES).cohort["excluded"].count() > 0
    assert listed(reader.text("/list?page=2")) == expected.index[ROWS : 2 * ROWS].tolist()
    assert listed(reader.text("/list?sort=id&page=999"))[-1] == expected.index.max()


@pytest.mark.parametrize("page", [page.path for page in PAGES if page.analysis])
def test_each_bar_lists_the_very_patients_whom_it_counts(reader, page):
    bar = reader.text(f"/{page}?age=55..&status=current&latest.hba1c=above_6.5&k=3&subtypes=2", "filters")
    for address in re.findall(r'"href":"(/list\?[^"]+)"', bar):
        count = re.search(r'"strong","props":{},"children":\["([^"]+)"', bar)[1]
        rows = len(download(reader, address))
        assert count == str(rows) or (count.endswith("or fewer") and rows <= int(count.split()[0]))
    assert ("/list?" in bar) == ("Filters" in bar)


@pytest.mark.parametrize("among", ["", "trajectories"])
def test_an_outline_on_the_map_lists_those_inside_it(reader, demo_run, among):
    patients, stamp = demo_run.result(TRAJECTORIES).patients, population_of(View.of(demo_run, 7)).space.stamp
    edge = round(float(patients["x"].quantile(0.3)), 3)
    outline = f"neighbours-{stamp}_-999_-999_{edge}_-999_{edge}_999_-999_999"
    table = download(reader, f"/list?among={among}&group={outline}")
    assert set(table["patient_id"]) == set(patients["patient_id"][patients["x"] < edge])


def test_each_showing_is_audited_and_no_id_is_in_a_link_or_the_cache(home):
    viewer, known = visitor(home, VIEWER), len(entries(home))
    cached = set(home.glob(".pages/**/*"))
    text = viewer.text(address := "/list?status=current&sort=slope.egfr")
    viewer.text(address)
    assert [each["patients"] for each in entries(home)[known:]] == [listed(text)] * 2
    assert not re.search('"(href|data-set|asked|understood)":"[^"]*SYNTH', text)
    assert set(home.glob(".pages/**/*")) == cached
    assert "list.csv" not in text
    assert viewer.client.get("/list.csv").status_code == 403


def test_the_download_is_audited_with_its_patients(reader, home):
    ids = download(reader, "/list?latest.hba1c=above_9")["patient_id"].tolist()
    assert (entries(home)[-1]["action"], entries(home)[-1]["patients"]) == ("exported", ids)


def test_the_dead_are_pointed_out_until_they_are_filtered(reader):
    assert "have died or left" in reader.text("/list")
    assert "have died or left" not in reader.text("/list?status=current")
    assert "chosen by what happened later" in reader.text("/trajectories?status=current")


@pytest.mark.parametrize(
    "search", ["page=-1", "page=²", "sort=x.y", "add=smoking&sort=-latest.smoking", "among=no"]
)
def test_odd_controls_still_give_a_list(reader, search):
    assert len(listed(reader.text(f"/list?{search}"))) == ROWS


def test_a_download_is_refused_where_a_filter_would_be_dropped(reader):
    answer = reader.client.get("/list.csv?latest.hba1c=over_8")
    assert answer.status_code == 400
    assert "SYNTH" not in answer.text


def test_the_share_that_moved_is_of_those_placed_and_an_emptied_cluster_is_named(reader, demo_run):
    table = standing_exports(demo_run)["trajectory_standing"].query("latest_cluster >= 0")
    moved, view = table["standing"] == "moved", View.of(demo_run, 7)
    share = re.search(r"about (\d+)%", FINDINGS["moves"](view, None))[1]
    assert int(share) == pytest.approx(100 * moved.mean(), abs=2.5)
    by_cluster = moved.groupby(table["cluster"]).agg(["sum", "mean"])
    named = re.search("Most of those in (.*?) have moved", reader.text("/trajectories?show=now"))[1]
    emptied = by_cluster.index[(by_cluster["sum"] > 7) & (by_cluster["mean"] >= 2 / 3)]
    assert re.findall(r"(\w) · ", named) == list(map(letter, emptied))


def test_an_empty_list_says_so(reader):
    assert "No patient matches" in reader.text("/list?latest.hba1c=above_99")
    assert download(reader, "/list?latest.hba1c=above_99").empty


def test_the_export_the_filter_the_list_and_the_patient_page_agree_on_who_moved(reader, home):
    exported = standing_exports(Home(home).open("demo"))["trajectory_standing"]
    for value, kind, words in (("yes", "moved", "they have moved to"), ("no", "stayed", "they are still in")):
        expected = exported["patient_id"][exported["standing"] == kind]
        table = download(reader, f"/list?moved={value}")
        assert sorted(table["patient_id"]) == sorted(expected)
        assert set(table["standing"]) == {kind}
        assert words in reader.text(f"/patient?who={pseudonym(home, expected.iloc[0])}")
    flows = pd.read_csv(io.BytesIO(reader.client.get("/numbers/trajectories/moves.csv").data))
    died = flows["target_patients"][flows["target"] == "Died"].iloc[0]
    assert abs(died - (exported["standing"] == "died").sum()) <= 2


def test_records_that_end_with_the_window_have_nothing_later(demo_run, tmp_path):
    records = demo_run.records()
    timeline = records.timeline.assign(end=records.timeline["end"].clip(upper=pd.Timestamp("2018-02-01")))
    manifest = demo_run.manifest.model_copy(update={"id": "short", "analyses": ("trajectories",)})
    run = Home(tmp_path).create("short", manifest, replace(records, timeline=timeline))
    run.add("trajectories", demo_run.status(TRAJECTORIES), demo_run.result(TRAJECTORIES))
    reader = Reader(tmp_path)
    text = reader.text("/trajectories?show=now")
    assert "nothing later than the window" in text
    assert not charts(text) + states(text)
    assert "Moved" not in reader.text("/list")


def test_each_cell_of_the_overlap_lists_its_own_patients(reader):
    cells = re.findall(
        r'"href":"(/list\?[^"]+)".*?"small","props":{},"children":\["([^"]+)"',
        reader.text("/overlap", "content"),
    )
    assert len(cells) > 3
    for address, shown in cells[:: len(cells) // 3]:
        rows, count = len(download(reader, address)), int(shown.lstrip("≈≤").replace(",", ""))
        assert 0 < rows <= count if "≤" in shown else abs(rows - count) <= 2 * ("≈" in shown)
