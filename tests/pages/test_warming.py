"""An idle worker loads the newest run, so that a first click reads nothing large."""

import shutil
from threading import Event, Thread

import pytest
from flask import Flask, g

from diatlas.dashboard import warming
from diatlas.dashboard.warming import Warmer
from diatlas.settings import Settings
from diatlas.store import run_cache, storage
from tests.pages.reader import Reader, states


@pytest.fixture
def read(demo_run, tmp_path, monkeypatch):
    """The names of the tables that are read, of a copy of the run in `tmp_path`."""
    shutil.copytree(demo_run.path, tmp_path / demo_run.name)
    names, load = set(), storage.load_table
    monkeypatch.setattr(storage, "load_table", lambda path: (names.add(path.stem), load(path))[1])
    return names


def test_after_warming_the_latest_filters_read_no_records(read, tmp_path):
    Warmer(Settings(home=tmp_path)).warm()
    assert "measurements" in read
    read.clear()
    assert not states(Reader(tmp_path).text("/clusters?latest.hba1c=above_5&changed=over_1&moved=no"))
    assert not read & {"measurements", "medications", "panel"}


def test_a_large_run_is_left_to_be_prepared(read, tmp_path, monkeypatch):
    monkeypatch.setattr(run_cache, "LARGE", 0)
    Warmer(Settings(home=tmp_path)).warm()
    assert "measurements" not in read


def test_a_run_that_is_still_being_fitted_is_left_until_it_ends(read, tmp_path, demo_run):
    warmer, last = Warmer(Settings(home=tmp_path)), tmp_path / demo_run.name / "insulin"
    last.rename(tmp_path / ".aside")
    warmer.warm()
    assert not read
    (tmp_path / ".aside").rename(last)
    warmer.warm()
    assert "measurements" in read


def test_a_request_waits_for_the_import_under_way_and_for_no_more(read, tmp_path, monkeypatch):
    server, warmer, order, arrived = Flask(__name__), Warmer(Settings(home=tmp_path)), [], Event()
    server.before_request(lambda: setattr(g, "user", "someone"))
    server.add_url_rule("/", "page", lambda: (order.append("page"), "")[1])
    warmer.watch(server)
    monkeypatch.setattr(warmer, "_work", arrived.set)  # a first request starts it

    def slow_import(name):
        if not order:
            Thread(target=server.test_client().get, args=["/"]).start()
            assert arrived.wait(30), "the request was not let in"
        order.append(name)

    monkeypatch.setattr(warming, "import_module", slow_import)
    warmer.warm()
    first, *rest = warming.SLOW_IMPORTS
    assert order == [first, "page", *rest]
