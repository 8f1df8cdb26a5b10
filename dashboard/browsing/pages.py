"""A reader's pages: the tabs that the report draws on, with only their released charts."""

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial
from itertools import dropwhile

from diatlas.dashboard.pages import NAVIGATION
from diatlas.views.analysis import Chapter
from diatlas.views.chart import Chart
from diatlas.views.disclosure.small_groups import ROUNDED_TO
from diatlas.views.facets import Query
from diatlas.views.html.controls import menu, option, verdict_label
from diatlas.views.html.markup import Tag, tag
from diatlas.views.overlap.page import chapters as overlap_chapters
from diatlas.views.page import Declared, Heading, Page, PageContent, Tab
from diatlas.views.registry import VIEWS
from diatlas.views.summary.page import chapters as summary_chapters
from diatlas.views.trajectories.browsing import FILTERED_CHARTS, FINDINGS, cells_of
from diatlas.views.trajectories.view import VIEW as TRAJECTORIES
from diatlas.views.view import View, per_run


@dataclass(frozen=True)
class _Offered:
    """A block that has a rule for release, with the only settings in which a reader may see it."""

    declared: Declared
    variants: Mapping[str, Query]
    filtered: bool
    finding: Callable[[View, Chart], str] | None

    def chosen(self, own: Query) -> str:
        """The label of the variant that agrees most with an address, or else of the first."""
        return max(
            self.variants, key=lambda label: sum(own.get(k) == v for k, v in self.variants[label].items())
        )


@per_run
def navigation_of(view: View, _ended: tuple[str, ...], *, si: bool) -> dict[str, list[Page]]:
    """The pages that have something to show a reader, under their headings."""
    view = replace(view, shared={"units": ["si"]} if si else {})
    chapters = [each for own in VIEWS.values() if view.has(own.analysis) for each in own.chapters(view)]
    chapters += [*summary_chapters(view), *overlap_chapters(view)]
    chapter_of = {tab: each for each in chapters for tab in each.tabs}
    navigation: dict[str, list[Page]] = {}
    for heading, pages in NAVIGATION.items():
        for page in pages:
            if tabs := list(_tabs(page, chapter_of, view)):
                own = Page(
                    page.path,
                    page.title,
                    tabs,
                    page.analysis,
                    stand_ins=page.stand_ins,
                    gives_verdict=page.gives_verdict,
                )
                navigation.setdefault(heading, []).append(own)
    return navigation


def _tabs(page: Page, chapter_of: Mapping[Tab, Chapter], view: View) -> Iterator[Tab]:
    filtered, findings = (FILTERED_CHARTS, FINDINGS) if page in TRAJECTORIES.pages else ((), {})
    for tab in page.tabs:
        if tab not in chapter_of or not tab.offered(view):
            continue
        offered = [
            _Offered(each, variants, each.name in filtered, findings.get(each.name))
            for each in tab.declared
            if each.release and (variants := _drawable(each, view))
        ]
        if any(each.declared.name for each in offered):
            controls = {key: None for each in offered for own in each.variants.values() for key in own}
            content = partial(_content, chapter_of[tab], offered)
            yield Tab(tab.key, tab.title, content, tuple(controls), any(each.filtered for each in offered))


def _drawable(declared: Declared, view: View) -> dict[str, Query]:
    """A block's variants, from the first of which the gate leaves something."""

    def is_empty(variant: tuple[str, Query]) -> bool:
        try:
            return declared.released(replace(view, own=variant[1])) is None
        except Exception:  # its own tab will fail, and log why; the others must not
            return False

    return dict(dropwhile(is_empty, (declared.variants(view) if declared.variants else {"": {}}).items()))


def _content(chapter: Chapter, offered: list[_Offered], view: View) -> PageContent:
    blocks: list[Chart | Heading] = []
    picked: list[Mapping[str, Query]] = []
    finding = ""
    for each in offered:
        own = _view_for(each, view)
        block = None if own.groups and not own.groups.clusters else each.declared.released(own)
        if isinstance(block, Heading):
            blocks.append(replace(block, controls=None))
        elif block:
            finding = finding or (each.finding(own, block) if each.finding else "")
            picker = None if each.variants in picked else _picker(each, view.own)
            blocks.append(_card(block, each, picker, view))
            picked.append(each.variants)
    if not any(isinstance(each, Chart) for each in blocks):
        lead = tag("div.toolbar", _picker(offered[-1], view.own))
        return PageContent("There are too few of these patients to show.", lead=lead)
    return PageContent(finding, blocks) if finding else _from_chapter(chapter, blocks, view)


def _view_for(offered: _Offered, view: View) -> View:
    """All that a chart is given of the reader's address: the units, its variant and any safe selection."""
    variant, groups = offered.variants[offered.chosen(view.own)], None
    if offered.filtered and view.groups and view.groups.chosen:
        cells = cells_of(view)
        groups = cells.selection(cells.valid(view.shared), si=view.si, chart=offered.declared.name)
    return replace(view, shared=view.keeping("units"), own=variant, groups=groups)


def _from_chapter(chapter: Chapter, blocks: list[Chart | Heading], view: View) -> PageContent:
    """The chapter's finding, with its grounds on a page's first tab. A later one may answer a question."""
    first, *rest = blocks
    if "show" not in view.own:
        verdict = verdict_label(chapter.verdict) if chapter.verdict else None
        return PageContent(chapter.finding, blocks, chapter.reason and tag("p.lead", verdict, chapter.reason))
    if isinstance(first, Heading) and first.answer:
        answer, *grounds = re.split(r"(?<=\.) (?=[A-Z])", first.answer, maxsplit=1)
        return PageContent(f"{first.title} {answer}", rest, [tag("p.lead", each) for each in grounds])
    return PageContent(chapter.finding, blocks)


def _card(chart: Chart, offered: _Offered, picker: Tag | None, view: View) -> Chart:
    unfollowed = bool(view.groups and view.groups.chosen and not offered.filtered)
    return replace(
        chart,
        denominator=chart.denominator + " · whatever the filters" * unfollowed,
        context=f"{chart.context}\nCounts are rounded to {ROUNDED_TO}".strip(),
        filtered=offered.filtered,
        controls=picker,
    )


def _picker(offered: _Offered, own: Query) -> Tag | None:
    if len(offered.variants) < 2:
        return None
    chosen, unset = offered.chosen(own), {key: "" for query in offered.variants.values() for key in query}
    options = (
        option(unset | {key: values[0] for key, values in query.items()}, label, chosen=label == chosen)
        for label, query in offered.variants.items()
    )
    face = [tag("span.muted", "Show"), tag("span.chosen", chosen)]
    return menu(f"Show in {offered.declared.name.replace('-', ' ')}", face, options, style="closes")
