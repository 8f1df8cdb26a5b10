"""The days on which the dose of a drug was raised."""

import numpy as np
import pandas as pd

from diatlas.models.analysis import Array
from diatlas.models.patient_days import patient_days_of
from diatlas.records.reader.cells import codes_of

LEAST_RISE, _MOST_RISE = 1.15, 10
"""As multiples of the earlier dose. A greater one is another form of the drug, or a mistake."""
_EARLIER_ISSUES = 2


def dose_rises(issues: pd.DataFrame, spell_starts: Array) -> Array:
    """The patient-days, in order, on which one class's issues exceed the dose that was being taken.

    That is the higher of the ingredient's last two known doses in the same spell, so that the return from
    one low issue is no rise.
    """
    issues = issues[issues["daily_dose"].notna()]
    when = patient_days_of(issues)
    keys = [np.searchsorted(spell_starts, when, "right"), codes_of(issues["ingredient"]), when]
    doses = issues["daily_dose"].groupby(keys).max()
    own = doses.groupby(level=[0, 1])
    rise = doses / np.fmax.reduce([own.shift(back + 1) for back in range(_EARLIER_ISSUES)])
    return np.unique(doses.index.get_level_values(2)[rise.between(LEAST_RISE, _MOST_RISE)].to_numpy(np.int64))
