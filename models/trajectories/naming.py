"""What sets each cluster apart, and a name made from that."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from diatlas.models.analysis import Array
from diatlas.models.clustering.space import one_hot
from diatlas.models.phrases import in_sentence
from diatlas.models.trajectories.encoding.course import CourseModel
from diatlas.models.trajectories.features import Features
from diatlas.models.trajectories.series import TimeSeries
from diatlas.records.vocabulary.terms import Vocabulary

NOTABLE = 0.3
STANDARD_ERRORS = 3.5  # which a difference must also reach, among some fifty that are looked at
# In standard deviations of the variable. Where courses differ by less, their differences name nothing.
PERCEPTIBLE = 0.02
MOVING = 0.07  # a curve's root mean square; as a trend, a fifth of a standard deviation from end to end
EPISODE = 1.0
MAIN_BODY = "Main body"
FEW, MOST = 0.2, 0.6
MOST_TRAITS = 6
LONGEST_NAME = 44
# Above and below everyone else.
PHRASES = {
    "level": ("higher {}", "lower {}"),
    "slope": ("rising {}", "falling {}"),
    "bend": ("{} rises then falls", "{} dips then rises"),
    "variability": ("erratic {}", "steady {}"),
    "passing": ("passing rise in {}", "passing dip in {}"),
}


@dataclass(frozen=True)
class Descriptors:
    """One number per patient for each aspect of each feature."""

    keys: list[tuple[str, str]]
    values: Array
    """The numbers, as `[patient, key]`. NaN where a patient has too few measures."""

    @cached_property
    def powers(self) -> Array:
        """The numbers to the power 0, 1 and 2, as `[power, patient, key]`. What is missing is 0 in each."""
        filled = np.nan_to_num(self.values)
        return np.stack([np.isfinite(self.values), filled, filled**2])


def describe(
    series: TimeSeries, features: Features, discrete: tuple[bool, ...], passing: Array | None = None
) -> Descriptors:
    """`passing` holds the encoder's standardised scores, as `[patient, variable]`, or NaN."""

    def aspects() -> Iterator[tuple[tuple[str, str], Array]]:
        for column, name in enumerate(features.variables):
            values = series.values[:, :, column]
            measures = np.isfinite(values).sum(axis=1)
            yield (name, "level"), np.nansum(values, axis=1) / np.where(measures, measures, np.nan)
            model = CourseModel().fit(values)
            scores, swing = model.transform(values)
            shapes = -model.curves(scores) @ model.basis_[:, 1:] / values.shape[1]
            swing = swing * model.swing_reliability_
            for aspect, value in [("variability", swing), *zip(("slope", "bend"), shapes.T, strict=False)]:
                if value.std() >= PERCEPTIBLE and (aspect == "slope" or not discrete[column]):
                    yield (name, aspect), np.where(measures >= 3, value, np.nan)
            if passing is not None and np.isfinite(passing[:, column]).any():
                yield (name, "passing"), np.where(measures >= 3, passing[:, column], np.nan)
        flags = series.flags_since_entry
        for column, name in enumerate(features.conditions + features.drugs):
            ever = flags[:, :, column].max(axis=1)
            yield (name, "share"), ever
            yield (name, "new"), ever & ~flags[:, 0, column]

    found = dict(aspects())
    return Descriptors(list(found), np.column_stack(list(found.values())).astype(np.float32))


def _means_and_differences(descriptors: Descriptors, labels: Array, k: int) -> tuple[Array, Array, Array]:
    """Everyone's means; and each cluster's, and its standardised differences from the rest, by key."""
    own = (one_hot(labels, k) @ descriptors.powers).astype(float)
    whole = own.sum(axis=1, keepdims=True)
    count, total, squares = np.stack([own, whole - own], axis=1)
    mean = total / np.maximum(count, 1)
    variance = (squares / np.maximum(count, 1) - mean**2).mean(axis=0)
    overall = whole[2] / len(labels) - (whole[1] / len(labels)) ** 2
    difference = (mean[0] - mean[1]) / np.sqrt(np.maximum(variance, 0.05 * overall + 1e-9))
    return (whole[1] / np.maximum(whole[0], 1))[0], mean[0], np.where(count.min(axis=0) >= 3, difference, 0)


def _flag_phrase(aspect: str, higher: bool, share: float, drug: bool) -> str | None:
    if aspect == "new":
        return ("starting {}" if drug else "new {}") if higher and share >= MOST else None
    if higher:
        return ("" if share >= MOST else "more often ") + ("on {}" if drug else "{}")
    if share <= FEW:
        return "rarely on {}" if drug else "mostly without {}"
    return "less often on {}" if drug else "less often {}"


def _phrase(
    feature: str, aspect: str, higher: bool, own: dict[str, float], vocabulary: Vocabulary
) -> str | None:
    """Wording that is true of the cluster itself, whose means are `own`, and not only against the others."""
    if aspect in ("share", "new"):
        return _flag_phrase(aspect, higher, own[aspect], feature in vocabulary.drug_classes)
    if aspect in ("slope", "bend") and (own[aspect] if higher else -own[aspect]) < MOVING:
        return "stable {}" if aspect == "slope" and abs(own[aspect]) < MOVING else None
    if aspect == "bend" and abs(own["bend"]) < abs(own.get("slope", 0)):
        return None  # a trend that sets in or levels off does not turn back
    if aspect == "passing" and (own[aspect] if higher else -own[aspect]) < EPISODE:
        return None
    if aspect == "level" and vocabulary.variables[feature].kind == "binary":
        return "more often {}" if higher else "less often {}"
    return PHRASES[aspect][not higher]


def find_traits(descriptors: Descriptors, labels: Array, k: int, vocabulary: Vocabulary) -> pd.DataFrame:
    """Each cluster's strongest traits, at most one per feature."""
    everyone, means, differences = _means_and_differences(descriptors, labels, k)
    least = np.maximum(NOTABLE, STANDARD_ERRORS / np.sqrt(np.bincount(labels, minlength=k).clip(20)))
    rows = []
    for cluster in range(k):
        traits: dict[str, tuple[str, float, str]] = {}
        for key in np.argsort(-np.abs(differences[cluster])):
            (feature, aspect), difference = descriptors.keys[key], differences[cluster, key]
            if abs(difference) < least[cluster] or len(traits) == MOST_TRAITS:
                break
            own = {
                a: mean for (f, a), mean in zip(descriptors.keys, means[cluster], strict=True) if f == feature
            }
            if aspect == "slope" and max(abs(everyone[key]), abs(own[aspect])) < MOVING:
                continue  # "stable" says nothing where everyone is
            if phrase := _phrase(feature, aspect, bool(difference > 0), own, vocabulary):
                label = in_sentence(vocabulary.label(feature))
                traits.setdefault(feature, (aspect, float(difference), phrase.format(label)))
        rows += [(k, cluster, feature, *trait) for feature, trait in traits.items()]
    table = pd.DataFrame(rows, columns=["k", "cluster", "feature", "aspect", "difference", "phrase"])
    return table.astype(
        {"k": int, "cluster": int, "feature": "str", "aspect": "str", "difference": float, "phrase": "str"}
    )


def name_clusters(traits: pd.DataFrame, k: int, main_body: int | None = None) -> list[str]:
    """Names each cluster by its strongest trait, and the next if nearly as strong or the name is taken."""
    names: list[str] = []
    for cluster in range(k):
        if cluster == main_body:
            names.append(MAIN_BODY)
            continue
        own = traits[traits["cluster"] == cluster]
        # What a group has says more than what it lacks.
        lacks = (own["aspect"] == "share") & (own["difference"] < 0)
        own = own.assign(difference=own["difference"].abs() * np.where(lacks, 0.6, 1))
        own = own.sort_values("difference", ascending=False, kind="stable")
        phrases, sizes = list(own["phrase"]) or ["close to the average"], own["difference"].to_numpy()
        used = (
            2
            if len(sizes) > 1 and sizes[1] >= sizes[0] / 2 and len(", ".join(phrases[:2])) <= LONGEST_NAME
            else 1
        )
        while ", ".join(phrases[:used]) in names and used < len(phrases):
            used += 1
        name = ", ".join(phrases[:used])
        names.append(f"{name} ({cluster + 1})" if name in names else name)
    return [name[0].upper() + name[1:] if name.split(" ")[0].islower() else name for name in names]
