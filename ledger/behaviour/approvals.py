"""A handoff's three statuses, none of which implies another, and which records they keep out of training."""

from itertools import chain

from ledger.behaviour.records import ELIGIBILITY, PERMISSION, Submission
from ledger.core import View
from ledger.errors import listing
from ledger.integrity import signatory_in
from ledger.projections import Row
from ledger.records import Review


def statuses(view: View) -> dict[str, Row]:
    """The statuses of each submission, by its id. Only this ledger's own reviews count."""
    found: dict[str, Row] = {}
    for submission in view.state(Submission):
        reviews = view.state(Review, subject=submission.id, provider=view.provider)
        judged = [(review, signatory_in(view, review)) for review in reviews]
        decided: dict[str | None, str] = {review.aspect: review.decision for review, by in judged if not by.problem}
        found[str(submission.id)] = {
            "structure": "valid",
            "permission": decided.get(PERMISSION, "unreviewed"),
            "eligible_for": _experiments(decided, "accepted"),
            "rejected_for": _experiments(decided, "rejected"),
            "reviewers": [f"{review.aspect}: {by}" for review, by in judged],
        }
    return found


def _experiments(decided: dict[str | None, str], decision: str) -> list[str]:
    aspects = (aspect or "" for aspect, made in decided.items() if made == decision)
    return [aspect.removeprefix(ELIGIBILITY) for aspect in aspects if aspect.startswith(ELIGIBILITY)]


def kept_from_training(view: View, experiment: str | None, include_unapproved: bool) -> tuple[set[int], list[str]]:
    """The positions of versions that a training table leaves out, and notes that say why."""
    # Approval is given today, for decisions in the past.
    approved = {
        subject
        for subject, status in statuses(view.at(None)).items()
        if status["permission"] == "accepted" and experiment in status["eligible_for"]
    }
    positions: dict[str, set[int]] = {"reserved": set(), "unapproved": set(), "approved": set()}
    names: dict[str, list[str]] = {standing: [] for standing in positions}
    # Even a withdrawn submission counts.
    submitted = [version.position for history in view.at(None).state(Submission).histories for version in history]
    for event in view.events(submitted, Submission):
        record, cells = event.record, view.cells_of(event.position)
        brought = {cell.position for cell in cells}
        repeated = {at for first, last in record.repeats for at in range(first, last + 1)}
        usable = include_unapproved or record.id in approved
        standing = "reserved" if record.role == "reserved_evaluation" else "approved" if usable else "unapproved"
        # Repeating a record cannot take away its approval, but can give one, or reserve it.
        positions[standing] |= brought if standing == "unapproved" else brought | repeated
        # One that holds nothing from the view's time is later knowledge.
        if any(version.earliest <= view.horizon.as_of for version in chain(cells, view.versions(repeated))):
            names[standing].append(record.snapshot_id)
    notes = []
    if names["reserved"]:
        notes.append(f"Left out, as reserved for evaluation: {listing(names['reserved'])}")
    if names["unapproved"]:
        notes.append(
            f"Left out, as not approved for training: {listing(names['unapproved'])}. Accept both --aspect "
            f"{PERMISSION} and --aspect {ELIGIBILITY}{experiment or 'NAME'} with `ledger review`, and give "
            f"--experiment {experiment or 'NAME'}. For a backtest, give --include-unapproved"
        )
    left_out = positions["reserved"] | (positions["unapproved"] - positions["approved"])
    if left_out:
        # A correction made here inherits the fields of the version that it names.
        for version in view.revisions(min(left_out)):
            if version.revises in left_out:
                left_out.add(version.position)
    return left_out, notes
