"""Sensor glucose: readings in mg/dL, each once, with any logged meal on the reading nearest to it."""

import re

import numpy as np
import pandas as pd

from diatlas.records.cleaning.ledger import Columns, Rows
from diatlas.records.cleaning.numbers import is_filled, read_censoring, read_numbers, yes_or_no
from diatlas.records.cleaning.placeholders import PLACEHOLDER
from diatlas.records.cleaning.sensor_times import SensorTimes
from diatlas.records.cleaning.units import to_canonical
from diatlas.records.raw import Cause
from diatlas.records.reader.cells import Array, categorical, codes_of, constant, spread, texts_of
from diatlas.records.vocabulary.terms import Vocabulary

PLAUSIBLE = (20, 700)
"""Below this a sensor's numbers are error codes."""
_LOW = "low lo niedrig bajo baja bas basse faible laag basso baixo låg lågt lav lavt matala niski nízká"
_HIGH = "high hi hoch alto alta haut haute élevé élevée hoog hög högt høj højt høy høyt korkea wysoki vysoká"
_LIMITS = dict.fromkeys(_LOW.split(), (40.0, -1)) | dict.fromkeys(_HIGH.split(), (400.0, 1))
_ECHO_SECONDS = 45
"""Two uploaders stamp one reading a little apart. No sensor reports more than once a minute."""
_MEAL_SECONDS = 15 * 60
_PLACEHOLDERS = (99, 99.9)
"""Codes for a missing value that are also real readings. Others, such as 0 and 999, are not plausible."""
_MISSING = f"{PLACEHOLDER}: it does not fit the readings around it"
_LEAST_JUMP, _FASTEST_CHANGE = 50, 5
"""In mg/dL, and mg/dL a minute. Sensors' steepest trend arrows start at 2 or 3."""


def read_sensor_glucose(rows: Rows, vocabulary: Vocabulary, patient: Array, times: SensorTimes) -> Columns:
    variable = vocabulary.variables["glucose"].model_copy(
        update={"label": "Sensor glucose", "plausible": PLAUSIBLE}
    )
    logged = is_filled(rows["meal"]) & (yes_or_no(rows["meal"]) != 0) & rows.kept
    rows.set_aside(
        logged & rows["glucose"].isna().to_numpy(),
        "",
        "a meal; marked on the nearest reading",
        Cause.NOT_NEEDED,
    )
    numbers = read_numbers(rows, "glucose")
    limits = [_LIMITS.get(text.casefold(), (np.nan, 0)) for text in texts_of(rows["glucose"])]
    limit = spread([each[0] for each in limits], rows["glucose"], np.nan, float)
    beyond = spread([each[1] for each in limits], rows["glucose"], 0, np.int8)
    rows.set_aside(np.isnan(numbers.value) & (beyond == 0), "glucose", "not a number")
    rows.convert(beyond != 0, "glucose", "beyond the sensor's range; taken as its limit, and flagged")
    value = np.where(beyond != 0, limit, numbers.value)
    stated = {float(code): says for code, says in rows.settings.placeholders.get("glucose", {}).items()}
    rows.set_aside(
        np.isin(value, [c for c in stated if stated[c] == "missing"]),
        "glucose",
        PLACEHOLDER,
        Cause.PLACEHOLDER,
    )
    placeholder = np.isin(value, [code for code in _PLACEHOLDERS if code not in stated])
    if placeholder.any() and _are_molar(value[rows.kept & (beyond == 0) & ~placeholder]):
        rows.set_aside(placeholder, "glucose", _MISSING, Cause.PLACEHOLDER)
    at = np.flatnonzero(rows.kept & (beyond == 0))
    implied = constant(_header_unit(rows, value[at]), rows.raw.rows.index)
    value[at] = to_canonical(rows, "glucose", at, value[at], variable, numbers.suffix, implied)

    # One line of time, on which each recording has a stretch of its own.
    trace = patient.astype(np.int64) * (len(texts_of(rows["recording"])) + 1) + codes_of(rows["recording"])
    seconds, known = np.where(np.isnat(times.local), 0, times.local.view(np.int64)), ~np.isnan(times.offset)
    offsets, minutes = np.full(len(rows), -1, np.int16), times.offset[known].astype(np.int16)
    offsets[known], distinct = pd.factorize(minutes, sort=True)
    seconds[known] -= 60 * minutes.astype(int)  # so that the hour after the clocks go back is no echo
    moment = (pd.factorize(trace)[0] << 36) + seconds
    order = _once(rows, moment, value)
    rows.set_aside(
        order[_out_of_line(moment[order], value[order], placeholder[order])],
        "glucose",
        _MISSING,
        Cause.PLACEHOLDER,
    )
    order = order[rows.kept[order]]
    return {
        "glucose": value,
        "recording": rows["recording"].array,
        "censored": np.where(beyond != 0, beyond, read_censoring(rows, numbers)),
        "meal": _nearest(moment, order, moment[logged]),
        "molar": rows.converted_units,
        "utc_offset": categorical(offsets, pd.Index(distinct)),
    }


def _header_unit(rows: Rows, values: Array) -> str | None:
    """Unless the values belie it: nobody's typical glucose is a number that both units share."""
    unit = re.search(r"(mg|mmol)[\W_]*d?l", rows.header("glucose"), re.IGNORECASE)
    if unit is None or not len(values):
        return None
    is_molar = unit[1].lower() == "mmol"
    if is_molar == (np.median(values) < 35):
        return "mmol/L" if is_molar else "mg/dL"
    rows.note(rows.kept, "glucose", "the values do not fit the unit in the header, which is passed over")
    return None


def _are_molar(values: Array) -> bool:
    return (
        len(values) > 5 and not ((values > 45) & (values <= PLAUSIBLE[1])).any() and bool(values.min() < 20)
    )


def _out_of_line(moment: Array, value: Array, doubtful: Array) -> Array:
    """The runs of doubtful values that glucose would have had to jump into, and back out of."""
    if not doubtful.any():
        return doubtful
    edges = np.flatnonzero(np.diff(doubtful, prepend=False, append=False))
    first, after = edges[::2], edges[1::2]
    inner = (first > 0) & (after < len(value))
    first, after, found = first[inner], after[inner], np.zeros(len(value) + 1, np.int8)
    fall, rise = value[first - 1] - value[first], value[after] - value[after - 1]
    sudden = fall * rise > 0
    for change, at in ((fall, first), (rise, after)):
        sudden &= np.abs(change) > np.maximum(
            _LEAST_JUMP, _FASTEST_CHANGE * (moment[at] - moment[at - 1]) / 60
        )
    found[first[sudden]], found[after[sudden]] = 1, -1
    return found[:-1].cumsum() > 0


def _once(rows: Rows, moment: Array, value: Array) -> Array:
    """Sets echoes aside, and returns the rows that are left in order of time."""
    order = np.flatnonzero(rows.kept)
    order = order[np.argsort(moment[order], kind="stable")]
    if (np.diff(moment[order]) == 0).any():
        order = order[np.lexsort((value[order], moment[order]))]
    step, same = np.diff(moment[order]), np.diff(value[order]) == 0
    rows.set_aside(
        order[1:][same & (step <= _ECHO_SECONDS)], "time", "the same as another row", Cause.NOT_NEEDED
    )
    reason = "another reading has this time, as when the clocks go back; both are kept"
    rows.note(order[1:][~same & (step == 0)], "time", reason)
    return order[rows.kept[order]]


def _nearest(moment: Array, order: Array, meals: Array) -> Array:
    marked = np.zeros(len(moment), bool)
    if len(order) and len(meals):
        nearest = order[np.searchsorted((moment[order][1:] + moment[order][:-1]) // 2, meals)]
        marked[nearest[np.abs(moment[nearest] - meals) <= _MEAL_SECONDS]] = True
    return marked
