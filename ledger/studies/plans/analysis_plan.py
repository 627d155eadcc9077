"""The analysis plan: what a protocol says only in prose, and the fixed sets that its names map onto."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from ledger.records import Name
from ledger.studies.plans.protocol import Percent

Metric = Literal[
    "roc-auc",
    "tpr-at-fpr",
    "clear-rate",
    "score-delta",
    "quality-at-collapse",
    "exclusion-rate",
    "detection-rate",
    "mean-score",
]
CellField = Literal[
    "generated-count",
    "eligible-count",
    "pre-removal-detection-rate",
    "exclusion-rate",
    "post-removal-clear-rate",
    "unavailable-rate",
    "negative-control-false-positive-rate",
    "confidence-interval",
]
Measure = Literal[
    "fixture-correctness",
    "unavailable-to-clear-collapses",
    "invariant-preservation",
    "eligible-score-improvement",
    "detection-rate",
    "clear-rate",
    "unavailable-rate",
    "false-positive-rate",
]
KillRule = Literal["original-lost", "unavailable-labelled-clear", "slow-without-improvement", "review"]


class _Part(Struct, kw_only=True, frozen=True, rename="camel", forbid_unknown_fields=True):
    pass


class Factors(_Part, frozen=True):
    """The key of the protocol's matrix that plays each role. Several lists in one role are crossed."""

    scheme: Name | tuple[Name, ...] | None = None
    language: Name | tuple[Name, ...] | None = None
    attack: Name | tuple[Name, ...] | None = None
    positives: Name | None = None
    negatives: Name | None = None
    total_positives: Name | None = None
    total_negatives: Name | None = None
    total_attacks: Name | None = None
    total_trials: Name | None = None
    ignore: tuple[Name, ...] = ()


class AttackRule(_Part, frozen=True):
    control: bool | None = None
    attempts: Annotated[int, Meta(ge=1)] | None = None


class Fixture(_Part, kw_only=True, frozen=True):
    id: Name
    scheme: Name
    language: Name | None = None
    text: str
    expected: Literal["detected", "clear", "unavailable"]


class Criterion(_Part, frozen=True):
    """A bound on a measure, in percent unless the measure is a count."""

    measure: Measure
    at_least: float | None = None
    at_most: float | None = None


class Bootstrap(_Part, frozen=True):
    replicates: Annotated[int, Meta(ge=100, le=100_000)] = 2000
    confidence_percent: Annotated[float, Meta(gt=0, lt=100)] = 95.0
    seed: Annotated[int, Meta(ge=0)] = 0


class BlindedReview(_Part, frozen=True):
    per_stratum: Annotated[int, Meta(ge=0)] = 2
    seed: int = 0
    scale: tuple[float, float] = (1.0, 5.0)


class Plan(_Part, kw_only=True, frozen=True):
    thresholds: dict[Name, float]
    false_positive_boundary_percent: Percent | None = None
    detected_when: Literal["at-least", "at-most"] = "at-least"
    candidate: Literal["best", "last"] = "best"
    fixtures: tuple[Fixture, ...] = ()
    prediction: tuple[Criterion, ...] = ()
    target_fpr_percent: Annotated[float, Meta(gt=0, lt=100)] | None = None
    factors: Factors = Factors()
    attacks: dict[Name, AttackRule] = {}
    metrics: dict[Name, Metric] = {}
    fields: dict[Name, CellField] = {}
    graduation: dict[Name, Measure | Literal["review"]] = {}
    kill_conditions: dict[Name, KillRule] = {}
    invariants: dict[Name, Name] = {}
    bootstrap: Bootstrap = Bootstrap()
    blinded_review: BlindedReview = BlindedReview()
    reviewers: tuple[Name, ...] = ()
