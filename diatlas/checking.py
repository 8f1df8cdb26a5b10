"""What `diatlas check` finds: the quality of the records, and the analyses that they support."""

from dataclasses import dataclass

import pandas as pd

from diatlas.analyses import ANALYSES
from diatlas.models.analysis import SkippedError
from diatlas.models.studied import studied
from diatlas.records.errors import InputError
from diatlas.records.quality import Quality
from diatlas.records.tables import Records
from diatlas.records.threads import side_by_side
from diatlas.records.vocabulary.terms import Vocabulary
from diatlas.store.home import StoredRun
from diatlas.study import Study

SUPPORT_COLUMNS = ["analysis", "title", "supported", "patients", "reason"]
ATTRITION_COLUMNS = ["analysis", "rule", "removed", "remaining", "note"]


@dataclass(frozen=True)
class Report:
    """The quality report, and what each analysis makes of the records.

    Attributes:
        support: `analysis`, `title`, `supported`, `patients` (eligible), `reason` (what is lacking).
        attrition: `analysis`, `rule`, `removed`, `remaining`, `note`.
    """

    quality: Quality
    support: pd.DataFrame
    attrition: pd.DataFrame
    vocabulary: Vocabulary
    synthetic: bool

    def tables(self, *, si: bool = False) -> dict[str, pd.DataFrame]:
        quality, overview = self.quality, self.quality.overview
        terms = [self.vocabulary.variables[name] for name in quality.variables["variable"]]
        variables = self._converted(quality.variables, ["min", "q1", "median", "q3", "max"], si)
        facts = {"format": overview.format, "patients": overview.patients, "synthetic": self.synthetic}
        facts["unread_tables"] = sum(question.kind == "table" for question in overview.questions)
        return vars(quality) | {
            "overview": pd.DataFrame([facts]),
            "warnings": pd.DataFrame({"warning": overview.warnings}, dtype=str),
            "questions": pd.DataFrame(
                [(str(each), each.holds_fit, each.proposed) for each in overview.questions],
                columns=["question", "holds_fit", "proposed"],
            ).astype({"question": str, "holds_fit": bool, "proposed": "str"}),
            "variables": variables.assign(
                label=[term.label for term in terms], unit=[term.unit(si=si).symbol for term in terms]
            ),
            "histograms": self._converted(quality.histograms, ["low", "high"], si).assign(
                level=self._levels()
            ),
            "code_lists": quality.code_lists.assign(
                label=quality.code_lists["term"].map(self.vocabulary.label)
            ),
            "support": self.support,
            "attrition": self.attrition,
        }

    def _levels(self) -> list[str]:
        """What each bin of the histograms stands for, where its variable is not a number."""
        bins = self.quality.histograms
        terms = (self.vocabulary.variables[name] for name in bins["variable"])
        return [
            "" if term.kind == "numeric" else (term.levels or ("no", "yes"))[round(low + 0.5)]
            for term, low in zip(terms, bins["low"], strict=True)
        ]

    def _converted(self, table: pd.DataFrame, columns: list[str], si: bool) -> pd.DataFrame:
        units = [self.vocabulary.variables[name].unit(si=si) for name in table["variable"]]
        factors, offsets = [unit.factor for unit in units], [unit.offset for unit in units]
        return table.assign(**{name: table[name] * factors + offsets for name in columns})


def report_on(records: Records, quality: Quality, study: Study) -> Report:
    support, steps, records = [], [], studied(records)
    waiting = any(question.holds_fit for question in quality.overview.questions)

    def screen(name: str) -> tuple[pd.DataFrame | None, str]:
        try:
            return ANALYSES[name].screen(records, study.analyses[name]), ""
        except (SkippedError, InputError) as error:
            return getattr(error, "attrition", None), str(error)

    screened = side_by_side(screen, ANALYSES, len(records.patients))
    for (name, analysis), (attrition, lacking) in zip(ANALYSES.items(), screened, strict=True):
        rules = [] if attrition is None else attrition.assign(analysis=name).to_dict("records")
        steps += rules
        reason = lacking or "A question about the records must be answered first." * waiting
        support.append((name, analysis.title, not reason, rules[-1]["remaining"] if rules else 0, reason))
    return Report(
        quality,
        pd.DataFrame(support, columns=SUPPORT_COLUMNS),
        pd.DataFrame(steps, columns=ATTRITION_COLUMNS),
        records.vocabulary,
        records.synthetic,
    )


def report_of_run(run: StoredRun) -> Report:
    """Without the screening, as each analysis has its own outcome."""
    support, attrition = pd.DataFrame(columns=SUPPORT_COLUMNS), pd.DataFrame(columns=ATTRITION_COLUMNS)
    return Report(run.quality(), support, attrition, run.vocabulary(), run.manifest.synthetic)
