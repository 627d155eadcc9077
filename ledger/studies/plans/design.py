"""A protocol and its analysis plan read together: the trials, and what each name in the protocol means."""

import json
import re
from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import Any, get_args

from ledger.errors import Refused, located, suggestion
from ledger.records import Fields
from ledger.studies.plans.analysis_plan import CellField, Factors, Fixture, KillRule, Measure, Metric, Plan
from ledger.studies.plans.documents import converted, whole_numbers
from ledger.studies.plans.invariants import BUILT_IN
from ledger.studies.plans.matrix import Matrix, Trial, trial_id
from ledger.studies.plans.protocol import parse_protocol
from ledger.studies.plans.review_questions import Questions, check_reviewers
from ledger.studies.plans.terms import terms_of

# The names that need no mapping, beside the members of each fixed set.
_METRICS = {
    r"tpr-at-[\d.]+-percent-fpr": "tpr-at-fpr",
    "post-rewrite-clear-rate-among-eligible-samples": "clear-rate",
    "quality-at-detection-collapse": "quality-at-collapse",
    "per-language-exclusion-rate": "exclusion-rate",
}
_KILL_RULES = {
    "any original text is lost or overwritten": "original-lost",
    "any unavailable evaluation is label+ed clear": "unavailable-labelled-clear",
    r"median runtime exceeds [\d.]+ \w+ without a measurable score improvement": "slow-without-improvement",
}
_SECONDS_IN = {"ms": 0.001, "millisecond": 0.001, "s": 1, "sec": 1, "second": 1, "min": 60, "minute": 60, "hour": 3600}
_THRESHOLDS = {f"m(in|ax)imum{name.replace('-', '')}(percent)?": name for name in get_args(Measure)}


class Design:
    def __init__(self, name: str, protocol_document: Fields, plan_document: Fields | None) -> None:
        self.name, self.documents = name, (protocol_document, plan_document)
        self.protocol = protocol = parse_protocol(protocol_document)
        self.limits = protocol.quality_and_safety
        with located("plan"):
            self._plan = plan = None if plan_document is None else converted(whole_numbers(plan_document), Plan)
        self.has_plan = plan is not None
        self.matrix = Matrix(protocol.matrix, plan.factors if plan else Factors())
        self.metrics = _meanings(protocol.primary_metrics, plan.metrics if plan else None, _METRICS, Metric)
        fields = protocol.eligibility.required_per_language_fields or get_args(CellField)
        self.fields = _meanings(fields, plan.fields if plan else None, {}, CellField)
        self.graduation = _meanings(protocol.thresholds, plan.graduation if plan else None, _THRESHOLDS, Measure)
        rules = _meanings(protocol.kill_conditions, plan.kill_conditions if plan else None, _KILL_RULES, KillRule)
        self.kill_rules = {condition: rule or "review" for condition, rule in rules.items()}
        self.terms = terms_of(protocol_document)

    def check(self) -> None:
        """Refuse totals that the matrix does not give, and a plan that does not fit the protocol."""
        self.matrix.check_totals()
        if self._plan:
            with located("plan"):
                self._check_names(self._plan)
                self._check_rules(self._plan)

    @property
    def plan(self) -> Plan:
        if self._plan is None:
            raise Refused(
                f"{self.name} has no analysis plan, which must fix what its protocol says only in prose. "
                f"Fill this in, and attach it with `ledger study amend DB {self.name} --plan FILE`:\n"
                + json.dumps(self._plan_to_fill_in(), indent=2, ensure_ascii=False)
            )
        return self._plan

    @cached_property
    def fixtures(self) -> dict[str, Fixture]:
        return {trial_id("fixture", each.id): each for each in (self._plan.fixtures if self._plan else ())}

    @cached_property
    def trials(self) -> dict[str, Trial]:
        return {trial.id: trial for trial in self.matrix.trials(list(self.fixtures.values()))}

    @cached_property
    def rewrites(self) -> list[str]:
        """The attacks that are under test. The others are controls."""
        stated = {name: rule.control for name, rule in self.plan.attacks.items() if rule.control is not None}
        return [name for name in self.matrix.attacks if not stated.get(name, name.lower().endswith("control"))]

    @cached_property
    def questions(self) -> Questions:
        return Questions(self.protocol, self.kill_rules, self.graduation, self.terms)

    def schemes_of(self, trial: Trial) -> list[str]:
        """The schemes that score a trial. A negative control meets them all."""
        return [trial.scheme] if trial.scheme else self.matrix.schemes

    def most_attempts(self, attack: str | None) -> int:
        if attack is None:
            return 0
        rule = self.plan.attacks.get(attack)
        return (rule and rule.attempts) or (1 if attack.startswith("one-") else self.limits.maximum_attempts)

    @cached_property
    def sign(self) -> int:
        """Multiplied by this, a higher score is always more strongly detected."""
        return 1 if self.plan.detected_when == "at-least" else -1

    def detects(self, scheme: str, score: float) -> bool:
        return self.sign * score >= self.sign * self.plan.thresholds[scheme]

    def target_fpr(self, metric: str) -> float:
        named = re.search(r"(\d*\.?\d+)-percent", metric)
        return (float(named[1]) if named else 0) / 100 or (self.plan.target_fpr_percent or 1) / 100

    def slow_seconds(self, condition: str) -> float:
        """The time that a kill condition names, or else the limit for each sample."""
        if stated := re.search(rf"(\d*\.?\d+)[ -]?({'|'.join(_SECONDS_IN)})s?\b", condition.lower().replace(",", "")):
            return float(stated[1]) * _SECONDS_IN[stated[2]]
        if self.limits.maximum_runtime_seconds_per_sample is None:
            raise Refused(f"killConditions: {condition!r} names no time, and the protocol has no limit for a sample")
        return self.limits.maximum_runtime_seconds_per_sample

    def _plan_to_fill_in(self) -> dict[str, Any]:
        schemes = self.matrix.schemes
        blank: dict[str, Any] = {"thresholds": dict.fromkeys(schemes)}
        if self.matrix.negatives:
            blank["falsePositiveBoundaryPercent"] = None
        if "fixture-correctness" in self.graduation.values():
            blank["fixtures"] = [{"id": "f1", "scheme": schemes[0], "text": None, "expected": "detected"}]
        if self.protocol.prediction:
            # One criterion alone would invite scoring a prediction on a part of what it says.
            bounded = {
                measure: "atLeast" if name.startswith("min") else "atMost"
                for name, measure in self.graduation.items()
                if measure and measure != "fixture-correctness"
            }
            blank["prediction"] = [{"measure": measure, bound: None} for measure, bound in bounded.items()]
        for section, meanings, _ in self._mappings():
            if unknown := [name for name, meaning in meanings.items() if meaning is None]:
                blank[section] = dict.fromkeys(unknown)
        return blank

    def _mappings(self) -> list[tuple[str, Mapping[str, str | None], tuple[str, ...]]]:
        patterns = self._plan.invariants if self._plan else {}
        invariants = {
            name: name if name in patterns or name.lower() in BUILT_IN else None
            for name in self.limits.required_invariant_checks
        }
        return [
            ("metrics", self.metrics, get_args(Metric)),
            ("fields", self.fields, get_args(CellField)),
            ("graduation", self.graduation, (*get_args(Measure), "review")),
            ("invariants", invariants, ("a regular expression for what must survive",)),
        ]

    def _check_names(self, plan: Plan) -> None:
        check_reviewers(plan.reviewers)
        for section, meanings, choices in self._mappings():
            for name, meaning in meanings.items():
                if meaning is None:
                    raise Refused(f"{section}: say what the protocol's {name!r} is: {', '.join(choices)}")
        for section, names, known in (
            ("metrics", plan.metrics, self.metrics),
            ("fields", plan.fields, self.fields),
            ("graduation", plan.graduation, self.graduation),
            ("killConditions", plan.kill_conditions, self.kill_rules),
            ("invariants", plan.invariants, self.limits.required_invariant_checks),
            ("attacks", plan.attacks, self.matrix.attacks),
            ("fixtures", [fixture.scheme for fixture in plan.fixtures], self.matrix.schemes),
        ):
            for name in names:
                if name not in known:
                    raise Refused(f"{section}: the protocol has no {name!r}. {suggestion(name, list(known))}")
        for scheme in self.matrix.schemes:
            if scheme not in plan.thresholds:
                raise Refused(f"thresholds: {scheme!r} needs one")

    def _check_rules(self, plan: Plan) -> None:
        if self.matrix.negatives and plan.false_positive_boundary_percent is None:
            raise Refused("falsePositiveBoundaryPercent: a study with negative controls needs one")
        if len(self.fixtures) < len(plan.fixtures):
            raise Refused("fixtures: each needs an id of its own")
        for attack in self.matrix.attacks:
            if self.most_attempts(attack) > self.limits.maximum_attempts:
                raise Refused(f"attacks: {attack!r} may not exceed maximumAttempts, {self.limits.maximum_attempts}")
        for criterion in plan.prediction:
            if (criterion.at_least is None) == (criterion.at_most is None):
                raise Refused(f"prediction: {criterion.measure} needs either atLeast or atMost")
        for name, meaning in self.graduation.items():
            if meaning != "review" and not name.startswith(("min", "max")):
                raise Refused(f"graduation: {name!r} starts with neither minimum nor maximum, so it needs `review`")
        for condition, rule in self.kill_rules.items():
            if rule == "slow-without-improvement":
                self.slow_seconds(condition)
        for name, pattern in plan.invariants.items():
            try:
                re.compile(pattern)
            except re.error as error:
                raise Refused(f"invariants: {name!r} is not a regular expression: {error}") from None
        if plan.blinded_review.scale[0] >= plan.blinded_review.scale[1]:
            raise Refused("blindedReview.scale: give the lowest rating and then the highest")


def _meanings(
    names: Iterable[str], stated: Mapping[str, str] | None, patterns: Mapping[str, str], fixed: object
) -> dict[str, str | None]:
    known = {**patterns, **{member: member for member in get_args(fixed)}}

    def usual(name: str) -> str | None:
        return next((meaning for form, meaning in known.items() if re.fullmatch(form, name.lower().strip(" ."))), None)

    return {name: (stated or {}).get(name) or usual(name) for name in names}
