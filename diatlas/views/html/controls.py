"""Controls, and the small marks that pages share.

A control only says how it edits the address, and `assets/address.js` does that.
"""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any
from urllib.parse import urlencode

from diatlas.views.figures.style import colour_of, ink_on
from diatlas.views.groups import letter
from diatlas.views.html.markup import Child, Tag, icon, kept, markup, tag
from diatlas.views.measures import HEADINGS, Measure
from diatlas.views.wording import VERDICTS


def link(address: str, *children: Child, style: str = "", **attributes: object) -> Tag:
    """A link within the dashboard, followed without reloading."""
    return tag(f"a.{style}", *children, href=address, data_route="", **attributes)


def setter(changes: Mapping[str, str], *children: Child, style: str = "", **attributes: object) -> Tag:
    """A button that sets keys of the address. An empty value removes its key."""
    return tag(f"button.{style}", *children, type="button", data_set=_query(*changes.items()), **attributes)


@lru_cache(1024)
def _query(*changes: tuple[str, str]) -> str:
    return urlencode(changes)


def switch(key: str, label: str, options: Mapping[str, str], chosen: str) -> Tag:
    """A few options side by side."""
    buttons = (setter({key: value}, text, aria_pressed=value == chosen) for value, text in options.items())
    return tag("div.switch", buttons, role="group", aria_label=label)


def menu(label: str, face: Child, *children: Child, style: str = "") -> Tag:
    """A button that opens a panel. The style `closes` shuts it after a choice; `right` aligns it."""
    summary = tag("summary", face, icon("chevron"))
    return tag(f"details.menu.{style}", summary, tag("div.panel", *children), aria_label=label, key=label)


def option(changes: Mapping[str, str], words: Child, *beside: Child, chosen: bool) -> Tag:
    """A line of a menu, which has a tick if it is the one `chosen`."""
    return setter(changes, tag("span", words), *beside, icon("check"), style="option", aria_pressed=chosen)


def picker(key: str, label: str, groups: Mapping[str, Mapping[str, str]], chosen: str) -> Tag:
    """One of many options, under headings."""
    offered = ((heading, *options.items()) for heading, options in groups.items())
    return kept(lambda: _picker(key, label, groups, chosen), key, label, chosen, *offered)


def _picker(key: str, label: str, groups: Mapping[str, Mapping[str, str]], chosen: str) -> Tag:
    face = next(options[chosen] for options in groups.values() if chosen in options)
    rows = (
        [
            tag("p.heading", heading) if heading else None,
            (option({key: value}, text, chosen=value == chosen) for value, text in options.items()),
        ]
        for heading, options in groups.items()
        if options
    )
    return menu(label, [tag("span.muted", label), tag("span.chosen", face)], rows, style="closes")


def measure_picker(
    key: str, label: str, measures: Sequence[Measure], chosen: str, first: Mapping[str, str] | None = None
) -> Tag:
    groups = {
        heading: {measure.name: measure.label for measure in measures if measure.role == role}
        for role, heading in HEADINGS.items()
    }
    return picker(key, label, {"": first or {}, **groups}, chosen)


def badge(cluster: int) -> Tag:
    """A trajectory cluster's letter on its colour."""
    return colour_badge(letter(cluster))


@lru_cache(256)
def colour_badge(key: str, colour: str = "") -> Tag:
    """A group's key on its colour, which by default is that of the group with this mark."""
    colour = colour or colour_of(key)
    return tag("span.badge", key, style={"background": colour, "color": ink_on(colour)})


def signed_bar(share: float, words: str) -> Tag:
    """A bar to either side of a centre line, for a `share` from -1 to 1."""
    bar = tag("i.for" if share > 0 else "i.against", style={"width": f"{abs(share) / 2:.1%}"})
    return tag("span.contribution", tag("span.signed-bar", bar), words)


def verdict_label(verdict: str) -> Tag:
    return tag(f"span.verdict.{verdict}", VERDICTS[verdict])


def panel(name: str, title: str, caption: str, *children: Child, style: str = "") -> Any:
    """A card that holds controls, not results."""
    head = tag("header", tag("div", tag("h2", title), tag("p.caption", caption) if caption else None))
    return markup(tag(f"section.card.plain.{style}", head, *children, id=name, key=name))


def progress_bar(fraction: float, label: str) -> Tag:
    bar = tag("i", style={"width": f"{max(fraction, 0.02):.1%}"})
    return tag("div.meter", bar, role="progressbar", aria_label=label, aria_valuenow=round(100 * fraction))


def meter(share: float, **style: str) -> Tag:
    """A bar for a `share` from 0 to 1."""
    return tag("span.meter", tag("i", style={"width": f"{share:.1%}", **style}))


def cluster_key(names: Mapping[str, str], *first: Child) -> Tag:
    """The clusters' colours and names, from their names by mark."""
    return tag("ul.key", first, (tag("li", colour_badge(each), name) for each, name in names.items()))
