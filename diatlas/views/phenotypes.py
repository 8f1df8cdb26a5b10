"""The measures in a result's `phenotypes`: what else was known of patients when their subtype was formed."""

from collections.abc import Iterator

import pandas as pd

from diatlas.models.cgm.result import INCREMENT
from diatlas.records.vocabulary.terms import Vocabulary
from diatlas.views.measures import Measure, Role, patient_measure

_PERSONAL = {
    "female": ("women", "Women"),
    "age": ("age", "Age"),
    "duration": ("duration", "Disease duration"),
}


def phenotype_measures(phenotypes: pd.DataFrame, vocabulary: Vocabulary) -> Iterator[Measure]:
    for name in phenotypes.columns:
        values = phenotypes[name].to_numpy()
        if name in _PERSONAL:
            yield patient_measure(*_PERSONAL[name], "share" if name == "female" else "median", values)
        elif variable := vocabulary.variables.get("c_peptide" if name == INCREMENT else name):
            label = "C-peptide increment" if name == INCREMENT else variable.label
            yield Measure(name, label, "measurement", "median", values, values, variable=variable)
        else:
            role: Role = "drug" if name in vocabulary.drug_classes else "condition"
            yield Measure(name, vocabulary.label(name), role, "share", values, values)
