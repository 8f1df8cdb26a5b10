"""A real server under a URL prefix, and Chromium. A console error or a foreign request fails a test."""

import shutil
import threading
from contextlib import ExitStack
from dataclasses import dataclass

import pytest
from playwright.sync_api import expect, sync_playwright
from werkzeug.serving import WSGIRequestHandler, make_server

from dashboard.shell import create_app
from diatlas.runs.store import Home
from diatlas.settings import read_settings
from tests.pages.examples import MARKUP, example, store

PREFIX = "/clinic/diatlas/"
TOKEN = "a-token-for-tests"
expect.set_options(timeout=30_000)


@dataclass(frozen=True)
class Site:
    url: str
    """Ends with the prefix."""
    home: object


class _Quiet(WSGIRequestHandler):
    def log(self, *_):
        pass


@pytest.fixture(scope="session")
def serve():
    """`serve(folder, small_cell=0)` starts a server on that home, with those DIATLAS_* settings."""
    with ExitStack() as servers:

        def start(home, **settings):
            with pytest.MonkeyPatch.context() as patch:
                for name, value in {"home": home, "token": TOKEN, "url_prefix": PREFIX, **settings}.items():
                    patch.setenv(f"DIATLAS_{name.upper()}", str(value))
                app = create_app(read_settings())
            server = make_server("127.0.0.1", 0, app.server, threaded=True, request_handler=_Quiet)
            threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
            servers.callback(server.shutdown)
            return Site(f"http://127.0.0.1:{server.port}{PREFIX}", home)

        yield start


@pytest.fixture(scope="session")
def demo_site(serve, demo_home):
    return serve(demo_home.path)


@pytest.fixture(scope="session")
def example_site(serve, demo_run, tmp_path_factory):
    """Runs made by hand, whose numbers do not change with the model. `plain` is the newest."""
    home = Home(tmp_path_factory.mktemp("examples"))
    marked = example(variables=("marked", "hba1c"), conditions=("flagged",), name=MARKUP)
    store(home, "marked", demo_run, marked, synthetic=False)
    bare = example(size=60, variables=("bmi",), conditions=(), drugs=(), demographics=False, verdict="none")
    store(home, "bare", demo_run, bare)
    store(home, "plain", demo_run, example())
    return serve(home.path)


@pytest.fixture(scope="session")
def browser():
    program = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)
    if program is None:
        pytest.skip("Chromium is not on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def faults():
    """What the browser complained of. A test that provokes a complaint checks it, and clears the list."""
    found = []
    yield found
    assert not found


@pytest.fixture
def visit(browser, faults):
    """`visit(site, "clusters?sex=male")` logs a new person in, and returns their page."""
    with ExitStack() as people:

        def open_page(site, address="", **options):
            context = browser.new_context(**{"viewport": {"width": 1400, "height": 900}, **options})
            people.callback(context.close)
            context.request.get(f"{site.url}?token={TOKEN}")
            page = context.new_page()
            allowed = (site.url, "data:", "blob:")
            page.on("console", lambda message: message.type == "error" and faults.append(message.text))
            page.on("pageerror", lambda error: faults.append(str(error)))
            page.on("request", lambda request: request.url.startswith(allowed) or faults.append(request.url))
            page.goto(site.url + address)
            return page

        yield open_page
