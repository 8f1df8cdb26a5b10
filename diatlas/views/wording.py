"""Numbers and lists, as a reader expects them."""

import math
from collections.abc import Container, Iterable, Mapping
from datetime import date
from typing import Any

from diatlas.models.phrases import in_sentence as in_sentence
from diatlas.models.phrases import listed as listed
from diatlas.views.disclosure.small_groups import FEW, NEARLY_ALL, Summary
from diatlas.views.measures import Measure

NOTHING = "–"
WITHHELD, UNRECORDED = UNSHOWN = "withheld", "no data"
SYNTHETIC = "Synthetic data: these are not real patients"
VERDICTS = {"distinct": "Distinct groups", "weak": "Weak groups", "none": "No distinct groups"}
# Finding no gap does not show that there is none, so slices alone are not said to form a continuum.
SLICES = "slices with no clear gap between them"
NOT_SUBTYPES = f"The clusters are {SLICES}, so they do not count as subtypes."
SUBTYPES = {"distinct": "subtypes", "weak": "loose subtypes", "none": SLICES}
BANDS = {
    "mean": "Mean with 95% confidence band",
    "median": "Median with quartiles",
    "share": "Share with 95% confidence band",
}
_WIDEST_RANGE = 50
_LINKS = {"patient.women": "of", "patient.died": "who"}
_DIRECTIONS = {
    "patient.women": ["more men", "more women"],
    "patient.died": ["fewer deaths", "more deaths"],
    "patient.age": ["younger age", "older age"],
    "patient.duration": ["shorter disease duration", "longer disease duration"],
    "patient.follow_up": ["shorter follow-up", "longer follow-up"],
}


def number(value: float, decimals: int, *, signed: bool = False) -> str:
    if math.isnan(value):
        return NOTHING
    return f"{value:{'+' if signed else ''}z,.{decimals}f}".replace("-", "−").replace("inf", "∞")


def interval(value: float, low: float, high: float, decimals: int) -> str:
    """An estimate with its interval, where all three are known."""
    parts = [number(each, decimals) for each in (value, low, high)]
    return NOTHING if NOTHING in parts else "{} ({} to {})".format(*parts)


def day_text(day: date) -> str:
    return f"{day.day} {day:%b %Y}"


def stability_text(jaccard: float) -> str:
    """Writes a Jaccard index rounded down, as in the verdict, so that a near miss never reads as stable."""
    return number(round(100 * jaccard, 6) // 1 / 100, 2)


def how_many_are(count: int, total: int) -> str:
    return "all are" if count == total else "one is" if count == 1 else f"{count or 'none'} are"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def p_text(p: float) -> str:
    return "<0.001" if p < 0.001 else number(p, 3)


def quantity(text: str, unit: str) -> str:
    return text + unit if unit in ("", "%") else f"{text} {unit}"


def titled(label: str, unit: str) -> str:
    return f"{label} ({unit})" if unit else label


def share(row: Mapping[Any, Any], limit: int) -> str:
    """A percentage. One that is withheld for its few cases becomes the bound that the rule itself implies."""
    if row["withheld"] in (FEW, NEARLY_ALL):
        bound = math.ceil(100 * (limit + 1) / row["patients"])
        if bound > 50:
            return NOTHING
        return f"<{bound}%" if row["withheld"] == FEW else f">{100 - bound}%"
    return percent(row["value"])


def percent(value: float) -> str:
    """Writes a whole percentage. Only nobody is 0%, and only everybody 100%."""
    if math.isnan(value):
        return NOTHING
    return "<1%" if 0 < value < 1 else ">99%" if 99 < value < 100 else f"{value:.0f}%"


def percent_between(low: float, high: float) -> str:
    """A percentage that is known only to lie in a range."""
    if math.isnan(low + high):
        return NOTHING
    if low == high or percent(low) == percent(high):
        return percent(low)
    if low <= 0 < high < 99 or 1 < low < 100 <= high:
        return f">{math.ceil(low) - 1}%" if low > 0 else f"<{math.floor(high) + 1}%"
    return f"{low:.0f}%" if round(low) == round(high) else f"{low:.0f}–{high:.0f}%"


def estimate(row: Mapping[Any, Any], decimals: int, limit: int) -> str:
    """The value in a row of a summary."""
    return share(row, limit) if row["statistic"] == "share" else number(row["value"], decimals)


def shown_value(cell: Mapping[Any, Any], decimals: int, limit: int) -> str:
    """What a table prints: a cell's `estimate`, or as much as may be said, or else why there is none."""
    if (value := estimate(cell, decimals, limit)) != NOTHING:
        return "≈" * bool(cell["withheld"] and not math.isnan(cell["value"])) + value
    if not math.isnan(near := cell.get("value_of_shown", math.nan)):
        return f"≈{number(near, decimals)}"
    low, high = cell.get("range", (math.nan, math.nan))
    if high - low <= _WIDEST_RANGE:
        return percent_between(low, high)
    return WITHHELD if cell["withheld"] else UNRECORDED


def spread(row: Mapping[Any, Any], decimals: int) -> str:
    """Writes what follows an `estimate`: a mean's SD or a median's quartiles, where the row has them."""
    low, high, sd = (number(row.get(name, math.nan), decimals) for name in ("q1", "q3", "sd"))
    if sd != NOTHING:
        return f" ± {sd}"
    return "" if low == NOTHING else f" ({low}{' to ' if row['q1'] < 0 else '–'}{high})"


def capitalised(words: str) -> str:
    """Raises the first letter. Unlike `str.capitalize`, it leaves the others alone."""
    return words[:1].upper() + words[1:]


def subject(measure: Measure, statistic: str) -> str:
    """Names a statistic at the start of a sentence: "Mean HbA1c", or "The share on insulin"."""
    label = in_sentence(measure.label)
    if statistic != "share":
        return f"{statistic.title()} {label}"
    link = _LINKS.get(measure.name) or ("on" if measure.role == "drug" else "with")
    return f"The share {link} {label}"


def direction_words(measure: Measure, direction: float) -> str:
    """Names the direction of a difference, as in "higher HbA1c", "less insulin use" or "more women"."""
    label = in_sentence(measure.label) + (" use" if measure.role == "drug" else "")
    usual = ("less", "more") if measure.statistic == "share" else ("lower", "higher")
    return _DIRECTIONS.get(measure.name, [f"{word} {label}" for word in usual])[int(direction > 0)]


def leaving_out(clusters: Iterable[str], described: Container[str]) -> str:
    """To end a sentence that is true only of the clusters described."""
    others = [each for each in clusters if each not in described]
    return f", leaving out {listed(others)} (too few to show)" if others else ""


def main_differences(profile: Summary) -> str:
    """Names what clusters differ most in, to follow "clusters". Each cluster counts by its size."""
    spread: dict[str, float] = {}
    for row in profile.rows:
        if (weight := abs(row["difference"]) * row["patients"]) > 0:
            spread[row["label"]] = spread.get(row["label"], 0) + weight
    labels = [in_sentence(label) for label in sorted(spread, key=lambda label: (-spread[label], label))[:2]]
    return f" that differ most in {listed(labels)}" if labels else ""


def shortened(text: str, most: int) -> str:
    return text if len(text) <= most else text[: most - 1].rstrip() + "…"
