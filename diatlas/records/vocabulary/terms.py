"""The kinds of term in a vocabulary. A run stores its vocabulary, so these are plain data."""

import re
from itertools import product
from string import digits
from typing import Annotated, Any, Literal, Self, TypeVar, cast

from pydantic import AfterValidator, ConfigDict, Field, model_validator

from diatlas.records.settings import Section


def code_starts(stem: str) -> list[str]:
    """Every start of a code that a stem stands for, in capitals and without dots."""
    plain = stem.replace(".", "")
    if span := re.fullmatch(r"([A-Z]?)(\d{2,4})-\1(\d{2,4})", plain.upper()):
        letter, first, last = span.groups()
        if len(first) == len(last) and first <= last:
            return [f"{letter}{number:0{len(first)}}" for number in range(int(first), int(last) + 1)]
    elif re.fullmatch(r"[A-Za-z0-9]{1,8}", plain):
        places = [digits if at >= 3 and sign == "x" else sign.upper() for at, sign in enumerate(plain)]
        return ["".join(start) for start in product(*places)]
    raise ValueError(f"{stem} is neither the start of a code, such as E11.4, nor a range, such as I20-I25")


def _checked(stem: str) -> str:
    code_starts(stem)
    return stem


Stem = Annotated[str, AfterValidator(_checked)]
"""The start of a code, as in `E11.4`. In `250.x0` the x is any digit, and `I20-I25` is a range."""


NumbersT = TypeVar("NumbersT")


class Unit(Section):
    """A value in this unit is `canonical * factor + offset`."""

    symbol: str
    factor: float = Field(1.0, gt=0)
    offset: float = 0.0
    decimals: int = Field(1, ge=0, le=9)
    spellings: tuple[str, ...] = ()
    """Other ways to write it. Letter case, spaces, brackets and either mu never matter."""

    def shown(self, canonical: NumbersT) -> NumbersT:
        """A number, an array or a table, in this unit."""
        return cast(NumbersT, cast(Any, canonical) * self.factor + self.offset)


class Codes(Section):
    """What stands for a term in each coding system."""

    model_config = ConfigDict(coerce_numbers_to_str=True)

    loinc: tuple[str, ...] = ()
    snomed: tuple[str, ...] = ()
    omop: tuple[str, ...] = ()
    rxnorm: tuple[str, ...] = ()
    atc: tuple[Stem, ...] = ()
    icd10: tuple[Stem, ...] = ()
    icd9: tuple[Stem, ...] = ()
    icpc: tuple[Stem, ...] = ()
    read: tuple[str, ...] = ()
    """Read codes, in their own letter case. One of five characters has every term; `C10F%` is a start."""
    local: tuple[str, ...] = ()
    """A source's own codes, matched exactly."""
    names: tuple[str, ...] = ()
    """Synonyms and local codes, matched whole, whatever their letter case and punctuation."""


class Variable(Section):
    name: str
    label: str
    kind: Literal["numeric", "binary", "nominal", "ordinal"] = "numeric"
    units: tuple[Unit, ...] = Field((Unit(symbol=""),), min_length=1)
    """The canonical unit comes first."""
    si: str | None = None
    """The symbol of the unit shown in SI, where it is not the canonical one."""
    plausible: tuple[float, float] | None = None
    usual: tuple[float, float] | None = None
    """A narrower range, which tells the units apart where a value is plausible in several."""
    skewed: bool = False
    """Modelled on a log scale."""
    levels: tuple[str, ...] = ()
    """A nominal or ordinal value is stored as its position here."""
    level_spellings: dict[str, str] = Field(default_factory=dict)
    """Other ways to write the levels, each with the level that it means."""
    codes: Codes = Codes()
    declared: bool = False
    """Comes from a study file."""

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if self.plausible and self.plausible[0] >= self.plausible[1]:
            raise ValueError("plausible must go from the lowest value to the highest")
        if self.kind in ("nominal", "ordinal") and len(set(self.levels)) < 2:
            raise ValueError(f"a variable of kind {self.kind} needs two or more levels")
        if not set(self.level_spellings.values()) <= set(self.levels):
            raise ValueError("each of level_spellings must mean one of the levels")
        if (self.units[0].factor, self.units[0].offset) != (1, 0):
            raise ValueError("the first unit is the canonical one, and takes no factor or offset")
        return self

    def unit(self, *, si: bool = False) -> Unit:
        return next((unit for unit in self.units if si and unit.symbol == self.si), self.units[0])


class Ingredient(Section):
    codes: Codes = Codes()
    words: tuple[str, ...] = ()
    """Brands and other spellings. Like the ingredient's name, they are found anywhere in a product's."""


class DrugClass(Section):
    name: str
    label: str
    glucose_lowering: bool = False
    codes: Codes = Codes()
    words: tuple[str, ...] = ()
    """Found anywhere in a product's name."""
    ingredients: dict[str, Ingredient] = Field(default_factory=dict)
    declared: bool = False


class ConditionTerm(Section):
    name: str
    label: str
    diabetes: bool = False
    """A type of diabetes, as opposed to something that comes with it."""
    flag_only: bool = False
    """A grouping that only raises a guideline flag, or serves an exclusion. It is not shown or modelled."""
    codes: Codes = Codes()
    phrases: tuple[str, ...] = ()
    """Found anywhere in a diagnosis given in words..."""
    unless: tuple[str, ...] = ()
    """...unless one of these is in the same clause."""
    declared: bool = False


class Vocabulary(Section):
    """Terms by name. No name stands in two of the three."""

    variables: dict[str, Variable]
    drug_classes: dict[str, DrugClass]
    conditions: dict[str, ConditionTerm]

    @model_validator(mode="after")
    def _has_distinct_names(self) -> Self:
        names = [*self.variables, *self.drug_classes, *self.conditions]
        if twice := sorted({name for name in names if names.count(name) > 1}):
            raise ValueError(f"{twice[0]} is the name of more than one variable, drug class or condition")
        return self

    @property
    def glucose_lowering(self) -> list[str]:
        return [name for name, drug in self.drug_classes.items() if drug.glucose_lowering]

    @property
    def diabetes_drugs(self) -> list[str]:
        """The glucose-lowering classes that are drugs, which lifestyle advice is not."""
        return [name for name in self.glucose_lowering if name != "lifestyle"]

    def label(self, name: str) -> str:
        return (self.variables.get(name) or self.drug_classes.get(name) or self.conditions[name]).label
