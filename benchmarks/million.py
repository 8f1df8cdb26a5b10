"""The dashboard on a run of a million patients: its waits in Chromium, and each worker's memory.

python -m benchmarks.million [HOME]

With no home, it first simulates and fits such a run, which needs 20 GB of memory and 25 GB of disk.
"""

import shutil
import sys
import tempfile
import threading
from contextlib import contextmanager
from pathlib import Path

from benchmarks.__main__ import duration
from benchmarks.browsing import browse
from benchmarks.commands import Terminal
from benchmarks.waits import served
from diatlas.models.trajectories.analysis import TRAJECTORIES
from diatlas.store.home import Home
from diatlas.store.run_cache import FOLDER

PATIENTS = 1_000_000
PATHS = ("summary", "clusters", "trajectories", "latent", "evidence", "outcomes", "list", "patient")


def _gigabytes(process):
    """Its peak resident memory, and what it now has to itself. The first counts the files that all map."""
    fields = dict(line.split(":", 1) for line in Path(f"/proc/{process}/status").read_text().splitlines())
    return [int(fields[name].split()[0]) / 1e6 for name in ("VmHWM", "RssAnon")]


@contextmanager
def _watching(server):
    """Gives a dict that fills with each worker's peaks, as Linux reports them."""
    peaks, done = {}, threading.Event()

    def watch():
        while not done.wait(0.05):
            for worker in Path(f"/proc/{server.pid}/task/{server.pid}/children").read_text().split():
                peaks[worker] = [*map(max, _gigabytes(worker), peaks.get(worker, (0, 0)))]

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        yield peaks
    finally:
        done.set()
        watcher.join()


def _said(cost):
    return f"{duration(cost.seconds)}, {cost.gigabytes:.1f} GB at peak"


def measure(terminal):
    home = Home(terminal.home)
    if not home.names():
        terminal.simulate("data", PATIENTS)
        fit = terminal.run("fit", "data", "--name", "million", "--only", "trajectories,outcomes")
        yield "`diatlas fit --only trajectories,outcomes`, with its pages prepared", _said(fit)
    run = home.runs()[0]
    yield "`diatlas prepare`, for whatever is not yet prepared", _said(terminal.run("prepare", run.name))
    size = sum(file.stat().st_size for file in (run.path / FOLDER).glob("*/*"))
    yield "What is prepared, on disk", f"{size / 1e9:.1f} GB"
    patients = run.result(TRAJECTORIES, on_demand=True).patients["patient_id"]
    yield "Patients in clusters", f"{len(patients):,}"
    shutil.rmtree(home.folder("pages"))  # or the pages of an earlier measurement would be served
    with served(terminal) as (server, link), _watching(server) as peaks:
        for what, seconds in browse(link, patients.iloc[len(patients) // 2], PATHS, every_tab=True):
            yield what, duration(seconds)
    for at, (resident, private) in enumerate(peaks.values(), 1):
        yield f"Worker {at}, at peak", f"{private:.1f} GB of its own; {resident:.1f} GB with shared files"


def main(home=None):
    with tempfile.TemporaryDirectory() as folder:
        terminal = Terminal(Path(folder))
        if home:
            terminal.home.symlink_to(Path(home).resolve())
        print("| What | Cost |\n|---|---|")
        for what, cost in measure(terminal):
            print(f"| {what} | {cost} |", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
