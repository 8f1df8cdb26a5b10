"""The report, and a card's numbers as CSV. Those come from the page itself, so they are what it shows."""

from flask import Flask, Response, abort, request

from diatlas.dashboard.attachments import attachment
from diatlas.dashboard.audit import audit
from diatlas.dashboard.browsing.screen import reader_screen, readers_run
from diatlas.dashboard.cards import send_numbers
from diatlas.dashboard.pages import PAGES
from diatlas.dashboard.roles import is_reader, readers_may
from diatlas.dashboard.screen import requested_search, screen_at
from diatlas.dashboard.stale_runs import open_shown
from diatlas.reporting.document import write_report
from diatlas.settings import Settings
from diatlas.store.home import Home, StoredRun


def add_downloads(server: Flask, settings: Settings) -> None:
    @server.get("/numbers/<path>/<name>.csv")
    @readers_may
    def numbers(path: str, name: str) -> Response:
        if is_reader():
            return _released_numbers(settings, path, name)
        page = next((page for page in PAGES if page.path == path), None) or abort(404)
        # A declared chart is found on its own tab, whichever the address names.
        tab = next((tab for tab in page.tabs for each in tab.declared if each.name == name), None)
        screen = screen_at(page, tab=tab)
        view = screen.view
        blocks = [] if screen.state else page.open_tab(view).content(view, only=name).blocks
        return send_numbers(blocks, name, page, view)

    @server.get("/report.html")
    @readers_may
    def report() -> Response:
        home = Home(settings.home)
        run = open_shown(home, _readers_run(settings).name if is_reader() else request.args.get("run", ""))
        page = write_report(run, settings.small_cell, si=request.args.get("units") == "si")
        audit("exported", run=run.name, what="report")
        return attachment(page, "report", run, "html")


def _readers_run(settings: Settings) -> StoredRun:
    """The run that readers see, if it is the one that the request names."""
    run = readers_run(settings, Home(settings.home).runs())
    return run if run and request.args.get("run", run.name) == run.name else abort(404)


def _released_numbers(settings: Settings, path: str, name: str) -> Response:
    screen = reader_screen(settings, [_readers_run(settings)], path, requested_search())
    # A file cannot say that part of its address was left out, so it is not sent.
    if screen.page is None or screen.state or screen.ignored:
        abort(404)
    return send_numbers(
        screen.page.open_tab(screen.view).content(screen.view).blocks, name, screen.page, screen.view
    )
