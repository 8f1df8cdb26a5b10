"""The patients of a selection, in order, with what the list says of each."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
import pandas as pd

from diatlas.models.analysis import Array
from diatlas.models.latest.results import LatestResults
from diatlas.records.reader.cells import categorical
from diatlas.views.groups import Groups, Population, letter
from diatlas.views.latest.facets import STATUSES, slope_unit
from diatlas.views.latest.records import (
    drugs_of,
    everyone_of,
    followed_of,
    prescribed_classes,
    results_of,
    tested_variables,
)
from diatlas.views.registry import filtering_groups
from diatlas.views.trajectories.population import population_of
from diatlas.views.trajectories.standing.loading import has_later_records, standing_of
from diatlas.views.view import View
from diatlas.views.wording import titled

SORT, ADD = "sort", "add"
_USUAL = ("hba1c", "egfr", "bmi", "sbp")


@dataclass(frozen=True)
class Order:
    """A way to sort the list. `values` gives one for everyone in the records, or NaN."""

    label: str
    values: Callable[[], Array]


@dataclass(frozen=True, eq=False)
class PatientList:
    """Those who pass the filters of `groups`, whether or not they are in a group."""

    view: View
    groups: Groups[Population]

    @cached_property
    def results(self) -> dict[str, LatestResults]:
        """The variables that have a column: those filtered by, the reader's own choice, and the usual."""
        offered, parts = tested_variables(self.view), (key.partition(".") for key in self.groups.chosen)
        filtered = [name for kind, _, name in parts if kind in ("latest", "slope", "tested")]
        sorting = self.view.own.get(SORT, [""])[0].partition(".")[2]
        wanted = {*filtered, *self.view.own.get(ADD, ()), sorting} & offered.keys()
        spare = [
            name for name in dict.fromkeys([*_USUAL, *offered]) if name in offered and name not in wanted
        ]
        wanted |= set(spare[: max(len(_USUAL) - len(wanted), 0)])
        return {name: results_of(self.view)[name] for name in offered if name in wanted}

    @cached_property
    def groupings(self) -> list[tuple[Groups[Population], Array]]:
        """Each grouping, with everyone's group in it, or -1. Nothing is pooled: these are single patients."""
        found = filtering_groups(self.view)
        return [(each, np.append(each.labels, -1)[each.population.positions]) for each in found]

    def standing(self, rows: Array | None = None) -> pd.DataFrame:
        """The standing, by row in the records: of all the clustered, or of those among these `rows`."""
        population = population_of(self.view)
        at = None if rows is None else population.positions[rows][population.positions[rows] >= 0]
        table = standing_of(self.view, at).table
        return table.set_axis(population.in_records if at is None else population.in_records[at])

    @cached_property
    def orders(self) -> dict[str, Order]:
        """By their key in the address."""
        view, orders = self.view, {}
        for name, each in self.results.items():
            label = each.variable.label
            orders[f"latest.{name}"] = Order(label, partial(getattr, each, "value"))
            if each.variable.kind == "numeric":
                orders[f"slope.{name}"] = Order(f"{label} slope", partial(_rates, each))
            orders[f"tested.{name}"] = Order(f"{label} date", partial(getattr, each, "day"))
        orders["id"] = Order("Id", lambda: np.arange(everyone_of(view).size))
        orders["age"] = Order("Age", lambda: everyone_of(view).age)
        if prescribed_classes(view):
            orders["changed"] = Order("Last change of treatment", lambda: drugs_of(view).unchanged_since)
        for groups, labels in self.groupings:
            orders[groups.key] = Order(groups.title, partial(_known, labels))
        if has_later_records(view):
            orders["moved"] = Order("Chance of having moved", self._chances)
        return orders

    def _chances(self) -> Array:
        return self.standing()["chance_moved"].reindex(range(everyone_of(self.view).size)).to_numpy()

    @cached_property
    def order(self) -> tuple[str, bool]:
        """The key that the list is sorted by, and whether from the highest. By default, the first column."""
        asked = self.view.choice(SORT, [sign + key for key in self.orders for sign in ("-", "")])
        return asked.removeprefix("-"), asked.startswith("-")

    @cached_property
    def rows(self) -> Array:
        """The patients' rows in the records, in order. Ties go by id, and unknown values come last."""
        (key, falling), rows = self.order, np.sort(self.groups.population.in_records[self.groups.passing])
        values = self.orders[key].values()[rows].astype(float)
        return np.asarray(rows[np.argsort(-values if falling else values, kind="stable")])

    def table(self) -> pd.DataFrame:
        """Every patient of the list, with unrounded values in the reader's units."""
        people, rows = everyone_of(self.view), self.rows
        columns = {
            "patient_id": people.ids.array[rows],
            "status": categorical(followed_of(self.view).status[rows], list(STATUSES)),
            "sex": people.sex.array[rows],
            "age": np.floor(people.age[rows]),
        }
        parts = (self._group_columns(), self._result_columns(), self._drug_columns())
        return pd.DataFrame(columns | {name: column for part in parts for name, column in part})

    def _group_columns(self) -> Iterator[tuple[str, object]]:
        for groups, labels in self.groupings:
            yield (
                groups.key,
                categorical(labels[self.rows], list(map(groups.apart().full_name, range(groups.k)))),
            )
        if has_later_records(self.view):
            found = self.standing().reindex(self.rows)
            cluster = found["latest_cluster"].fillna(-1).to_numpy(int)
            yield "standing", found["standing"].array
            yield "latest_cluster", categorical(cluster, list(map(letter, range(cluster.max(initial=0) + 1))))
            yield "chance_moved", found["chance_moved"].to_numpy()

    def _result_columns(self) -> Iterator[tuple[str, object]]:
        for name, each in self.results.items():
            variable, value = each.variable, each.value[self.rows]
            unit, rate = variable.unit(si=self.view.si), slope_unit(variable, si=self.view.si)
            if variable.levels:
                yield name, categorical(np.nan_to_num(value, nan=-1).astype(int), variable.levels)
            else:
                yield titled(name, unit.symbol), unit.shown(value)
            if each.beyond.any():
                yield f"{name}_limit", np.array(["", "over", "under"])[each.beyond[self.rows]]
            yield f"{name}_date", pd.to_datetime(each.day[self.rows], unit="D")
            if variable.kind == "numeric":
                trend = np.nan_to_num(each.slopes.direction[self.rows] + 1, nan=-1).astype(int)
                yield titled(f"{name}_slope", rate.symbol), rate.shown(each.slopes.rate[self.rows])
                yield f"{name}_trend", categorical(trend, ("falling", "flat", "rising"))

    def _drug_columns(self) -> Iterator[tuple[str, object]]:
        if classes := prescribed_classes(self.view):
            drugs = drugs_of(self.view)
            yield from ((f"taking_{name}", drugs.taking[name][self.rows]) for name in classes)
            yield "treatment_changed", pd.to_datetime(drugs.changed[self.rows], unit="D")


def _known(labels: Array) -> Array:
    return np.where(labels >= 0, labels, np.nan)


def _rates(results: LatestResults) -> Array:
    return results.slopes.rate
