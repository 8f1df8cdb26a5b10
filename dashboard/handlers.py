"""Turns what pages declare, their forms and their scripts' requests, into callbacks and routes."""

from collections.abc import Callable, Sequence
from typing import Annotated, Any, TypeVar

import orjson
from dash import ClientsideFunction, Dash, Input, Output, State
from dash.exceptions import PreventUpdate
from flask import Response, abort, request
from pydantic import Field, ValidationError

from diatlas.dashboard.cards import draw_blocks, send_numbers
from diatlas.dashboard.roles import viewers_may
from diatlas.dashboard.screen import screen_at
from diatlas.dashboard.turns import in_turn
from diatlas.records.errors import InputError
from diatlas.views.handlers import Listener, Request, Route
from diatlas.views.html.fields import LONGEST_TEXT, Typed
from diatlas.views.html.markup import component, markup, tag
from diatlas.views.page import Page
from diatlas.views.view import View

RequestT = TypeVar("RequestT", bound=Request)


class _FormRequest(Request):
    """A form's entries. They describe a patient, so they travel in the body, and stay out of the cache."""

    typed: dict[str, Annotated[str, Field(max_length=LONGEST_TEXT)]] = Field(max_length=1000)
    at: float = 0
    """When the browser asked. The answer repeats it, so that a late one is not taken for the latest."""

    @property
    def filled(self) -> Typed:
        return {name: text.strip() for name, text in self.typed.items() if text.strip()}


def add_handlers(app: Dash, page: Page) -> None:
    if page.answer:
        _add_form(app, page, page.answer)
    in_browser: Any = app.clientside_callback
    for each in page.handlers:
        if isinstance(each, Listener):
            script = ClientsideFunction(each.namespace, each.function)
            event = Input(each.component, each.event)
            in_browser(script, event, State(each.component, "id"), prevent_initial_call=True)
        else:
            _add_route(app, page, each)


def posted(kind: type[RequestT]) -> RequestT:
    """The body of this POST request, which is refused if it is not of the kind."""
    try:
        return kind.model_validate_json(request.get_data())
    except ValidationError:
        abort(400)


def _stored(kind: type[RequestT], data: object) -> RequestT:
    try:
        return kind.model_validate(data)
    except ValidationError:
        raise PreventUpdate from None


def _add_route(app: Dash, page: Page, route: Route) -> None:
    @viewers_may
    def reply() -> Response:
        asked = posted(route.request) if route.request else None
        with in_turn():
            screen = screen_at(page, asked.search if asked else None)
            answer = abort(404) if screen.state else route.answer(screen.view, asked)
        return abort(400) if answer is None else Response(orjson.dumps(answer), mimetype="application/json")

    methods = ["POST" if route.request else "GET"]
    app.server.add_url_rule(f"/{route.path}", route.path.replace("/", "_"), reply, methods=methods)


def _add_form(app: Dash, page: Page, answer: Callable[[View, Typed], Sequence[Any]]) -> None:
    store, output = f"{page.path}-asked", Output(f"{page.path}-answer", "children")
    in_browser: Any = app.clientside_callback
    in_browser(ClientsideFunction("forms", "refill"), Input(store, "id"))
    arrived = Input(output.component_id, "children")
    in_browser(ClientsideFunction("forms", "answered"), arrived, prevent_initial_call=True)

    @app.callback(output, Input(store, "data"), prevent_initial_call=True)
    def reply(data: object) -> list[Any]:
        asked = _stored(_FormRequest, data)
        screen = screen_at(page, asked.search)
        try:
            blocks = [markup(screen.state)] if screen.state else answer(screen.view, asked.filled)
        except InputError as error:
            blocks = [markup(tag("p.notice", str(error), role="alert"))]
        stamp = component("diatlas", "Markup", tree=[], asked_at=asked.at)
        return draw_blocks([*blocks, stamp], page, screen.view, typed=True)

    @viewers_may
    def numbers(name: str) -> Response:
        asked = posted(_FormRequest)
        screen = screen_at(page, asked.search)
        blocks = [] if screen.state else answer(screen.view, asked.filled)
        return send_numbers(blocks, name, page, screen.view)

    path = f"/numbers/{page.path}/<name>.csv"
    app.server.add_url_rule(path, f"{page.path}_answer", numbers, methods=["POST"])
