"""The tables of Dexcom, Abbott and Medtronic, each known by its header in any language."""

import calendar
import re
from functools import partial

import numpy as np
import pandas as pd

from diatlas.records.cleaning.numbers import is_filled, yes_or_no
from diatlas.records.cleaning.sensor_columns import with_date
from diatlas.records.devices.export import Export, Reader, has_carbohydrate, says, sensor_rows
from diatlas.records.plain.synonyms import candidates
from diatlas.records.reader.cells import Array, codes_of, first_of, header_key, only, recode, spread, texts_of
from diatlas.records.reader.table import SET_ASIDE, Table

SHANGHAI = "Shanghai workbooks"
_UNIT = "(mgdl|mmoll)"
_NOT_A_READING = "not a sensor reading: "


class _Header:
    def __init__(self, table: Table) -> None:
        self.table, self.keys = table, [header_key(header) for header in table.columns]

    def find(self, pattern: str, otherwise: int | None = None) -> int | None:
        return next((at for at, key in enumerate(self.keys) if re.fullmatch(pattern, key)), otherwise)

    def read(self, **places: int | None) -> tuple[pd.DataFrame, dict[str, str]]:
        """The columns at these places, blank where there is none; and their headers."""
        names = self.table.columns
        found = {role: names[at] for role, at in places.items() if at is not None and 0 <= at < len(names)}
        # Among the device's own columns, a bare ID may be its serial number.
        added = [name for at, name in enumerate(names) if self.keys[at] != "id" or at in (0, len(names) - 1)]
        if ids := candidates("cgm", "patient_id", added):
            found["patient_id"] = ids[0]
        cells = self.table.read([*found.values(), ""])
        frame = {role: cells[found.get(role, "")].array for role in (*places, "patient_id", SET_ASIDE)}
        return pd.DataFrame(frame, cells.index, copy=False), {
            role: found[role] for role in ("time", "glucose") if role in found
        }


def _rows(cells: pd.DataFrame, is_reading: Array, is_meal: Array, others: str) -> pd.DataFrame:
    sound = codes_of(cells[SET_ASIDE]) < 0
    rows = sensor_rows(
        cells["time"], cells["glucose"], is_reading & sound, is_meal & sound, _NOT_A_READING + others
    )
    if not sound.all():
        rows[SET_ASIDE] = first_of(cells[SET_ASIDE], rows[SET_ASIDE])
    # Several people's exports may have been stacked under a column of ids. Abbott's own ID numbers the rows.
    if not texts_of(cells["patient_id"]):
        return rows
    ids = only(cells["patient_id"], rows["time"].notna())
    return rows.assign(patient_id=ids) if 0 < 2 * ids.nunique() < ids.count() else rows


def _dexcom(header: _Header) -> Reader | None:
    time = header.find(".*[yja]{4}mm(dd|tt|jj|gg)thhmmss")
    glucose = header.find(f".+{_UNIT}")
    if time is None or glucose is None or len(header.keys) < 8:
        return None

    def read() -> Export:
        event = header.find("eventtype|ereignisart|tipodeevento|typedevenement", time + 1)
        carbs = header.find("(carb|kohlenhydrat).*", glucose + 2)
        cells, headers = header.read(time=time, glucose=glucose, event=event, carbs=carbs)
        events = cells["event"]
        is_reading = spread([header_key(text) == "egv" for text in texts_of(events)], events, False)
        is_meal = has_carbohydrate(cells["carbs"]) & (codes_of(cells["time"]) >= 0)
        rows = _rows(cells, is_reading, is_meal, "details, an alert, a calibration or a dose")
        return Export("Dexcom Clarity", rows, headers)

    return read


def _libre(header: _Header) -> Reader | None:
    by_place = len(header.keys) >= 16 and all(
        re.search(f"{_UNIT}$", header.keys[at]) for at in (4, 5, 14, 15)
    )
    glucose = header.find(f".*(histori|verlauf).*{_UNIT}", 4 if by_place else None)
    if glucose is None:
        return None
    # In every layout and language, the type comes before the historic glucose, and the scans after it.
    scans = header.find(f".*(scan|escane|numeris).*{_UNIT}")
    by_place |= glucose > 1 and scans == glucose + 1
    kind = header.find(
        "recordtype|aufzeichnungstyp|tipoderegistro|typedenregistrement", glucose - 1 if by_place else None
    )
    if kind is None:
        return None

    def read() -> Export:
        time = header.find(
            "time|.*(timestamp|zeitstempel)|(sellodetiempo|marcadehora|horodatage).*", kind - 1
        )
        cells, headers = header.read(time=time, glucose=glucose, kind=kind)
        # Automatic readings are type 0, but type 1 in early Libre Pro files. Only they fill this column.
        every = np.ones(len(cells), bool)
        rows = _rows(cells, every, says(cells["kind"], r"5([.,]0+)?"), "a scan, a strip, a dose or a note")
        ceiling = ">27.8" if "mmol" in header.keys[glucose] else ">500"
        rows["glucose"] = recode(rows["glucose"], lambda g: ceiling if g.lower() in ("hi", "high") else g)
        return Export("Abbott FreeStyle Libre", rows, headers)

    return read


def _medtronic(header: _Header) -> Reader | None:
    glucose = header.find(f"sensorglucose{_UNIT}")
    if glucose is None or header.find("isigvalue") is None:
        return None
    return partial(_carelink if header.find("timestamp") is None else _ipro, header, glucose)


def _ipro(header: _Header, glucose: int) -> Export:
    cells, headers = header.read(
        glucose=glucose,
        time=header.find("timestamp"),
        meal=header.find("meal"),
        excluded=header.find("excluded"),
        raw=header.find("rawvalues"),
    )
    included = yes_or_no(cells["excluded"]) != 1
    rows = _rows(cells, included, is_filled(cells["meal"]), "a fingerstick, an event or an excluded value")
    return Export("Medtronic iPro2", rows, headers, _spelt_order(cells[["time", "raw"]].dropna()))


def _spelt_order(cells: pd.DataFrame) -> str | None:
    """The iPro2 repeats each date with its month spelt out, which settles even a single day."""
    for time, raw in cells.iloc[len(cells) // 2 :].head(300).itertuples(index=False):
        numbers, spelt = re.match(r"(\d\d?)\D(\d\d?)\D", time), re.search(r"DATE=\w+ (\w+) (\d+)", raw)
        if numbers and spelt and spelt[1] in calendar.month_abbr:
            day, month = int(spelt[2]), list(calendar.month_abbr).index(spelt[1])
            orders = {(day, month): "day_first", (month, day): "month_first"}
            if day != month and (order := orders.get((int(numbers[1]), int(numbers[2])))):
                return order
    return None


def _carelink(header: _Header, glucose: int) -> Export:
    """Its tables repeat one header, so they read as one."""
    cells, headers = header.read(
        glucose=glucose,
        date=header.find("date"),
        time=header.find("time(utc)?"),
        marker=header.find("eventmarker"),
        carbs=header.find("bwzcarbinput.*"),
    )
    dated = says(cells["time"], r"\d.*")
    cells["time"] = with_date(cells["date"], cells["time"])
    is_meal = dated & (says(cells["marker"], "meal.*") | has_carbohydrate(cells["carbs"]))
    return Export("Medtronic CareLink", _rows(cells, dated, is_meal, "a heading, or a pump's event"), headers)


def _shanghai(header: _Header) -> Reader | None:
    time, glucose = header.find("date"), header.find("cgm(mgdl)?")
    if time is None or glucose is None or header.find("cbg(mgdl)?") is None:
        return None

    def read() -> Export:
        cells, headers = header.read(time=time, glucose=glucose, meal=header.find("dietaryintake"))
        rows = _rows(cells, np.ones(len(cells), bool), cells["meal"].notna().to_numpy(), "a dose or a strip")
        return Export(SHANGHAI, rows, headers | {"glucose": "CGM (mg/dL)"})

    return read


def device_reader(table: Table) -> Reader | None:
    header = _Header(table)
    layouts = (_dexcom, _libre, _medtronic, _shanghai)
    return next(filter(None, (layout(header) for layout in layouts)), None)
