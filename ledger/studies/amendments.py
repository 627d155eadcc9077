"""The rules for a new version of a study. `ledger.kinds` has every write apply them, so `ledger amend` does too."""

from collections.abc import Sequence

from ledger.core import View
from ledger.errors import Conflict, Refused, listing
from ledger.studies.evidence import StudyEvidence, gather, history, study_name
from ledger.studies.plans.protocol import SchemeExpansion, parse_protocol
from ledger.studies.plans.review_questions import entry_aspect
from ledger.studies.records import Study
from ledger.studies.reviewers import Reviews
from ledger.studies.trials.outcomes import Trials


def check_version(view: View, id: str) -> None:
    event, version = view.find(id)
    if event.operation == "retract":
        return
    study: Study = event.record
    versions = [each for each in history(view, Study, study=[study.study]) if each.position < version.position]
    if any(each.record.is_evaluation != study.is_evaluation for each in versions):
        raise Refused(f"{study.study} was registered as another kind of study. Give this one another --name")
    if earlier := [each for each in versions if not each.void]:
        before = earlier[-1].record
        if event.operation != "amend":
            raise Refused(
                f"{study.study} is registered, so a change to it is an amendment: "
                f"`ledger amend DB {before.id} --set FIELD=VALUE --code CODE --reason TEXT`"
            )
        if before.plan is not None and study.plan is None:
            raise Refused("plan: an analysis plan can be amended, but not removed")
        if not study.is_evaluation and set(schemes := study.design().matrix.schemes) - set(
            before.design().matrix.schemes
        ):
            evidence = gather(view, study.study)
            evidence.versions = versions
            _check_entry(view, evidence, schemes)
    study.rules().check()


def _check_entry(view: View, evidence: StudyEvidence, schemes: Sequence[str]) -> None:
    """`evidence` is the study without the amendment. A rule that an earlier amendment struck out still binds."""
    current = evidence.current.record
    held = current.design().matrix.schemes
    added, removed = [each for each in schemes if each not in held], [each for each in held if each not in schemes]
    rules = [parse_protocol(each.record.protocol).scheme_expansion for each in evidence.versions if not each.void]
    problems = [problem for scheme in added for problem in _unmet_requirements(evidence, rules, scheme)]
    sequencing = next((rule.sequencing_rule for rule in reversed(rules) if rule.sequencing_rule), None)
    replaces = len(added) <= sum(_failed_entry(evidence, scheme) for scheme in removed)
    if sequencing and not replaces and (obstacle := _why_not_published(view, evidence)):
        unmet = f"But {obstacle}, and this replaces no scheme that has failed an entry requirement."
        problems.insert(0, f'The sequencing rule says: "{sequencing}" {unmet}')
    if problems:
        raise Conflict("\n  ".join([f"{listing(added)} cannot be added to {current.study} yet:", *problems]))


def _unmet_requirements(evidence: StudyEvidence, rules: Sequence[SchemeExpansion], scheme: str) -> list[str]:
    ids = [version.record.id for version in evidence.versions if not version.void]
    reviews = Reviews(evidence)
    who = "--key FILE" if reviews.keys else "--actor NAME"
    how = {
        requirement: f"ledger review DB {version_id} --aspect {entry_aspect(scheme, number)} --accept {who}"
        for version_id, rule in zip(ids, rules, strict=True)
        for number, requirement in enumerate(rule.entry_requirements, 1)
    }
    return [
        f'The entry requirement "{requirement}" {"was rejected" if review else "has no review"}: `{command}`'
        for requirement, command in how.items()
        if not (review := reviews.deciding.get(("entry", scheme, requirement))) or review.record.decision != "accepted"
    ]


def _failed_entry(evidence: StudyEvidence, scheme: str) -> bool:
    """By a reviewer's judgement, or by its own negative controls."""
    from ledger.studies.trials.gates import boundary_check

    reviews = Reviews(evidence).deciding.items()
    if any(asked[:2] == ("entry", scheme) and review.record.decision == "rejected" for asked, review in reviews):
        return True
    trials = Trials.of(evidence)
    return trials.started and boundary_check(trials, scheme).status == "failed"


def _why_not_published(view: View, evidence: StudyEvidence) -> str | None:
    trials = Trials.of(evidence)
    if trials.missing:
        return f"{trials.missing:,} of its {len(trials.all):,} trials have no result"
    name = trials.design.name
    for published in view.state("publication", format="study"):
        then = view.known(published.view_position).at(published.as_of)
        if study_name(then, published.options.get("study")) == name:
            run = published.options.get("run")
            shown = Trials.of(gather(then, name), int(run) if run else None)
            if not shown.missing and shown.design.matrix.schemes == trials.design.matrix.schemes:
                return None
    return f"its whole results are not published (`ledger export DB study OUT --study {name} --publish NAME`)"
