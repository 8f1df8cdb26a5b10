"""The command line. Each command imports what it needs, so that `--help` answers at once."""

import atexit
import gc
import io
import os
import signal
import sys
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

import diatlas
from diatlas.faults import Cancelled, explain, log_fault, memory_shortage, printable
from diatlas.platforms import require_supported
from diatlas.records.errors import InputError

app = typer.Typer(
    help="Find the subgroups in a type 2 diabetes population, and see how far they can be trusted.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)

Data = Annotated[Path, Argument(metavar="DATA", help="A folder, a zip or a file. Its format is recognised.")]
RunName = Annotated[str, Argument(metavar="RUN", help="The run's name.")]
TableFolder = Annotated[Path, Option(metavar="DIR", help="Where to write the tables.")]
StudyFile = Annotated[Path | None, Option(metavar="FILE", help="A study file, in TOML.")]
Preset = Annotated[
    str | None, Option(metavar="NAME", help="A set of defaults: paper is the published method.")
]
Overrides = Annotated[
    list[str] | None, Option("--set", metavar="KEY=VALUE", help="Override one key, as in trajectories.k=5.")
]


@app.command()
def serve(
    host: Annotated[str, Option(help="The address to listen on.")] = "127.0.0.1",
    port: Annotated[int, Option(help="The port to listen on; 0 picks a free one.")] = 8050,
) -> None:
    """Serve the dashboard. With no run yet, fit the demo in the background."""
    from diatlas.serving import run_server
    from diatlas.settings import read_settings

    run_server(read_settings(), host, port, in_place=True)


@app.command()
def demo(
    folder: Annotated[Path, Argument(metavar="DIR", help="Where to write the tables.")],
    patients: Annotated[int, Option(help="How many patients.")] = 4000,
    seed: Annotated[int, Option(help="The same seed gives the same cohort.")] = 0,
) -> None:
    """Write the synthetic cohort as plain tables."""
    tables = diatlas.demo(folder, patients=patients, seed=seed)
    print(f"Wrote {patients:,} synthetic patients to {folder}: {', '.join(f'{name}.csv' for name in tables)}")


@app.command()
def check(
    data: Data,
    out: Annotated[Path | None, Option(metavar="DIR", help="Write the cleaned plain tables here.")] = None,
    study: StudyFile = None,
    preset: Preset = None,
    overrides: Overrides = None,
) -> None:
    """Read the data, and report what happened to each row."""
    from diatlas import terminal
    from diatlas.study import parse_overrides

    report = diatlas.check(data, out, study=study, preset=preset, set=parse_overrides(overrides or ()))
    terminal.print_quality(report)
    if out is not None:
        print(f"\nWrote the cleaned tables to {out}")


@app.command()
def propose(
    data: Data,
    out: Annotated[Path, Option(metavar="FILE.toml", help="Where to write the study file.")],
    study: StudyFile = None,
    overrides: Overrides = None,
) -> None:
    """Write a study file with the likeliest answer to each question about the data."""
    from diatlas import terminal
    from diatlas.study import parse_overrides

    terminal.print_proposal(diatlas.propose(data, out, study=study, set=parse_overrides(overrides or ())))
    print(f"\nWrote {out}. Check its answers, and then add --study {out} to check or fit.")


@app.command()
def fit(
    data: Data,
    name: Annotated[str, Option(metavar="RUN", help="A name that no other run has.")],
    only: Annotated[str | None, Option(metavar="A,B", help="The analyses to fit. By default, all.")] = None,
    study: StudyFile = None,
    preset: Preset = None,
    overrides: Overrides = None,
    scheduler: Annotated[
        str | None, Option(metavar="ADDRESS", help="Run the independent fits on this Dask cluster.")
    ] = None,
) -> None:
    """Fit a run. The same command resumes one that was cut off."""
    from diatlas import terminal
    from diatlas.study import choose_analyses, parse_overrides

    signal.signal(signal.SIGTERM, signal.default_int_handler)
    settings = parse_overrides(overrides or ())
    with terminal.progress_bar() as show:
        summary = diatlas.fit(
            data,
            name,
            only=only,
            study=study,
            preset=preset,
            set=settings,
            scheduler=scheduler,
            progress=show,
        )
    terminal.print_summary(name, summary[summary["analysis"].isin(choose_analyses(only))])
    if (summary["status"] == "failed").any():
        raise typer.Exit(1)


@app.command()
def runs() -> None:
    """List the runs."""
    from diatlas import terminal

    terminal.print_runs(diatlas.runs())


@app.command()
def prepare(run: RunName) -> None:
    """Prepare a large run's pages again, as after an upgrade, so that no reader waits."""
    needed = diatlas.prepare(run)
    print("Its pages are prepared." if needed else "It is small enough to need no preparing.")


@app.command()
def export(run: RunName, out: TableFolder) -> None:
    """Write every result table as CSV, and summary.json."""
    print(f"Wrote {len(diatlas.export(run, out))} tables and summary.json to {out}")


@app.command()
def assign(
    run: RunName, data: Data, out: TableFolder, study: StudyFile = None, overrides: Overrides = None
) -> None:
    """Place new patients with a stored run, and compare their cohort with its own."""
    from diatlas import terminal
    from diatlas.study import parse_overrides

    terminal.print_assignment(
        diatlas.assign(run, data, out, study=study, set=parse_overrides(overrides or ()))
    )
    print(f"\nWrote the tables and summary.json to {out}")


@app.command()
def validate(
    run: RunName,
    data: Annotated[
        Path | None, Argument(metavar="[DATA]", help="Another cohort. By default, those held out of the run.")
    ] = None,
    out: Annotated[Path | None, Option(metavar="DIR", help="Write the tables here.")] = None,
    only: Annotated[str | None, Option(metavar="A,B", help="The analyses to test. By default, all.")] = None,
    study: StudyFile = None,
    overrides: Overrides = None,
) -> None:
    """Cluster another cohort afresh, and test whether the run's clusters are found again."""
    from diatlas import terminal
    from diatlas.study import parse_overrides

    signal.signal(signal.SIGTERM, signal.default_int_handler)
    settings = parse_overrides(overrides or ())
    with terminal.progress_bar() as show:
        tables = diatlas.validate(run, data, out, only=only, study=study, set=settings, progress=show)
    terminal.print_validation(tables)
    if out is not None:
        print(f"\nWrote the tables and summary.json to {out}")
    if (tables["summary"]["status"] == "failed").any():
        raise typer.Exit(1)


@app.command()
def compare(
    run: RunName,
    other: Annotated[str, Argument(metavar="OTHER", help="Another run's name.")],
    out: Annotated[Path | None, Option(metavar="DIR", help="Write the tables here.")] = None,
) -> None:
    """Say how far two runs agree on the patients that they share."""
    from diatlas import terminal

    terminal.print_agreement(diatlas.compare(run, other, out)["run_agreement"])


@app.command()
def report(
    run: RunName,
    out: Annotated[Path, Option(metavar="FILE.html", help="Where to write the page.")],
    si: Annotated[bool, Option("--si", help="Use SI units.")] = False,
) -> None:
    """Write one self-contained page of protected aggregates."""
    diatlas.report(run, out, si=si)
    print(f"Wrote the report to {out}")


@app.command(hidden=True)
def assign_job(upload: str, run: str, k: int | None = None) -> None:
    """The process that places an upload's patients."""
    from diatlas.settings import read_settings
    from diatlas.store import placed_uploads
    from diatlas.store.home import Home
    from diatlas.store.uploads import open_upload
    from diatlas.views.comparison.cohorts import with_comparison

    with suppress(InputError):
        placed_uploads.work(open_upload(Home(read_settings().home), upload), run, k, with_comparison)


@app.command(hidden=True)
def validate_job(run: str, upload: str | None = None) -> None:
    """The process that validates a run on an upload, or on its held-out patients."""
    from diatlas.settings import read_settings
    from diatlas.store.home import Home
    from diatlas.store.uploads import open_upload
    from diatlas.store.validating import Validation
    from diatlas.views.comparison.validation import validation_tables

    home = Home(read_settings().home)
    with suppress(InputError):
        Validation(home.open(run), open_upload(home, upload) if upload else None).work(validation_tables)


@app.command(hidden=True)
def fit_job(name: str) -> None:
    """The process of a background fit."""
    from diatlas.api.preparing import prepare_after_fit
    from diatlas.settings import read_settings
    from diatlas.store import deleting, jobs
    from diatlas.store.home import Home, StoredRun
    from diatlas.store.progress import Tracker

    home = Home(read_settings().home)

    def last(run: StoredRun, tracker: Tracker) -> None:
        deleting.discard_device_files(home, name)
        prepare_after_fit(run, tracker)

    with suppress(InputError):  # it is in the job's status, and may name a patient, as no log should
        jobs.work(home, name, last)


@app.command(hidden=True)
def check_job(upload: str) -> None:
    """The process that reads an upload."""
    from diatlas.settings import read_settings
    from diatlas.store.home import Home
    from diatlas.store.uploads import open_upload

    with suppress(InputError):
        open_upload(Home(read_settings().home), upload).work()


def main() -> None:
    require_supported()
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # not every terminal has µ
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    gc.set_threshold(50_000)  # or a tenth of a short command goes on walking what it has imported
    atexit.register(gc.freeze)  # and it would walk them again as it ends
    try:
        app(prog_name="diatlas")
    except Cancelled:
        sys.exit("The fit was cancelled from the dashboard.")
    except Exception as error:
        short_of_memory = memory_shortage(error)
        wrong_input = isinstance(error, InputError | OSError) and not short_of_memory
        if not (wrong_input or short_of_memory):
            log_fault(error)
        print(f"Error: {printable(explain(error))}", file=sys.stderr)
        sys.exit(2 if wrong_input else 1)
