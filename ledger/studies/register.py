"""Registering a protocol, and amending it or its analysis plan from whole files."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from ledger.core import Appended, Ledger, View
from ledger.errors import BadUsage, Conflict, LedgerError, Refused, counted, located
from ledger.integrity import Authority, Certificates, Timestamp, authority_at, stamp_ledger
from ledger.options import anywhere
from ledger.studies.evaluations.judge import Evaluation
from ledger.studies.evaluations.rows import cautions
from ledger.studies.evidence import StudyEvidence, gather, study_name, study_versions
from ledger.studies.plans.documents import Document, document_of
from ledger.studies.plans.evaluation_plan import is_evaluation_plan, parse_evaluation_plan
from ledger.studies.plans.pinned import with_pins
from ledger.studies.plans.protocol import parse_protocol
from ledger.studies.records import Study
from ledger.studies.status import progress_by
from ledger.studies.trials.outcomes import Trials


def _place(given: Document, otherwise: str) -> str:
    return otherwise if isinstance(given, Mapping) else str(given)


def checked_study(protocol: Document, plan: Document | None, name: str | None) -> Study:
    """The study in these files, checked as far as needs no ledger, so that a bad file creates none."""
    document, plan_document = document_of(protocol), None if plan is None else document_of(plan)
    if is_evaluation_plan(document):
        with located(_place(protocol, "plan")):
            if plan is not None:
                raise Refused("this is an evaluation's whole plan, so it takes no --plan")
            own_name = parse_evaluation_plan(document).name
            name = name or own_name or (None if isinstance(protocol, Mapping) else Path(protocol).stem)
            if not name:
                raise Refused("name: give the study one")
            return Study(study=name, protocol={}, plan=document)
    with located(_place(protocol, "protocol")):
        study = Study(study=name or parse_protocol(document).protocol_version, protocol=document, plan=plan_document)
        study.design().check()
    return study


def register_study(
    book: Ledger,
    protocol: Document,
    *,
    plan: Document | None = None,
    name: str | None = None,
    timestamp: str | None = None,
    tsa_cert: Certificates = None,
    dry_run: bool = False,
) -> Appended:
    """Freeze an evaluation's plan, or a protocol and its `plan`. Registering it again changes nothing.

    By default the study goes by its `name` or `protocolVersion`, or else by the name of its file.
    `timestamp` and `tsa_cert` are as for `ledger.checkpoint`. If the authority fails, the study stays registered.
    """
    authority = authority_at(timestamp, tsa_cert)
    appended = record_study(book, protocol, plan, name, dry_run=dry_run)
    stamp_plan(book, authority, dry_run=dry_run)
    return appended


def stamp_plan(book: Ledger, authority: Authority | None, *, dry_run: bool) -> Timestamp | None:
    """Timestamp a plan that was just recorded. It is apart from the write, so that no server is sent an address."""
    if authority is None or dry_run:
        return None
    try:
        return stamp_ledger(book, authority)
    except LedgerError as error:
        raise type(error)(
            f"{error}. The plan is recorded, but has no timestamp. "
            "Before any run, repeat this or use `ledger checkpoint DB --timestamp URL`"
        ) from None


@anywhere
def record_study(
    book: Ledger, protocol: Document, plan: Document | None, name: str | None, *, dry_run: bool
) -> Appended:
    """The write of `register_study`."""
    study = checked_study(protocol, plan, name)
    with book.transaction(dry_run=dry_run), located(_place(protocol, study.study)):
        return _register(book, study)


def _register(book: Ledger, study: Study) -> Appended:
    view = book.view()
    held = study_versions(view, study=[study.study])
    if not held:
        return book.append(_pinned(view, study), anew=True)
    for each in (each for each in held if each.record.protocol == study.protocol):
        if _pinned(view, study, each.record).plan in (None, each.record.plan):
            return Appended.repeat(*view.events([each.position]))
    if held[-1].record.protocol == study.protocol and held[-1].record.plan is None:
        return record_amendment(book, study.study, None, study.plan, None, None, dry_run=False)
    files = "--plan FILE" if held[-1].record.is_evaluation else "--protocol FILE --plan FILE"
    raise Conflict(
        f"{study.study} is registered with another protocol or plan. To change it, use `ledger study amend DB "
        f"{study.study} {files} --code CODE --reason TEXT`. For a separate study, give --name"
    )


def _pinned(view: View, study: Study, earlier: Study | None = None) -> Study:
    if not study.is_evaluation:
        return study
    return replace(study, plan=with_pins(view, study.plan or {}, earlier.plan if earlier else None))


@anywhere
def register_and_describe(
    book: Ledger, protocol: Document, plan: Document | None, name: str | None, *, dry_run: bool
) -> tuple[Appended, list[str]]:
    """`register_study`, with sentences that say what the study plans, even for a dry run."""
    given = checked_study(protocol, plan, name)
    with book.transaction(dry_run=dry_run):
        with located(_place(protocol, given.study)):
            appended = _register(book, given)
        return appended, list(_described(gather(book.view(), given.study)))


def _described(evidence: StudyEvidence) -> Iterator[str]:
    study = evidence.current.record
    if evidence.is_evaluation:
        evaluation = Evaluation.of(evidence)
        tests, results = counted(len(evaluation.choices), "test"), counted(len(evaluation.slots), "result")
        yield f"{study.study} plans {tests} from {results}, at an alpha of {evaluation.plan.alpha:g} for them all:"
        yield from (f"  {hypothesis.words}" for hypothesis in evaluation.plan.hypotheses)
        yield from cautions(evaluation)
        return
    *kinds, whole = progress_by(Trials.of(evidence).all.values())
    planned = ", ".join(f"{row.planned:,} {row.group['kind']}" for row in kinds)
    yield f"{study.study} plans {counted(whole.planned, 'trial')}: {planned}."
    if study.plan is None:
        yield "It needs an analysis plan before it can run: register it again with --plan FILE."


def amend_study(
    book: Ledger,
    study: str,
    *,
    protocol: Document | None = None,
    plan: Document | None = None,
    code: str | None = None,
    reason: str | None = None,
    timestamp: str | None = None,
    tsa_cert: Certificates = None,
    dry_run: bool = False,
) -> Appended:
    """Replace the protocol, the plan or both. Only attaching the first plan needs no `code` and `reason`."""
    authority = authority_at(timestamp, tsa_cert)
    appended = record_amendment(book, study, protocol, plan, code, reason, dry_run=dry_run)
    stamp_plan(book, authority, dry_run=dry_run)
    return appended


@anywhere
def record_amendment(
    book: Ledger,
    study: str,
    protocol: Document | None,
    plan: Document | None,
    code: str | None,
    reason: str | None,
    *,
    dry_run: bool,
) -> Appended:
    """The write of `amend_study`."""
    changes: dict[str, Any] = {
        name: document_of(given) for name, given in (("protocol", protocol), ("plan", plan)) if given is not None
    }
    if not changes:
        raise BadUsage("give the amended --protocol, --plan or both. For single fields, use `ledger amend`")
    with book.transaction(dry_run=dry_run, create=False):
        view = book.view()
        last = study_versions(view, study=[study_name(view, study)])[-1]
        if last.record.is_evaluation:
            if protocol is not None or plan is None:
                raise BadUsage(f"{last.record.study} is an evaluation, so it has only a --plan")
            with located(_place(plan, "plan")):
                changes["plan"] = with_pins(view, changes["plan"], last.record.plan)
        if last.stands and all(getattr(last.record, name) == document for name, document in changes.items()):
            return Appended.repeat(*view.events([last.position]))
        if last.record.plan is None and changes.get("protocol", last.record.protocol) == last.record.protocol:
            code, reason = code or "analysis-plan", reason or "attach the analysis plan"
        if not code or not reason:
            raise BadUsage("an amendment needs a --code and a --reason")
        return book.amend(str(last.record.id), code=code, reason=reason, **changes)
