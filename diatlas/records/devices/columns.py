"""Finds the time, the glucose and the wearer in any table, by its headers and its first rows."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from diatlas.records.cleaning.numbers import bare_numbers
from diatlas.records.cleaning.sensor_columns import BARE_CLOCK, NO_DAY, with_date
from diatlas.records.devices import words
from diatlas.records.devices.apps import App
from diatlas.records.devices.export import says
from diatlas.records.devices.series import groups_of, is_series, is_smooth, minutes_of, numbers_rows
from diatlas.records.devices.words import named
from diatlas.records.plain.synonyms import candidates
from diatlas.records.reader.cells import Array, Column, header_key, recode, texts_of
from diatlas.records.reader.table import Table

MOST_COLUMNS = 100
"""Of those with no telling header, so many are looked at."""
_CLOCK = r".*\d[:.]\d\d.*"
_TIMES_JUDGED = 200


@dataclass(frozen=True)
class SensorColumns:
    """Headers.

    Attributes:
        kinds: those that say what a row is.
        date: where `time` is only a clock time.
        rivals: those that could be the glucose just as well.
        shared: the glucose column holds other things too, so that a row must show that it is glucose.
    """

    glucose: str
    kinds: tuple[str, ...]
    unit: str | None
    shared: bool
    time: str = ""
    date: str | None = None
    person: str | None = None
    rivals: tuple[str, ...] = ()

    def times(self, cells: pd.DataFrame) -> Column:
        return with_date(cells[self.date], cells[self.time]) if self.date else cells[self.time]

    def readings(self, cells: pd.DataFrame) -> tuple[Array, str]:
        """Which rows are readings; and `sensor` or `glucose`, where their cells say as much."""
        which, said = cells[self.glucose].notna().to_numpy(), ""
        kinds = {header: recode(cells[header], header_key) for header in self.kinds}
        for header, kind in kinds.items():
            is_sensor = says(kind, words.SENSOR_ROW) & which
            which = which & ~says(kind, words.BY_HAND_ROW) & ~(says(kind, words.BLOOD_ROW) & is_sensor.any())
            if not said and named([header], words.KIND):
                is_glucose = says(kind, f"{words.GLUCOSE}|{words.GLUCOSE_WORD}") & which
                said = "sensor" if is_sensor.any() else "glucose" if is_glucose.any() else ""
                if self.shared and said:
                    which = which & (is_sensor if said == "sensor" else is_glucose)
        if self.shared and self.unit and not said:
            which, said = which & says(recode(cells[self.unit], header_key), words.UNIT), "glucose"
        return which, said


def person_headers(headers: Sequence[str]) -> list[str]:
    """A vague one such as `ID` comes last, since it may only number the rows."""
    found = [*candidates("cgm", "patient_id", headers), *named(headers, words.PERSON)]
    return sorted(dict.fromkeys(found), key=lambda header: not named([header], words.PERSON))


def find_columns(
    table: Table, app: App | None, stated: dict[str, str], *, sure: bool
) -> SensorColumns | None:
    """None where it holds no sensor's readings.

    Args:
        stated: the study file's role of each header.
        sure: the study file says that these are a sensor's.
    """
    free = [header for header in table.columns if header not in stated]

    def given(role: str, pattern: str = "") -> list[str]:
        return (
            [header for header in stated if stated[header] == role]
            or (pattern and named(free, pattern))
            or []
        )

    glucose = given("glucose", app.glucose if app else "") or words.glucose_headers(free)
    glucose = glucose or named(free, words.VALUE)
    if not glucose:
        return None
    kinds = named(free, app.kind if app and app.kind else f"{words.KIND}|{words.METHOD}")
    people, units = given("patient_id") or person_headers(free), given("unit", words.UNITS)
    times = given("time", app.time if app else "") or named(free, words.TIME) or free
    dates = given("reading_date") or free[:MOST_COLUMNS]
    wanted = list(dict.fromkeys([*glucose, *kinds, *people, *units, *times[:MOST_COLUMNS], *dates]))
    # An app may write all its doses before its first reading.
    cells = table.read(wanted) if app else table.head(wanted)

    glucose = _likeliest(
        [header for header in glucose if _holds_glucose(cells[header]) or app or sure], cells
    )
    if not glucose:
        return None
    unit = next(
        (header for header in units if says(recode(cells[header], header_key), words.UNIT).any()), None
    )
    shared = bool(named(glucose[:1], words.VALUE))
    found = SensorColumns(glucose[0], tuple(kinds), unit, shared, rivals=tuple(glucose[1:]))
    which, rows_say = found.readings(cells)
    if shared and not (rows_say or sure or given("glucose") or words.says_glucose(table.name)):
        return None
    cells = cells[which]
    said = rows_say == "sensor" or words.says_sensor(found.glucose) or table.name in ("cgm", "sensor")

    person = next((header for header in people if cells[header].notna().any()), None)
    if person and not named([person], words.PERSON) and person not in stated and numbers_rows(cells[person]):
        if not (said or app or is_smooth(bare_numbers(cells[found.glucose]))):
            return None
        person = None
    groups = groups_of(cells[person]) if person else np.zeros(len(cells), int)
    for time, date in _time_columns(cells, times[:MOST_COLUMNS], dates):
        found = replace(found, time=time, date=date, person=person)
        if sure or is_series(minutes_of(found.times(cells)), groups, said=said):
            return found
    return None


def _holds_glucose(column: Column) -> bool:
    values = bare_numbers(recode(column, lambda text: text.split()[0]))
    return bool(2 * np.count_nonzero((values > 1) & (values < 1000)) > np.count_nonzero(values > 0))


def _likeliest(headers: Sequence[str], cells: pd.DataFrame) -> list[str]:
    """A sensor's before any other, a full one before a sparse one, and one of two units."""
    most = max((cells[header].count() for header in headers), default=0)

    def rank(header: str) -> tuple[bool, bool, bool]:
        return 4 * cells[header].count() > most, words.says_sensor(header), not named([header], ".*mmol.*")

    best = max(map(rank, headers), default=None)
    first, *others = [header for header in headers if rank(header) == best] or [""]
    return [
        first,
        *(h for h in others if not cells[h].astype("str").equals(cells[first].astype("str"))),
    ] * bool(first)


def _time_columns(
    cells: pd.DataFrame, times: Sequence[str], dates: Sequence[str]
) -> Iterator[tuple[str, str | None]]:
    """Each column of times, with its column of dates if it needs one. The wearer's own clock comes first."""
    spaced = cells.iloc[:: max(1, len(cells) // _TIMES_JUDGED)]
    some = {header: spaced[header].cat.remove_unused_categories() for header in {*times, *dates}}

    def mostly(fits: Array) -> bool:
        return bool(fits.sum() > 0.8 * len(fits))

    def rank(header: str) -> tuple[bool, ...]:
        in_utc = (
            named([header], f"{words.UTC_TIME}|{words.UNMARKED_UTC_TIME}")
            or says(some[header], r".*z|[\d.]+").any()
        )
        return bool(named([header], words.OTHER_TIME)), not named([header], words.LOCAL_TIME), bool(in_utc)

    for time in sorted(times, key=rank):
        if not named([time], words.TIME) and len(times) > 1 and not mostly(says(some[time], _CLOCK)):
            continue
        if mostly(says(some[time], f"({NO_DAY})?{BARE_CLOCK}")):
            days = (h for h in sorted(dates, key=rank) if h != time and texts_of(some[h]))
            date = next(
                (h for h in days if mostly(~np.isnan(minutes_of(with_date(some[h], some[time]))))), None
            )
            if date:
                yield time, date
        elif mostly(~np.isnan(minutes := minutes_of(some[time]))) and np.nan_to_num(minutes % 1440).any():
            yield time, None
