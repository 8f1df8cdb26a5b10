"""The Dash application: a frame, and one callback that fills it from the address."""

from pathlib import Path
from typing import Any

from cachelib.serializers import JSONSerializer
from dash import ClientsideFunction, Dash, Input, Output, dcc, html
from dash.exceptions import PreventUpdate
from flask_caching import Cache

from dashboard import states
from dashboard.downloads import add_downloads
from dashboard.header import header
from dashboard.markup import icon, markup, tag
from dashboard.page import Page
from dashboard.pages import PAGES
from dashboard.screen import CACHED_SHEETS, draw, resolve
from dashboard.server import create_server
from dashboard.view import LONGEST_ADDRESS, read_view
from diatlas.runs.store import Home, Run
from diatlas.settings import Settings

ASSETS = Path(__file__).parent.parent / "assets"
FOOTER = (
    "Diatlas is a research tool, not a medical device. It shows associations, and gives no advice on care."
)
_INDEX = """<!DOCTYPE html>
<html lang="en">
<head>{%metas%}<title>{%title%}</title>{%css%}
<link rel="icon" href="ASSETS/icons/logo.svg"><script src="ASSETS/theme.js"></script></head>
<body>{%app_entry%}{%config%}{%scripts%}{%renderer%}</body>
</html>"""


def create_app(settings: Settings) -> Dash:
    server = create_server(settings)
    app = Dash(
        server=server,  # type: ignore[arg-type]
        title="Diatlas",
        update_title="",
        index_string=_INDEX.replace("ASSETS", f"{settings.url_prefix}assets"),
        assets_folder=str(ASSETS),
        assets_ignore="theme.js",  # it is in the head, so that a dark page never flashes white
        requests_pathname_prefix=settings.url_prefix,
        routes_pathname_prefix="/",
        suppress_callback_exceptions=True,
        enable_mcp=False,
    )
    app.layout = _frame()
    # In memory, so that nothing of a run outlives its deletion on disk.
    caching = {"CACHE_TYPE": "SimpleCache", "CACHE_THRESHOLD": CACHED_SHEETS, "CACHE_DEFAULT_TIMEOUT": 3600}
    _add_callbacks(app, settings, Cache(server, config=caching | {"CACHE_SERIALIZER": JSONSerializer}))
    add_downloads(server, settings)
    for page in PAGES:
        if page.register:
            page.register(app)
    server.config["SCRIPT_HASHES"] = app.csp_hashes()
    return app


def _frame() -> Any:
    expired = ["Your login has expired, so this page is out of date. ", tag("a", "Log in again", href="")]
    lost = "The server is not answering, so this page may be out of date."
    banners = markup(
        tag("a.skip", "Skip to the content", href="#content"),
        tag("p.banner.expired", icon("info"), expired, role="alert"),
        tag("p.banner.lost", icon("info"), lost, role="alert"),
    )
    frame: list[Any] = [
        html.Div(banners),
        html.Header(html.Div(id="header", className="bar"), className="top"),
        html.Div(id="filters"),
        html.Main([markup(states.loading())], id="content"),
        html.Footer(FOOTER, className="foot"),
        dcc.Store(id="address"),
        dcc.Store(id="understood"),
        dcc.Interval(id="again", interval=1000, disabled=True),
    ]
    return html.Div(frame, id="frame")


def _opening_page(run: Run) -> Page:
    """The first that has something to show, such as Glucose where a run holds only sensors' readings."""
    usable = (page for page in PAGES if page.analysis and run.status(page.analysis).status != "skipped")
    return next(usable, PAGES[0])


def _add_callbacks(app: Dash, settings: Settings, cache: Cache) -> None:
    in_browser: Any = app.clientside_callback
    in_browser(ClientsideFunction("address", "read"), Output("address", "data"), Input("again", "id"))
    in_browser(
        ClientsideFunction("address", "settle"), Input("understood", "data"), prevent_initial_call=True
    )

    @app.callback(
        Output("header", "children"),
        Output("filters", "children"),
        Output("content", "children"),
        Output("understood", "data"),
        Output("again", "disabled"),
        Input("address", "data"),
        Input("again", "n_intervals"),
    )
    def show(request: object, _: object) -> tuple[Any, ...]:
        address = request.get("address") if isinstance(request, dict) else None
        if not isinstance(address, str) or len(address) > LONGEST_ADDRESS:
            raise PreventUpdate
        location, _, search = address.partition("?")
        path = f"{location}/".removeprefix(settings.url_prefix).strip("/")
        page = next((page for page in PAGES if page.path == (path or PAGES[0].path)), None)
        view = read_view(settings, search, page.controls if page else ())
        runs = Home(settings.home).runs()
        if page is None:
            bar, waiting = None, False
            content = [markup(states.problem(view, "There is no such page", "The link may be mistyped."))]
        else:
            screen = resolve(page, view, runs)
            if not path and screen.view.run:
                page = _opening_page(screen.view.run)
                screen = screen if page is PAGES[0] else resolve(page, view, runs)
            view, waiting = screen.view, screen.waiting
            bar, content = draw(page, screen, cache)
        understood = {
            "asked": address,
            "understood": view.link(page.path, view.query) if page else address,
            "title": f"{page.title} · Diatlas" if page else "Diatlas",
        }
        return [markup(header(PAGES, page, view, runs))], [markup(bar)], content, understood, not waiting
