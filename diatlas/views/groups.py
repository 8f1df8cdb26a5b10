"""Patients in groups. Filters, Table 1, the overlap and every comparison read only this."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Concatenate, Generic, ParamSpec, Self, TypeVar, cast

import numpy as np
import pandas as pd

from diatlas.models.analysis import Array
from diatlas.store.run_cache import NO_RUN_CACHE, RunCache
from diatlas.views.disclosure.small_groups import count_by_cluster, headcount, is_small, label_counts, nearest
from diatlas.views.facets import Facet, Levels, Query, Span, column_facets, in_words, measure_facets
from diatlas.views.marks import POOL_MARK, mark, prefixes
from diatlas.views.marks import letter as letter
from diatlas.views.measures import Measure, Role
from diatlas.views.own_columns import OwnColumn, describing_columns
from diatlas.views.verdicts import Judgement
from diatlas.views.wording import listed

_MOSTLY = 4  # a pool of over so many times the limit is mostly its one large group


@dataclass(frozen=True, eq=False)
class GroupLevels(Levels):
    """The filter by a grouping. An address names a group by its letter, or by its mark."""

    marks: dict[str, str]
    """By letter."""

    def valid(self, asked: Sequence[str]) -> list[str]:
        return [option for option in self.options if option in asked or self.marks[option] in asked]


class Population:
    """The patients of one analysis, and what describes them. It is built once, and shared by all readers.

    Args:
        patients: the records' table of patients.
        rows: each of the analysis's patients' row in that table.
        measures: each has a value per patient of the analysis.
        limit: the size of the largest group that is withheld.
        filter_by: the measures that may become filters. By default, all.
        run_cache: this population's own place for what is slow to derive.
    """

    def __init__(
        self,
        patients: pd.DataFrame,
        rows: Array,
        measures: Iterable[Measure],
        limit: int,
        filter_by: Iterable[Measure] | None = None,
        run_cache: RunCache = NO_RUN_CACHE,
    ) -> None:
        self.in_records, self.size, self.limit, self.run_cache = rows, len(rows), limit, run_cache
        self.measures = {measure.name: measure for measure in measures}
        filtering = self.measures.values() if filter_by is None else filter_by
        self.ids, self.positions, facets, self.columns = run_cache.under(limit).keep(
            _described, patients, rows, filtering, limit
        )
        self.facets: list[Facet] = [*facets]

    def with_role(self, *roles: Role) -> list[Measure]:
        return [measure for role in roles for measure in self.measures.values() if measure.role == role]


def _described(
    patients: pd.DataFrame, rows: Array, filter_by: Iterable[Measure], limit: int
) -> tuple[Any, Array, list[Levels | Span], list[OwnColumn]]:
    """The ids in these rows; each record's position among them, or -1; their filters; and their columns."""
    own, positions = patients.iloc[rows], np.full(len(patients), -1)
    positions[rows] = np.arange(len(rows))
    facets = [*measure_facets(filter_by), *column_facets(own, limit)]
    return own["patient_id"], positions, facets, list(describing_columns(own, limit))


PopulationT = TypeVar("PopulationT", bound=Population, covariant=True)


@dataclass(frozen=True, eq=False)
class Groups(Generic[PopulationT]):
    """A population in named groups, and the part of it that passes a reader's filters.

    Groups with too few matching patients are pooled, with the next smallest if they are still too few. The
    pool stands in the place of one of them, whose mark gains a plus.
    """

    population: PopulationT
    labels: Array
    """Each patient's position in `names`, or -1 for someone in no group."""
    names: Sequence[str]
    title: str = "Groups"
    noun: str = "group"
    """One of them, in a sentence."""
    key: str = "cluster"
    """The key of the address that filters by group."""
    verdict: str = ""
    """Empty unless the groups are clusters that were tested."""
    reason: str = ""
    address: Query = field(default_factory=dict)
    """The part of the address that chose these groups and follows the reader, such as their number."""
    si: bool = False
    asked: Query = field(default_factory=dict)
    """The reader's filters. Those that are not valid here are left out."""
    more_facets: Sequence[Facet] = ()
    unapplied: Sequence[str] = ()
    """The keys of filters that the filter bar counts, and the charts ignore."""
    cluster_verdicts: Mapping[int, Judgement] = field(default_factory=dict)
    """Each group's own verdict. Empty where they were not judged one by one, as in a run of format 1."""
    pools: bool = True
    """Without pooling, a small group is not shown, and enters no total."""
    prefix: str = ""
    """What their marks begin with, if not the first two letters of `title`."""

    def filtered(self, asked: Query) -> Self:
        return replace(self, asked=asked)

    def among(self, patients: Array) -> Self:
        """These groups with only some of their patients, and so pooled afresh."""
        return replace(self, labels=np.where(patients, self.labels, -1))

    def apart(self) -> Self:
        """These groups with none pooled, so that a small one is left out."""
        return replace(self, pools=False)

    def beside_fit(self) -> Self:
        """These groups, for a page that has the fit's own numbers for each. Where one of those is small, a
        pool or an exact total would give it away."""
        sizes = np.bincount(self.labels[self.labels >= 0])
        return self.apart() if is_small(sizes, self.limit).any() else self

    @property
    def k(self) -> int:
        return len(self.names)

    @property
    def mark_prefix(self) -> str:
        """Empty for the trajectory clusters, which alone are marked by letter."""
        return self.prefix or ("" if self.key == "cluster" else prefixes([self.title])[0])

    @cached_property
    def marks(self) -> list[str]:
        """Each group's own mark, before any pooling."""
        return [mark(self.mark_prefix, cluster) for cluster in range(self.k)]

    @property
    def limit(self) -> int:
        return self.population.limit

    @cached_property
    def facets(self) -> list[Facet]:
        options = {letter(cluster): name for cluster, name in enumerate(self.names)}
        marks = dict(zip(options, self.marks, strict=True))
        own = GroupLevels(self.key, self.noun.capitalize(), "Cluster", options, self.labels, marks)
        return [*[own] * (self.k > 1), *self.population.facets, *self.more_facets]

    @cached_property
    def chosen(self) -> dict[str, list[str]]:
        """The valid filters, by key."""
        valid = {
            facet.key: facet.valid(self.asked[facet.key]) for facet in self.facets if facet.key in self.asked
        }
        return {key: values for key, values in valid.items() if values}

    @cached_property
    def filters(self) -> dict[str, list[str]]:
        """The valid filters that the charts follow."""
        return {key: values for key, values in self.chosen.items() if key not in self.unapplied}

    @cached_property
    def passing(self) -> Array:
        """Per patient: whether they pass the filters, in a group or not."""
        keep = np.ones(self.population.size, bool)
        for facet in self.facets:
            if facet.key in self.filters:
                keep &= facet.keeps(self.filters[facet.key])
        return keep

    @cached_property
    def matching(self) -> Array:
        """Per patient: whether they pass the filters and are in a group."""
        return np.asarray(self.passing & (self.labels >= 0))

    @cached_property
    def own_sizes(self) -> Array:
        """Per group: its matching patients, before any pooling. No page may print these."""
        return np.bincount(self.labels.compress(self.matching), minlength=self.k)

    @cached_property
    def pool(self) -> list[int]:
        """The groups that are shown as one, in the place of the first."""
        sizes, small = self.own_sizes, is_small(self.own_sizes, self.limit)
        if not self.pools or not small.any() or sizes.sum() <= self.limit:
            return []
        few = np.flatnonzero(small).tolist()
        if sizes[few].sum() > self.limit:
            return few
        large = int(np.where(sizes > self.limit, sizes, np.inf).argmin())
        # In a small pool, knowing which group is the large one would tell the others' size.
        return [large, *few] if sizes[[large, *few]].sum() > _MOSTLY * self.limit else sorted([large, *few])

    def is_mixed(self, cluster: int) -> bool:
        """Whether it is in a pool that no one group's name, traits or verdict would describe."""
        if cluster not in self.pool:
            return False
        first = self.pool[0]
        return bool(self.own_sizes[first] <= self.limit or self.sizes[first] <= _MOSTLY * self.limit)

    def judgement(self, cluster: int) -> Judgement | None:
        """The verdict under which a group is shown, if it has one."""
        return None if self.is_mixed(cluster) else self.cluster_verdicts.get(cluster)

    @cached_property
    def pooled_labels(self) -> Array:
        """The `labels`, with the pool as one group."""
        return self._places.astype(self.labels.dtype).take(self.labels) if self.pool else self.labels

    @cached_property
    def _places(self) -> Array:
        """Per group, the one in whose place it is shown; and last -1, which the label -1 picks."""
        return np.array([*(self.pool[0] if at in self.pool else at for at in range(self.k)), -1])

    @cached_property
    def sizes(self) -> Array:
        """Per group: its matching patients. The first of a pool has them all."""
        return np.bincount(self._places[:-1], self.own_sizes, self.k).astype(int)

    @cached_property
    def small(self) -> Array:
        """Per group: whether it is left out, as too few match and no pool takes them."""
        return is_small(self.sizes, self.limit)

    @cached_property
    def clusters(self) -> list[int]:
        """The groups that are shown."""
        return [int(cluster) for cluster in np.flatnonzero((self.sizes > 0) & ~self.small)]

    @cached_property
    def shown_labels(self) -> Array:
        """Each patient's group, or `k` for those who are not shown."""
        places = np.append(self.k, np.where(self.small, self.k, self._places[:-1]))
        return np.asarray(places.take((self.labels + 1) * self.passing))

    @cached_property
    def shown(self) -> Array:
        """Per patient: whether they are shown."""
        return self.shown_labels < self.k

    @cached_property
    def record_labels(self) -> Array:
        """The `pooled_labels` of everyone in the records, with -1 for those outside the population."""
        return np.append(self.pooled_labels, -1).take(self.population.positions)

    @property
    def labels_by_id(self) -> "pd.Series[int]":
        """The labels of those who are in a group."""
        grouped = self.labels >= 0
        return pd.Series(self.labels[grouped], self.population.ids[grouped].astype("str")).astype(int)

    @cached_property
    def patients(self) -> int:
        """The number of patients who are shown."""
        return int(self.sizes[self.clusters].sum())

    @property
    def rounded_patients(self) -> str:
        """A denominator for the report: the sum of the shown groups' rounded sizes, in words."""
        return f"{nearest(self.sizes[self.clusters]).sum():,.0f} patients"

    @property
    def _counted_labels(self) -> Array:
        """The groups that a total must not give away. Where small ones are pooled, all count as one."""
        return np.minimum(self.labels, 0) if self.pools else self.labels

    @cached_property
    def everyone(self) -> str:
        """The number of patients, whatever the filters, in words that give no small group away."""
        labels = self._counted_labels
        sizes, ungrouped = label_counts(labels)[1:], labels < 0
        counted = self.patients + np.count_nonzero(ungrouped & self.passing)
        if counted and is_small(
            sizes[sizes > self.limit].sum() + np.count_nonzero(ungrouped) - counted, self.limit
        ):
            return f"over {counted:,}"  # the filters leave out only a few
        return count_by_cluster(labels, self.limit)

    def headcounts(self) -> tuple[str, str]:
        """The n and N of the filter bar's "n of N"."""
        if self.filters == self.chosen:
            return count_by_cluster(self._counted_labels.compress(self.passing), self.limit), self.everyone
        # The page that draws a filter compares those inside it with those outside, across the groups.
        inside = int((replace(self, unapplied=()).passing & self.shown).sum())
        if is_small(self.patients - inside, self.limit):
            return "most" if inside > self.limit else "some", self.everyone
        return headcount([inside], self.limit), self.everyone

    def filters_in_words(self) -> str:
        facets = (facet for facet in self.facets if facet.key in self.chosen)
        return "; ".join(in_words(facet, self.chosen[facet.key]) for facet in facets)

    def letter(self, cluster: int) -> str:
        """The mark under which a group's patients are shown."""
        return self.marks[self.pool[0]] + POOL_MARK if cluster in self.pool else self.marks[cluster]

    def name(self, cluster: int) -> str:
        """The name under which a group's patients are shown."""
        if cluster not in self.pool:
            return self.names[cluster]
        letters = [self.marks[each] for each in self.pool]
        if self.is_mixed(cluster):
            return f"{' + '.join(letters)}, pooled"
        return f"{self.names[self.pool[0]]}, pooled with {listed(letters[1:])}"

    def full_name(self, cluster: int) -> str:
        return f"{self.letter(cluster)} · {self.name(cluster)}"

    @property
    def titles(self) -> dict[str, str]:
        """The full names of the groups that are shown, by mark."""
        return {self.letter(cluster): self.full_name(cluster) for cluster in self.clusters}

    @property
    def legend(self) -> dict[str, str]:
        """The names of the groups that are shown, by mark."""
        return {self.letter(cluster): self.name(cluster) for cluster in self.clusters}

    @property
    def letters(self) -> list[str]:
        """The marks of the groups that have any matching patient, shown or not."""
        return [self.letter(int(cluster)) for cluster in np.flatnonzero(self.sizes)]

    @property
    def present(self) -> int:
        """The number of groups that the patients shown are in, counting each in the pool."""
        return len({*self.clusters, *self.pool})

    def decimals(self, measure: str) -> int:
        return self.population.measures[measure].unit(si=self.si).decimals

    @cached_property
    def tables(self) -> dict[object, Any]:
        """The results of functions under `per_selection`."""
        return {}


GroupsT = TypeVar("GroupsT", bound=Groups[Population])
P = ParamSpec("P")
T = TypeVar("T")


def per_selection(compute: Callable[Concatenate[GroupsT, P], T]) -> Callable[Concatenate[GroupsT, P], T]:
    """Keeps a function's results on the filtered groups, so that a finding and its charts share one table."""

    def recall(groups: GroupsT, /, *args: P.args, **named: P.kwargs) -> T:
        key = compute, *args, *named.items()
        if key not in groups.tables:
            groups.tables[key] = compute(groups, *args, **named)
        return cast(T, groups.tables[key])

    return recall
