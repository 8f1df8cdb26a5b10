"""The Dash application: a frame, and one callback that fills it from the address."""

from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import quote

import orjson
from dash import ClientsideFunction, Dash, Input, Output, dcc, html
from dash.exceptions import PreventUpdate
from flask import Flask, Response, g, request

from diatlas.dashboard import states
from diatlas.dashboard.browsing.screen import draw_for_reader, reader_screen
from diatlas.dashboard.cache import PageCache, page_cache
from diatlas.dashboard.downloads import add_downloads
from diatlas.dashboard.handlers import add_handlers
from diatlas.dashboard.header import header
from diatlas.dashboard.pages import NAVIGATION, PAGES
from diatlas.dashboard.pages.data.routes import routes as data_routes
from diatlas.dashboard.pages.patient.search import routes as search_routes
from diatlas.dashboard.pages.patient_list import routes as list_routes
from diatlas.dashboard.refusals import add_refusals
from diatlas.dashboard.roles import is_reader, readers_may
from diatlas.dashboard.screen import draw, read_view, resolve
from diatlas.dashboard.server import create_server
from diatlas.dashboard.stale_runs import routes as stale_run_routes
from diatlas.dashboard.turns import in_turn
from diatlas.dashboard.verbatim import verbatim
from diatlas.settings import Settings
from diatlas.store.home import Home, StoredRun, UnreadableRunError
from diatlas.views.html.markup import Child, Tag, icon, markup, tag
from diatlas.views.page import Page
from diatlas.views.registry import RESETS
from diatlas.views.view import LONGEST_ADDRESS, View

ASSETS = Path(__file__).parent.parent / "assets"
FOOTER = (
    "Diatlas is a research tool, not a medical device. It shows associations, and gives no advice on care."
)
_INDEX = """<!DOCTYPE html>
<html lang="en">
<head>{%metas%}<title>{%title%}</title>{%css%}
<link rel="icon" href="data:image/svg+xml,LOGO"><script src="ASSETS/theme.js"></script></head>
<body>{%app_entry%}{%config%}{%scripts%}{%renderer%}</body>
</html>"""


def create_app(settings: Settings) -> Dash:
    server = create_server(settings)
    # A browser would ask for an icon's file again at every change of the address.
    logo = quote((ASSETS / "icons/logo.svg").read_bytes())
    app = Dash(
        server=server,  # type: ignore[arg-type]
        title="Diatlas",
        update_title="",
        index_string=_INDEX.replace("ASSETS", f"{settings.url_prefix}assets").replace("LOGO", logo),
        assets_folder=str(ASSETS),
        assets_ignore="theme.js",  # it is in the head, so that a dark page never flashes white
        requests_pathname_prefix=settings.url_prefix,
        routes_pathname_prefix="/",
        suppress_callback_exceptions=True,
        enable_mcp=False,
    )
    app.layout = lambda: _frame(settings)
    PageCache(server, settings)
    _add_callbacks(app, settings)
    add_refusals(app)
    add_downloads(server, settings)
    for page in PAGES:
        add_handlers(app, page)
    server.register_blueprint(data_routes)
    server.register_blueprint(search_routes)
    server.register_blueprint(list_routes)
    server.register_blueprint(stale_run_routes)
    server.config.update(SCRIPT_HASHES=app.csp_hashes(), CALLBACKS=app.callback_map)
    return app


def _frame(settings: Settings) -> Any:
    expired = ["Your login has expired, so this page is out of date. ", tag("a", "Log in again", href="")]
    refused = ["The server refused: your login or your role may have changed. ", tag("a", "Reload", href="")]
    stale = ["The run or the server has changed, so this page is out of date. ", tag("a", "Reload", href="")]
    lost = "The server is not answering, so this page may be out of date."
    banners = markup(
        tag("a.skip", "Skip to the content", href="#content"),
        tag("p.banner.expired", icon("info"), expired, role="alert"),
        tag("p.banner.refused", icon("info"), refused, role="alert"),
        tag("p.banner.stale", icon("info"), stale, role="alert"),
        tag("p.banner.lost", icon("info"), lost, role="alert"),
    )
    frame: list[Any] = [
        html.Div(banners),
        html.Header(html.Div(id="header", className="bar"), className="top"),
        html.Aside(id="filters"),
        html.Main([markup(states.loading())], id="content"),
        html.Footer([FOOTER, markup(_login(settings))], className="foot"),
        dcc.Store(id="address"),
        dcc.Store(id="understood"),
        dcc.Interval(id="again", interval=1000, disabled=True),
    ]
    return html.Div(frame, id="frame")


def _login(settings: Settings) -> Tag | None:
    if settings.proxy_secret is None:
        return tag("form", tag("button", "Log out"), method="post", action=f"{settings.url_prefix}logout")
    user = g.get("user") if g else None  # Dash also draws the frame for itself, to check it
    log_out = tag("a", "Log out", href=settings.sign_out_url)
    return tag("p", f"Logged in as {user.name} · {user.role} · ", log_out) if user else None


def _opening_page(run: StoredRun) -> Page:
    """The first page that has something to show, such as Glucose for a run of sensor readings alone."""
    usable = (page for page in PAGES if page.analysis and run.status(page.analysis).status != "skipped")
    try:
        return next(usable, PAGES[0])
    except UnreadableRunError:  # the page says so
        return PAGES[0]


def _add_callbacks(app: Dash, settings: Settings) -> None:
    in_browser: Any = app.clientside_callback
    in_browser(ClientsideFunction("address", "read"), Output("address", "data"), Input("again", "id"))
    in_browser(
        ClientsideFunction("address", "settle"), Input("understood", "data"), prevent_initial_call=True
    )

    server: Flask = app.server

    @server.after_request
    def without_listeners(response: Response) -> Response:
        """A reader's browser learns only of the frame's callbacks, so no chart or form listens for them."""
        if request.endpoint == "/_dash-dependencies" and is_reader() and response.status_code == 200:
            every: Any = response.get_json()
            own = [each for each in every if each["inputs"][0]["id"] in ("address", "again", "understood")]
            response.set_data(orjson.dumps(own))
        return response

    @app.callback(
        Output("header", "children"),
        Output("filters", "children"),
        Output("content", "children"),
        Output("understood", "data"),
        Output("again", "disabled"),
        Input("address", "data"),
        Input("again", "n_intervals"),
    )
    @readers_may
    @in_turn()
    def show(asked: object, _: object) -> tuple[Any, ...]:
        address = asked.get("address") if isinstance(asked, dict) else None
        if not isinstance(address, str) or len(address) > LONGEST_ADDRESS:
            raise PreventUpdate
        location, _, search = address.partition("?")
        path = f"{location}/".removeprefix(settings.url_prefix).strip("/")
        runs = Home(settings.home).runs()
        page_cache().follow(runs)
        page, view, top, bar, content, waiting = (_for_reader if is_reader() else _in_full)(
            settings, runs, path, search
        )
        understood = {
            "asked": address,
            "understood": view.link(page.path, view.query) if page else address,
            "title": f"{page.title} · Diatlas" if page else "Diatlas",
            "resetting": RESETS,
        }
        frame = (verbatim(orjson.dumps([markup(each)])) for each in (top, bar))
        return *frame, content, understood, not waiting


class _Drawn(NamedTuple):
    page: Page | None
    view: View
    header: Child
    bar: Tag | None
    content: Any
    waiting: bool


def _in_full(settings: Settings, runs: list[StoredRun], path: str, search: str) -> _Drawn:
    page = next((page for page in PAGES if page.path == (path or PAGES[0].path)), None)
    view = read_view(settings, search, page.controls if page else ())
    if page is None:
        content = [markup(states.problem(view, "There is no such page", "The link may be mistyped."))]
        return _Drawn(None, view, header(NAVIGATION, None, view, runs), None, content, False)
    screen = resolve(page, view, runs)
    if not path and screen.view.run:
        page = _opening_page(screen.view.run)
        screen = screen if page is PAGES[0] else resolve(page, view, runs)
    top = header(NAVIGATION, page, screen.view, runs)
    return _Drawn(page, screen.view, top, *draw(page, screen), screen.waiting)


def _for_reader(settings: Settings, runs: list[StoredRun], path: str, search: str) -> _Drawn:
    screen = reader_screen(settings, runs, path, search)
    top = header(screen.navigation, screen.page, screen.view, runs=())
    return _Drawn(screen.page, screen.view, top, *draw_for_reader(screen), screen.view.run is None)
