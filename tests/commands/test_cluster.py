"""Independent fits give the same results on threads and on a Dask cluster."""

import logging
import os
import socket
import sys
import time
from unittest.mock import Mock

import dask
import pandas as pd
import pytest
from distributed import LocalCluster

import diatlas
from diatlas.models import parallel
from diatlas.models.parallel import LocalCallback, in_parallel, on_cluster
from diatlas.records.errors import InputError
from diatlas.records.threads import side_by_side

# Every kind of task still goes to the cluster, only fewer times.
QUICK = {
    "trajectories.training_steps": 20,
    "trajectories.resamples": 5,
    "trajectories.max_k": 4,
    "cgm.resamples": 10,
    "diagnosis.resamples": 10,
    "heterogeneity.resamples": 5,
    "treatment.selection_fits": 10,
}
LOOPBACK = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "scheduler_kwargs": {"dashboard": False}}


@pytest.fixture(scope="module")
def cluster():
    with LocalCluster(n_workers=2, threads_per_worker=1, **LOOPBACK) as local:
        yield local


def test_two_workers_give_the_same_results(cluster, demo_data, tmp_path):
    exports = {}
    for name, scheduler in (("here", None), ("there", cluster.scheduler_address)):
        summary = diatlas.fit(demo_data, name, set=QUICK, home=tmp_path, scheduler=scheduler)
        assert "failed" not in set(summary["status"])
        exports[name] = diatlas.export(name, home=tmp_path)
    assert exports["here"].keys() == exports["there"].keys()
    for table, expected in exports["here"].items():
        pd.testing.assert_frame_equal(exports["there"][table], expected, obj=table)
    with cluster.get_client() as client:
        done = client.run(lambda dask_worker: dask_worker.state.executed_count)
    assert len(done) == 2
    assert min(done.values()) > 0


def test_tasks_leave_the_process_but_their_progress_callback_does_not(cluster):
    ticks = []
    tick = LocalCallback(lambda: ticks.append(1))
    assert set(in_parallel(lambda _: tick() or os.getpid(), range(3))) == {os.getpid()}
    with on_cluster(cluster.scheduler_address):
        assert os.getpid() not in set(in_parallel(lambda _: tick() or os.getpid(), range(3)))
    assert len(ticks) == 3


def test_analyses_that_run_side_by_side_reach_the_cluster(cluster):
    def processes(_):
        return set(in_parallel(lambda _: os.getpid(), range(2)))

    with on_cluster(cluster.scheduler_address):
        assert os.getpid() not in set.union(*side_by_side(processes, range(3), patients=100))


def test_a_failing_task_raises_here_and_leaves_no_patient_data_in_the_cluster_logs(cluster, caplog):
    with caplog.at_level(logging.INFO), on_cluster(cluster.scheduler_address):
        with pytest.raises(ValueError, match="patient-4711"):
            list(in_parallel(float, ["1", "patient-4711"]))
        assert "patient-4711" not in str(cluster.get_logs()) + caplog.text


def test_a_scheduler_that_does_not_answer_stops_the_fit_before_it_stores_anything(
    demo_data, tmp_path, monkeypatch
):
    monkeypatch.setattr(parallel, "SECONDS_TO_CONNECT", 0.2)
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        with pytest.raises(InputError, match="cannot be reached"):
            diatlas.fit(demo_data, "run", home=tmp_path, scheduler=f"127.0.0.1:{silent.getsockname()[1]}")
    assert diatlas.runs(home=tmp_path).empty


def test_a_cluster_without_workers_is_refused(monkeypatch):
    monkeypatch.setattr(parallel, "SECONDS_TO_CONNECT", 1)
    with (
        LocalCluster(n_workers=0, **LOOPBACK) as empty,
        pytest.raises(InputError, match="needs workers"),
        on_cluster(empty.scheduler_address),
    ):
        pass


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(InputError, match="dask extra"), on_cluster("anywhere"):
        pass


@pytest.mark.parametrize("lost", ["one worker", "every worker", "the scheduler"])
def test_a_cluster_that_dies_never_leaves_a_task_waiting(lost, monkeypatch):
    monkeypatch.setattr(parallel, "SECONDS_WITHOUT_WORKERS", 2)
    monkeypatch.setattr(parallel, "SECONDS_TO_CONNECT", 2)
    with (
        dask.config.set({"distributed.comm.timeouts.connect": "2s"}),
        LocalCluster(n_workers=2, threads_per_worker=1, processes=False, protocol="tcp", **LOOPBACK) as local,
        on_cluster(local.scheduler_address),
    ):
        results = in_parallel(lambda item: time.sleep(0.1) or item, range(20))
        assert next(results) == 0
        first, second = local.workers.values()
        ending = {"one worker": [first], "every worker": [first, second], "the scheduler": [local.scheduler]}
        for part in ending[lost]:
            local.sync(part.close)
        if lost == "one worker":
            assert list(results) == list(range(1, 20))
        else:
            with pytest.raises(parallel.ClusterLostError):
                list(results)


def test_a_fit_that_loses_its_cluster_can_be_finished_without_it(cluster, demo_data, tmp_path, monkeypatch):
    fit = {"only": "heterogeneity", "set": {"heterogeneity.resamples": 5}, "home": tmp_path}
    monkeypatch.setattr("distributed.Client.submit", Mock(side_effect=ConnectionResetError))
    with pytest.raises(InputError, match="Resume the fit"):
        diatlas.fit(demo_data, "run", scheduler=cluster.scheduler_address, **fit)
    assert "done" in set(diatlas.fit(demo_data, "run", **fit)["status"])


@pytest.mark.parametrize("by_variable", [False, True])
def test_an_address_with_a_password_is_refused_and_kept_nowhere(
    demo_data, tmp_path, monkeypatch, by_variable
):
    address = "tls://someone:hunter2@127.0.0.1:0"
    monkeypatch.setenv("DIATLAS_SCHEDULER", address if by_variable else "")
    with pytest.raises(InputError, match="no password") as refusal:
        diatlas.fit(demo_data, "run", home=tmp_path, scheduler=None if by_variable else address)
    assert "hunter2" not in str(refusal.value) + "".join(
        file.read_text() for file in tmp_path.rglob("*.json")
    )
