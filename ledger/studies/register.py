"""Registering a protocol, and amending it or its analysis plan from whole files."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from ledger.core import Appended, Ledger
from ledger.errors import BadUsage, Conflict, Refused, located
from ledger.options import anywhere
from ledger.records import fields_of
from ledger.studies.evidence import study_name, study_versions
from ledger.studies.protocol import parse_protocol
from ledger.studies.records import Study
from ledger.studies.status import Progress, StudyRow, list_studies, study_status
from ledger.tables import parse_json, read_text

Document = Mapping[str, Any] | str | os.PathLike[str]


def document_of(given: Document) -> dict[str, Any]:
    """A JSON object, given as itself or as the path of its file."""
    if isinstance(given, Mapping):
        return fields_of(given)
    with located(str(given)):
        document = parse_json(read_text(Path(given)))
        if not isinstance(document, dict):
            raise Refused("it must hold one JSON object")
    return document


def checked_study(protocol: Document, plan: Document | None, name: str | None) -> Study:
    """The study in these files, checked as far as needs no ledger, so that a bad file creates none."""
    document, plan_document = document_of(protocol), None if plan is None else document_of(plan)
    with located("protocol" if isinstance(protocol, Mapping) else str(protocol)):
        study = Study(study=name or parse_protocol(document).protocol_version, protocol=document, plan=plan_document)
        study.design().check()
    return study


@anywhere
def register_study(
    book: Ledger, protocol: Document, *, plan: Document | None = None, name: str | None = None, dry_run: bool = False
) -> Appended:
    """Freeze a protocol under `name`, by default its `protocolVersion`. Registering it again changes nothing."""
    study = checked_study(protocol, plan, name)
    document, plan_document = study.protocol, study.plan
    with book.transaction(dry_run=dry_run):
        view = book.view()
        held = study_versions(view, study=[study.study])
        if not held:
            return book.append(study, anew=True)
        for each in held:
            if each.record.protocol == document and plan_document in (None, each.record.plan):
                return Appended.repeat(*view.events([each.position]))
        if held[-1].record.protocol == document and held[-1].record.plan is None:
            return amend_study(book, study.study, plan=plan_document)
        raise Conflict(
            f"{study.study} is registered with another protocol or plan. To change it, use `ledger study amend DB "
            f"{study.study} --protocol FILE --plan FILE --code CODE --reason TEXT`. For a separate study, give --name"
        )


@anywhere
def register_and_count(
    book: Ledger, protocol: Document, plan: Document | None, name: str | None, *, dry_run: bool
) -> tuple[Appended, StudyRow, Sequence[Progress]]:
    """`register_study`, with the study's row and the trials that it plans of each kind, even for a dry run."""
    given = checked_study(protocol, plan, name)
    with book.transaction(dry_run=dry_run):
        appended = register_study(book, given.protocol, plan=given.plan, name=given.study)
        view = book.view()
        return appended, list_studies(view, where={"study": given.study})[0], study_status(view, given.study)[:-1]


@anywhere
def amend_study(
    book: Ledger,
    study: str,
    *,
    protocol: Document | None = None,
    plan: Document | None = None,
    code: str | None = None,
    reason: str | None = None,
    dry_run: bool = False,
) -> Appended:
    """Replace the protocol, the plan or both. Only attaching the first plan needs no `code` and `reason`."""
    changes: dict[str, Any] = {
        name: document_of(given) for name, given in (("protocol", protocol), ("plan", plan)) if given is not None
    }
    if not changes:
        raise BadUsage("give the amended --protocol, --plan or both. For single fields, use `ledger amend`")
    with book.transaction(dry_run=dry_run, create=False):
        view = book.view()
        last = study_versions(view, study=[study_name(view, study)])[-1]
        if last.stands and all(getattr(last.record, name) == document for name, document in changes.items()):
            return Appended.repeat(*view.events([last.position]))
        if last.record.plan is None and changes.get("protocol", last.record.protocol) == last.record.protocol:
            code, reason = code or "analysis-plan", reason or "attach the analysis plan"
        if not code or not reason:
            raise BadUsage("an amendment needs a --code and a --reason")
        return book.amend(str(last.record.id), code=code, reason=reason, **changes)
