"""The parts of a protocol file that the ledger acts on. The file is stored whole, whatever else it says."""

from typing import Annotated, Any

from msgspec import Meta, Struct

from ledger.errors import located
from ledger.records import Name, bounds
from ledger.studies.plans.documents import converted, whole_numbers

Percent = Annotated[float, Meta(ge=0, le=100)]
_KILL_CONDITIONS = "killConditions"


class _Section(Struct, kw_only=True, frozen=True, rename="camel"):
    pass


class Hypothesis(_Section, kw_only=True, frozen=True):
    id: str | None = None
    review_date: str
    statement: str
    confidence_percent: Percent


class SchemeExpansion(_Section, frozen=True):
    entry_requirements: tuple[str, ...] = ()
    sequencing_rule: str | None = None
    naming_rule: str | None = None


class Eligibility(_Section, frozen=True):
    required_per_language_fields: tuple[Name, ...] = ()


class QualityAndSafety(_Section, frozen=True):
    immutable_originals: bool = False
    maximum_attempts: Annotated[int, Meta(ge=1)] = 1
    maximum_runtime_seconds_per_sample: Annotated[float, Meta(gt=0, le=1e6)] | None = None
    required_invariant_checks: tuple[Name, ...] = ()


class Reproducibility(_Section, frozen=True):
    generation_and_evaluation_corpora_separated: bool = False


class Protocol(_Section, kw_only=True, frozen=True):
    protocol_version: Name
    created_at: str | None = None
    objective: str | None = None
    prediction: Hypothesis | None = None
    matrix: dict[str, Any]
    scheme_expansion: SchemeExpansion = SchemeExpansion()
    eligibility: Eligibility = Eligibility()
    primary_metrics: tuple[Name, ...] = ()
    quality_and_safety: QualityAndSafety = QualityAndSafety()
    reproducibility: Reproducibility = Reproducibility()
    graduation: dict[str, Any] = {}
    claims_boundary: str | None = None

    @property
    def thresholds(self) -> dict[str, float]:
        return {name: float(value) for name, value in self.graduation.items() if type(value) in (int, float)}

    @property
    def kill_conditions(self) -> tuple[str, ...]:
        return tuple(self.graduation.get(_KILL_CONDITIONS, ()))


def parse_protocol(document: object) -> Protocol:
    protocol = converted(whole_numbers(document), Protocol)
    if protocol.prediction:
        with located("prediction.reviewDate"):
            bounds(protocol.prediction.review_date)
    for name, value in protocol.graduation.items():
        # Passing over a rule that is in the wrong form would let a study graduate without it. Only prose is let by.
        with located(f"graduation.{name}"):
            if name == _KILL_CONDITIONS:
                converted(value, tuple[Name, ...])
            elif name.startswith(("min", "max")) or not isinstance(value, str):
                converted(value, Percent if name.endswith("Percent") else float)
    return protocol
