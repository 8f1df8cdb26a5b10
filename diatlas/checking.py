"""What `diatlas check` finds: the quality of the records, and the analyses that they support."""

from dataclasses import dataclass

import pandas as pd

from diatlas.analyses import ANALYSES
from diatlas.study import Study
from models.analysis import SkippedError
from records.errors import InputError
from records.quality import Quality
from records.tables import Records
from records.vocabulary.terms import Vocabulary

ATTRITION_COLUMNS = ["analysis", "rule", "removed", "remaining", "note"]


@dataclass(frozen=True)
class Report:
    """Attributes:
    support: `analysis`, `title`, `supported`, `patients` (eligible), `reason` (what is lacking).
    attrition: `analysis`, `rule`, `removed`, `remaining`, `note`.
    """

    quality: Quality
    support: pd.DataFrame
    attrition: pd.DataFrame
    vocabulary: Vocabulary
    synthetic: bool

    def tables(self) -> dict[str, pd.DataFrame]:
        overview, variables = self.quality.overview, self.quality.variables
        terms = [self.vocabulary.variables[name] for name in variables["variable"]]
        return {name: table for name, table in vars(self.quality).items() if name != "overview"} | {
            "overview": pd.DataFrame(
                [{"format": overview.format, "patients": overview.patients, "synthetic": self.synthetic}]
            ),
            "warnings": pd.DataFrame({"warning": overview.warnings}, dtype=str),
            "questions": pd.DataFrame({"question": [str(each) for each in overview.questions]}, dtype=str),
            "variables": variables.assign(
                label=[term.label for term in terms], unit=[term.unit().symbol for term in terms]
            ),
            "support": self.support,
            "attrition": self.attrition,
        }


def report_on(records: Records, quality: Quality, study: Study) -> Report:
    support, steps = [], []
    for name, analysis in ANALYSES.items():
        attrition: pd.DataFrame | None
        try:
            attrition, reason = analysis.screen(records, study.analyses[name]), ""
        except (SkippedError, InputError) as error:
            attrition, reason = getattr(error, "attrition", None), str(error)
        rules = [] if attrition is None else attrition.assign(analysis=name).to_dict("records")
        steps += rules
        support.append((name, analysis.title, not reason, rules[-1]["remaining"] if rules else 0, reason))
    return Report(
        quality,
        pd.DataFrame(support, columns=["analysis", "title", "supported", "patients", "reason"]),
        pd.DataFrame(steps, columns=ATTRITION_COLUMNS),
        records.vocabulary,
        records.synthetic,
    )
