"""The kinds of term in a vocabulary. A run stores its vocabulary, so these are plain data."""

from typing import Literal

from records.settings import Section


class Unit(Section):
    """A value in this unit is `canonical * factor + offset`."""

    symbol: str
    factor: float = 1.0
    offset: float = 0.0
    decimals: int = 1


class Variable(Section):
    name: str
    label: str
    kind: Literal["numeric", "binary", "nominal", "ordinal"] = "numeric"
    units: tuple[Unit, ...] = (Unit(symbol=""),)
    """The canonical unit comes first."""
    si: str | None = None
    """The symbol of the unit shown in SI, where it is not the canonical one."""
    plausible: tuple[float, float] | None = None
    skewed: bool = False
    """Modelled on a log scale."""
    levels: tuple[str, ...] = ()
    """A nominal or ordinal value is stored as its position here."""
    declared: bool = False
    """Comes from a study file."""

    def unit(self, *, si: bool = False) -> Unit:
        return next((unit for unit in self.units if si and unit.symbol == self.si), self.units[0])


class DrugClass(Section):
    name: str
    label: str
    glucose_lowering: bool = False
    declared: bool = False


class Condition(Section):
    name: str
    label: str
    declared: bool = False


class Vocabulary(Section):
    """Terms by name. No name stands in two of the three."""

    variables: dict[str, Variable]
    drug_classes: dict[str, DrugClass]
    conditions: dict[str, Condition]

    def label(self, name: str) -> str:
        return (self.variables.get(name) or self.drug_classes.get(name) or self.conditions[name]).label
