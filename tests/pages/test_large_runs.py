"""A large run's pages come from its cache, and say what they would without one."""

import re
import shutil
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
import pytest

import diatlas
from diatlas.models.analysis import Array
from diatlas.store import mapped, run_cache, storage
from diatlas.store.home import Home, UnreadableRunError
from diatlas.store.run_cache import RunCache
from diatlas.views import preparing
from diatlas.views.pseudonyms import pseudonym
from diatlas.views.trajectories.population import population_of
from diatlas.views.view import View
from tests.pages.reader import Reader, states

ADDRESSES = [
    "/summary?sex=female",
    "/clusters?show=baseline&column.area=x",
    "/trajectories?time=duration&statistic=median",
    "/trajectories?show=pathways",
    "/trajectories?show=now",
    "/trajectories?show=now&k=4",
    "/latent?projection=components&colour=hba1c",
    "/outcomes?show=curves&latest.hba1c=above_7",
    "/outcomes?show=curves",
    "/list?sort=slope.egfr&taking.metformin=yes&age=50..",
    "/patient?units=si",
]


def copied(run, folder):
    """The run in a home that no worker has seen, with the same secrets each time."""
    shutil.copytree(run.path, folder / run.name)
    (Home(folder).folder("secrets") / "pseudonyms").write_text("a" * 48)
    return Home(folder).open(run.name)


@pytest.fixture
def large(demo_run, tmp_path, monkeypatch):
    monkeypatch.setattr(run_cache, "LARGE", 0)
    return copied(demo_run, tmp_path / "large")


def pages(run, patient):
    reader = Reader(run.path.parent)
    who = f"/patient?who={pseudonym(run.path.parent, patient)}"
    texts = [reader.text(address) for address in (*ADDRESSES, who)]
    assert not any(map(states, texts))
    return [*texts, reader.client.get("/map/dots?colour=hba1c").text]


def test_prepared_pages_are_the_same_and_read_no_large_table(demo_run, tmp_path, monkeypatch):
    patient = population_of(View.of(demo_run, 7)).ids.iloc[3]
    expected = pages(copied(demo_run, tmp_path / "plain"), patient)

    monkeypatch.setattr(run_cache, "LARGE", 0)
    first = copied(demo_run, tmp_path / "first")
    assert diatlas.prepare(first.name, home=first.path.parent)
    read, load = set(), storage.load_table

    def watched(path):
        read.add(re.sub(r".*/demo/|\.parquet", "", str(path)))
        return load(path)

    monkeypatch.setattr(storage, "load_table", watched)
    assert pages(copied(first, tmp_path / "second"), patient) == expected
    tables = ("panel", "labels", "latent", "evidence/outcomes")
    assert "trajectories/result/clusters" in read
    assert not read & {"records/measurements", *(f"trajectories/result/{each}" for each in tables)}


def test_a_small_run_gets_no_run_cache(demo_run, tmp_path):
    run = copied(demo_run, tmp_path)
    assert not diatlas.prepare(run.name, home=tmp_path)
    assert not (run.path / run_cache.FOLDER).exists()


def test_a_table_that_is_read_on_demand_is_checked_too(large):
    file = large.path / "trajectories/result/design.json"
    file.write_text(file.read_text().replace('"step_months":6', '"step_months":3'))
    with pytest.raises(UnreadableRunError):
        population_of(View.of(large, 7))


@dataclass(frozen=True)
class Sample:
    __module__ = "diatlas.store"  # no other class can be stored

    values: Array
    again: Array
    table: pd.DataFrame

    @cached_property
    def total(self) -> float:
        return float(self.values.sum())


@pytest.fixture
def make():
    """A function that counts its calls."""

    def numbers() -> Array:
        numbers.calls += 1
        return np.arange(1000.0)

    numbers.calls = 0
    return numbers


def test_a_value_comes_back_as_it_was_with_its_arrays_mapped(tmp_path):
    values = np.asfortranarray(np.arange(6.0).reshape(3, 2))
    columns = {
        "text": pd.array(["é", None, ""], "str"),
        "level": pd.Categorical(["b", None, "b"], ["z", "b", "unused"]),
        "count": pd.array([1, None, 3], "Int64"),
        "day": np.array(["2020-01-01", "NaT", "1900-01-01"], "datetime64[s]"),
        "flag": [True, False, True],
    }
    table = pd.DataFrame(columns, [5, 2, 2])
    with (tmp_path / "file").open("wb") as file:
        mapped.write({(1, "a"): [Sample(values, values, table), table[:0]]}, dict[object, list[Sample]], file)
    back, empty = mapped.read(dict[object, list[Sample]], tmp_path / "file")[1, "a"]
    pd.testing.assert_frame_equal(back.table, table)
    assert empty.empty
    assert list(empty) == list(table)
    assert (back.values == values).all()
    assert back.values is back.again
    assert vars(back)["total"] == 15
    assert np.isfortran(back.values)
    assert not back.values.flags.writeable
    with pytest.raises(KeyError):  # a file cannot name a class that was not asked for
        mapped.read(dict[object, Array], tmp_path / "file")


def test_a_value_is_made_once_for_each_key_and_only_its_owner_can_read_it(large, make):
    for key in (1, 2, 1):
        RunCache.of(large).under(key).keep(make)
    assert make.calls == 2
    assert not any(path.stat().st_mode & 0o77 for path in large.path.glob(f"{run_cache.FOLDER}/**/*"))


@pytest.mark.parametrize("damage", [lambda data: data[:-9], lambda data: b"\1" + data[1:], lambda _: b""])
def test_a_file_that_was_changed_is_made_again(large, make, damage):
    RunCache.of(large).keep(make)
    (file,) = (path for path in RunCache.of(large).folder.iterdir() if not path.suffix)
    file.write_bytes(damage(file.read_bytes()))
    assert (RunCache.of(large).keep(make) == np.arange(1000)).all()
    assert make.calls == 2


def test_other_code_has_its_own_run_cache_and_only_preparing_removes_the_earlier(large, make, monkeypatch):
    RunCache.of(large).keep(make)
    monkeypatch.setattr(run_cache, "code_digest", lambda: b"upgraded")
    RunCache.of(large).keep(make)
    assert make.calls == 2
    assert len(list((large.path / run_cache.FOLDER).iterdir())) == 2
    monkeypatch.setattr(preparing, "prepare_pages", lambda *_: None)
    diatlas.prepare(large.name, home=large.path.parent)
    assert list((large.path / run_cache.FOLDER).iterdir()) == [RunCache.of(large).folder]


def test_a_full_disk_leaves_the_value_in_memory_and_no_part_of_a_file(large, make, monkeypatch):
    def full(*_):
        raise OSError

    monkeypatch.setattr(mapped, "write", full)
    assert len(RunCache.of(large).keep(make)) == 1000
    assert {path.suffix for path in RunCache.of(large).folder.iterdir()} == {".lock"}
    monkeypatch.setattr(preparing, "prepare_pages", lambda *_: None)
    with pytest.raises(diatlas.InputError, match="could not be stored"):
        diatlas.prepare(large.name, home=large.path.parent)


def test_a_deleted_run_is_not_brought_back(large, make):
    shutil.rmtree(large.path)
    assert len(RunCache.of(large).keep(make)) == 1000
    assert not large.path.exists()


def test_a_fit_ends_by_preparing_its_pages(tmp_path, monkeypatch):
    monkeypatch.setattr(run_cache, "LARGE", 0)
    seen = []
    diatlas.fit(diatlas.demo(patients=60), "run", only=["outcomes"], home=tmp_path, progress=seen.append)
    assert [(job.state, job.stage) for job in seen[-2:]] == [
        ("running", "Preparing the pages"),
        ("done", "Finished"),
    ]
    assert any((tmp_path / "run" / run_cache.FOLDER).glob("*/results_of-*"))


def test_a_fit_is_done_even_if_its_pages_cannot_be_prepared(tmp_path, monkeypatch):
    def short(*_):
        raise MemoryError

    monkeypatch.setattr(run_cache, "LARGE", 0)
    monkeypatch.setattr(preparing, "prepare_pages", short)
    summary = diatlas.fit(diatlas.demo(patients=60), "run", only=["outcomes"], home=tmp_path)
    assert "done" in set(summary["status"])
