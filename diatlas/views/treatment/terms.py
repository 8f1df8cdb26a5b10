"""Features, flags and treatments, in a reader's words and units."""

from dataclasses import dataclass

from diatlas.models.treatment.decisions import HIGHER, NO_CHANGE, NONE, started_and_stopped
from diatlas.models.treatment.features import COUNT, DRUG, FLAG, TREND
from diatlas.models.treatment.settings import TreatmentSettings
from diatlas.records.vocabulary.terms import Unit, Variable, Vocabulary
from diatlas.views.measures import YEARS
from diatlas.views.possible import OLDEST
from diatlas.views.wording import capitalised, in_sentence, listed, number, quantity

_OWN = {
    "age": Variable(
        name="age", label="Age", units=(Unit(symbol="years", decimals=0),), plausible=(18, OLDEST)
    ),
    "duration": Variable(name="duration", label="Diabetes duration", units=(YEARS,), plausible=(0, 100)),
    "sex": Variable(name="sex", label="Female", kind="binary"),
}
_COUNTED = {
    "chronic": "Chronic conditions",
    "prescriptions": "Prescriptions",
    "tests": "Measurements",
    "diagnoses": "Diagnoses",
    "contacts": "Days of contact",
}


@dataclass(frozen=True)
class TreatmentTerms:
    vocabulary: Vocabulary
    settings: TreatmentSettings
    si: bool = False

    def variable(self, feature: str) -> Variable:
        """Any feature, described as if it were a measurement."""
        if found := _OWN.get(feature) or self.vocabulary.variables.get(feature):
            return found
        name = feature.partition(".")[2]
        if feature.startswith(TREND):
            level = self.variable(name)
            units = tuple(unit.model_copy(update={"offset": 0}) for unit in level.units)
            return Variable(name=feature, label=f"{level.label} change", units=units, si=level.si)
        if feature.startswith(COUNT):
            label = _COUNTED[name] + ("" if name == "chronic" else self._counted_over)
            return Variable(
                name=feature, label=label, units=(Unit(symbol="", decimals=0),), plausible=(0, 1e5)
            )
        return Variable(name=feature, label=self._yes_or_no(feature, name), kind="binary")

    def label(self, feature: str) -> str:
        return self.variable(feature).label

    def name(self, feature: str) -> str:
        """A feature's name in a list. Its label, such as "Female", names a value."""
        return "Sex" if feature == "sex" else self.label(feature)

    def unit(self, feature: str) -> Unit:
        return self.variable(feature).unit(si=self.si)

    def amount(self, feature: str, value: float, unit: Unit | None = None) -> str:
        unit = unit or self.unit(feature)
        return quantity(number(unit.shown(value), unit.decimals), unit.symbol)

    def in_both_units(self, feature: str, value: float) -> str:
        other = self.amount(feature, value, self.variable(feature).unit(si=not self.si))
        return f"{self.amount(feature, value)} ({other})"

    def threshold(self, target: str) -> str:
        return self.amount(target, self.settings.threshold(target))

    def flag(self, name: str, *, raised: bool = True) -> str:
        flag = self.settings.flags[name]
        if flag.label or flag.variable is None:
            label = flag.label or name.replace("_", " ").capitalize()
            return label if raised else f"No {in_sentence(label)}"
        limit, unit = flag.below or 0 if flag.above is None else flag.above, self.unit(flag.variable)
        text = f"{round(unit.shown(limit), unit.decimals + 1):g}"
        sides = ("{} or over", "under {}") if flag.above is None else ("{} or under", "over {}")
        if flag.variable == "duration":
            return f"Diabetes for {sides[raised].format(f'{text} years')}"
        return f"{self.label(flag.variable)} {sides[raised].format(text)}"

    def treatment(self, treatment: str) -> str:
        if treatment == NONE:
            return "No treatment"
        first, *others = map(self._drug, treatment.split("+"))
        return " + ".join([first, *map(in_sentence, others)])

    def option(self, active: str, new: str) -> str:
        """What changed, as in "SGLT2 inhibitor added"."""
        if new == NO_CHANGE:
            return "No change"
        if new.startswith(HIGHER):
            raised = [in_sentence(self._drug(name)) for name in new.removeprefix(HIGHER).split("+")]
            return f"Higher dose of {listed(raised)}"
        started, stopped = (
            listed([in_sentence(self._drug(name)) for name in drugs]) if drugs else ""
            for drugs in started_and_stopped(active, new)
        )
        words = f"{started} in place of {stopped}" if started and stopped else f"{started} added"
        words = words if started else f"{stopped} stopped"
        return capitalised(words)

    @property
    def _counted_over(self) -> str:
        days = self.settings.count_days
        return " since onset" if days > 3650 else ", last year" if days == 365 else f", last {days} days"

    def _drug(self, name: str) -> str:
        drugs = self.vocabulary.drug_classes
        return drugs[name].label if name in drugs else name.replace("_", " ").capitalize()

    def _yes_or_no(self, feature: str, name: str) -> str:
        if feature.startswith(FLAG):
            return self.flag(name)
        if feature.startswith(DRUG):
            return f"On {in_sentence(self._drug(name))}"
        name, _, level = feature.partition("=")
        return self.vocabulary.label(name) + (f": {level}" if level else "")
