"""The numbers of Table 1 and of a profile: a row per measure and group shown, and one for them all."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from diatlas.models.analysis import Array
from diatlas.models.group_statistics import QUARTILES, Moments, group_statistics, with_total
from diatlas.models.group_tests import SIGNIFICANT, anova, rank_tests
from diatlas.views.disclosure.small_groups import (
    EVERYONE,
    GIVES_AWAY,
    SMALL_GROUP,
    Sacrifice,
    Summary,
    blurred,
    is_small,
    protect,
)
from diatlas.views.disclosure.ties import singled_out_in_groups
from diatlas.views.groups import Groups, Population
from diatlas.views.marks import in_letters
from diatlas.views.measures import Measure

SEXES = {"women": 1.0, "men": 0.0}
KEYS = ("measure", "label", "role", "statistic", "unit", "sex", "cluster")
_TESTS = {"mean": "ANOVA", "median": "Kruskal-Wallis", "share": "chi-squared"}
_AVERAGES: dict[str, Callable[[Array], Any]] = {"mean": np.nanmean, "median": np.nanmedian}
_FEW_OF_TOTAL = 0.1


class Line(NamedTuple):
    """A line of the table: a measure, with a value or NaN for each patient."""

    measure: Measure
    values: Array
    sex: str = EVERYONE


def sexes(groups: Groups[Population]) -> dict[str, Array]:
    """Who is a woman and who a man, where both are shown."""
    women = groups.population.measures.get("patient.women")
    who = {sex: women.overall == code for sex, code in SEXES.items()} if women else {}
    return who if all(among[groups.shown].any() for among in who.values()) else {}


def by_sex(measure: Measure, values: Array, who: Mapping[str, Array]) -> list[Line]:
    """A line for everyone, and one for each sex in `who`."""
    return [Line(measure, values), *(Line(measure, np.where(who[sex], values, np.nan), sex) for sex in who)]


def profile(groups: Groups[Population], measures: Iterable[Measure], **options: Any) -> Summary:
    """Describes each measure's `overall` values. `options` are those of `describe`."""
    return describe(groups, [Line(measure, measure.overall) for measure in measures], **options)


def profile_by_sex(groups: Groups[Population], measures: Iterable[Measure]) -> Summary:
    """A `profile` of women and of men, protected so that neither can be had by subtraction."""
    who = sexes(groups)
    lines = [line for measure in measures for line in by_sex(measure, measure.overall, who)]
    return describe(groups, lines).without("sex", EVERYONE)


@np.errstate(invalid="ignore", divide="ignore")
def describe(
    groups: Groups[Population],
    lines: Sequence[Line],
    *,
    total: bool = True,
    quantiles: Mapping[str, float] = QUARTILES,
    private: bool = True,
) -> Summary:
    """Describes the lines in the reader's units, with shares in per cent and small groups withheld.

    `difference` is a group's standardised difference from the others that are shown. A mean that would
    single out a few patients is withheld too, unless `private` is off.
    """
    units = [line.measure.unit(si=groups.si) for line in lines]
    names = [
        (each.name, each.label, each.role, each.statistic, unit.symbol * (each.statistic != "count"), sex)
        for (each, _, sex), unit in zip(lines, units, strict=True)
    ]
    variables = [(line.values, line.measure.statistic) for line in lines]
    numbers, moments = group_statistics(variables, groups.shown_labels, groups.clusters, quantiles)
    share, counted = (np.array([[kind == each] for _, kind in variables]) for each in ("share", "count"))
    factor = np.select([share, counted], [100, 1], [[unit.factor] for unit in units])
    offset = np.where(share | counted, 0, [[unit.offset] for unit in units])
    numbers |= {name: factor * numbers[name] + offset for name in quantiles} | {"sd": factor * numbers["sd"]}
    numbers["difference"] = np.where(counted, np.nan, _differences(moments, share, groups.limit))
    if private:
        numbers["singled_out"] = _singled_out(groups, lines, [numbers[name] for name in quantiles])

    columns = [*groups.titles, *[EVERYONE] * total]
    table = dict(zip(KEYS, np.array(names, object).T.repeat(len(columns), axis=1), strict=False))
    table["cluster"] = np.array(columns * len(lines), object)
    table |= {name: grid[:, : len(columns)].ravel() for name, grid in numbers.items()}
    totals: dict[str, Sacrifice] = {"sex": "parts", "cluster": "total"}
    if not total:
        del totals["cluster"]
    summary = protect(table, groups.limit, keys=KEYS, totals=totals, from_blurred=["difference"])
    summary = _without_withheld_means(summary, moments)
    if not total:
        return summary
    near = factor * _totals_of_shown(groups, lines, summary)[:, None] + offset
    return summary.assign(value_of_shown=np.where(np.equal(columns, EVERYONE), near, np.nan).ravel())


def _totals_of_shown(groups: Groups[Population], lines: Sequence[Line], summary: Summary) -> Array:
    """Per line: the mean or median of the cells that are shown, where the total is withheld for the sake of
    a few patients. It stands in for that total, and tells nothing of them."""
    reasons, patients = (summary.column(name).reshape(len(lines), -1) for name in ("withheld", "patients"))
    found = np.full(len(lines), np.nan)
    for at in np.flatnonzero(reasons[:, -1] == GIVES_AWAY).tolist():
        (measure, values, _), shown = lines[at], reasons[at, :-1] == ""
        most = np.where(reasons[at, :-1] == SMALL_GROUP, groups.limit, patients[at, :-1])[~shown].sum()
        if measure.statistic in _AVERAGES and most < _FEW_OF_TOTAL * patients[at, :-1][shown].sum():
            among = np.isin(groups.shown_labels, np.compress(shown, groups.clusters))
            found[at] = _AVERAGES[measure.statistic](values[among])
    return found


def _singled_out(groups: Groups[Population], lines: Sequence[Line], quantiles: Sequence[Array]) -> Array:
    """The patients `singled_out` in each cell. Quantiles that are all the same value single out nobody."""
    members = [np.flatnonzero(groups.shown_labels == each) for each in groups.clusters]
    members.append(np.flatnonzero(groups.shown))
    counts = np.full((len(lines), len(members)), np.nan)
    averaged = [at for at, line in enumerate(lines) if line.measure.statistic in _AVERAGES]
    counts[averaged] = singled_out_in_groups([lines[at].values for at in averaged], members, groups.limit)
    return np.where(np.ptp(quantiles, axis=0) == 0, np.nan, counts)


def _without_withheld_means(summary: Summary, moments: Moments) -> Summary:
    """Takes the standardised differences again without the withheld means, which they would give away."""
    lines, groups = moments.patients[:, :-1].shape
    hidden = (summary.column("withheld") != "") & (summary.column("statistic") == "mean")
    if not hidden.any():
        return summary
    hidden = hidden.reshape(lines, -1)
    again = Moments(*with_total(np.array(moments)[..., :-1] * ~hidden[:, :groups])).difference(1)
    before = summary.column("difference").reshape(lines, -1)
    changed = hidden[:, :groups].any(axis=1, keepdims=True) & ~np.isnan(before)
    return summary.assign(difference=np.where(changed, again[:, : before.shape[1]], before).ravel())


def _differences(moments: Moments, share: Array, limit: int) -> Array:
    """Standardised differences that give away neither a withheld share nor a small rest."""
    patients = moments.patients
    cases = with_total(blurred(moments.sums[:, :-1], patients[:, :-1], limit))
    difference = np.where(share, Moments(patients, cases, cases).difference(0), moments.difference(1))
    return np.where(is_small(patients[:, -1:] - patients, limit), np.nan, difference)


def with_tests(
    summary: Summary, groups: Groups[Population], measures: Iterable[Measure], untested: Collection[str] = ()
) -> Summary:
    """Adds each measure's `test` between the groups and its `p`, and a row's `p_adjusted_` against each other
    group. `differs` has the marks of those from which it differs significantly."""
    tests = {each.name: _test(groups, each) for each in measures if each.name not in untested}
    rows, gap = [], " " * bool(groups.mark_prefix)
    for name, own in zip(summary.column("measure"), summary.column("cluster"), strict=True):
        test, p, pairs = tests.get(name, ("", np.nan, {}))
        others = {other: pairs.get(frozenset((own, other)), np.nan) for other in groups.titles}
        differs = gap.join(other for other in others if others[other] < SIGNIFICANT and p < SIGNIFICANT)
        rows.append((test, p, differs, *others.values()))
    names = ["test", "p", "differs", *(f"p_adjusted_{in_letters(other)}" for other in groups.titles)]
    kinds = [object, float, object, *[float] * len(groups.clusters)]
    columns = zip(names, zip(*rows, strict=True), kinds, strict=True)
    return summary.assign(**{name: np.array(column, kind) for name, column, kind in columns})


def _test(groups: Groups[Population], measure: Measure) -> tuple[str, float, dict[frozenset[str], float]]:
    """The test's name, its p, and each pair's. Small cells stay out, and a withheld share stops the test."""
    known = ~np.isnan(measure.overall)
    cells = {
        groups.letter(each): measure.overall[known & (groups.shown_labels == each)]
        for each in groups.clusters
    }
    counts = [count for values in cells.values() for count in (values.sum(), (1 - values).sum())]
    names = [name for name, values in cells.items() if len(values) > groups.limit]
    if len(names) < 2 or (measure.statistic == "share" and is_small(counts, groups.limit).any()):
        return "", np.nan, {}
    labels = np.repeat(np.arange(len(names)), [len(cells[name]) for name in names])
    test = anova if measure.statistic == "mean" else rank_tests
    p, pairs = test(np.concatenate([cells[name] for name in names]), labels)
    return _TESTS[measure.statistic], p, {frozenset((names[a], names[b])): pairs[a, b] for a, b in pairs}
