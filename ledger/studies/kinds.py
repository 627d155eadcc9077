"""The two kinds of study: a protocol of trials, and an evaluation of models, which has only a plan."""

from typing import TYPE_CHECKING

from ledger.studies.records import Study

if TYPE_CHECKING:
    from ledger.studies.design import Design
    from ledger.studies.evaluation_plan import EvaluationPlan


def is_evaluation(study: Study) -> bool:
    return not study.protocol


def rules_of(study: Study) -> "Design | EvaluationPlan":
    from ledger.studies.evaluation_plan import parse_evaluation_plan

    return parse_evaluation_plan(study.plan or {}) if is_evaluation(study) else study.design()
