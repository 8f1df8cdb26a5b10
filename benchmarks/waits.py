"""What a user waits for, through the command line, Python and the browser, on a cohort of one size."""

import csv
import tempfile
import time
import urllib.request
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from benchmarks.commands import SEED, Terminal

NEW_PATIENTS = 500
TOKEN = "a-token-for-the-benchmark"


def _commands(terminal, patients):
    yield "`diatlas --help`", terminal.run("--help").seconds
    yield "`diatlas demo`", terminal.simulate("data", patients).seconds
    yield "`diatlas check`", terminal.run("check", "data").seconds
    fit = terminal.run("fit", "data", "--name", "run")
    yield "`diatlas fit`, every analysis", fit.seconds
    yield "`diatlas fit`, peak memory", f"{fit.gigabytes:.1f} GB"
    yield "`diatlas runs`", terminal.run("runs").seconds
    yield "`diatlas export`", terminal.run("export", "run", "--out", "exported").seconds
    terminal.simulate("new", NEW_PATIENTS, SEED + 1)
    assigning = terminal.run("assign", "run", "new", "--out", "assigned")
    yield f"`diatlas assign`, {NEW_PATIENTS} new patients", assigning.seconds
    validating = terminal.run("validate", "run", "new", "--out", "validated")
    yield "`diatlas validate`, on those", validating.seconds
    yield "`diatlas report`", terminal.run("report", "run", "--out", "report.html").seconds


def _refits(terminal):
    """In a home of their own, so that the pages open on the whole run."""
    run = partial(terminal.run, DIATLAS_HOME=str(terminal.folder / "refits"))
    fit = partial(run, "fit", "data", "--only", "trajectories", "--name")
    yield "`diatlas fit --only trajectories`", fit("alone").seconds
    yield "The same, with sensitivity", fit("refitted", "--set", "sensitivity.refit=true").seconds
    yield "`diatlas compare`, of those two", run("compare", "alone", "refitted").seconds


def _calls(terminal):
    """Once the package is imported. `fit` and `validate` take as long as their commands, and are left out."""
    import diatlas.api

    folder, home = terminal.folder, terminal.home
    calls = {
        "check": lambda: diatlas.check(folder / "data"),
        "runs": lambda: diatlas.runs(home=home),
        "export": lambda: diatlas.export("run", home=home),
        "assign": lambda: diatlas.assign("run", folder / "new", home=home),
        "report": lambda: diatlas.report("run", folder / "again.html", home=home),
    }
    for name, call in calls.items():
        began = time.perf_counter()
        call()
        yield f"`{name}()`", time.perf_counter() - began


@contextmanager
def served(terminal):
    """Gives the server's process and a link that logs in, once it answers."""
    with terminal.start("serve", "--port", 0, DIATLAS_TOKEN=TOKEN) as server:
        try:
            address = next(line for line in server.stdout if line.startswith("Open ")).split()[1]
            urllib.request.urlopen(f"{address}healthz").close()
            yield server, f"{address}?token={TOKEN}"
        finally:
            server.terminate()


def _pages(terminal):
    from benchmarks.browsing import browse

    with (terminal.folder / "exported" / "trajectory_patients.csv").open() as file:
        patient = next(csv.DictReader(file))["patient_id"]
    began = time.perf_counter()
    with served(terminal) as (_, link):
        yield "`diatlas serve`, until it answers", time.perf_counter() - began
        yield from browse(link, patient)


def waits(patients):
    with tempfile.TemporaryDirectory() as folder:
        terminal = Terminal(Path(folder))
        yield from _commands(terminal, patients)
        yield from _refits(terminal)
        yield from _calls(terminal)
        yield from _pages(terminal)
