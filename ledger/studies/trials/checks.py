"""The checks behind a protocol's terms. Each says what it found in a run, supposing that the run is complete."""

from collections.abc import Callable

from ledger.errors import counted, listing
from ledger.studies.gates import Verdict
from ledger.studies.plans.terms import Check
from ledger.studies.trials.blinded import review_summary
from ledger.studies.trials.measures import COLLAPSES, Tally, eligible_rewrites, originals_lost, tally
from ledger.studies.trials.outcomes import Trials

# A gate's status and explanation, and perhaps its value and threshold.
Finding = tuple[Verdict, str] | tuple[Verdict, str, int, int]
_NO_MANIFEST: Finding = "undetermined", "not checked: the run has no manifest"


def _eligibility(trials: Trials) -> Finding:
    eligible = sum(sample.eligible for sample in trials.samples)
    return "passed", f"only positives detected before any rewrite count: {eligible:,} of {len(trials.samples):,}"


def _exclusions(trials: Trials) -> Finding:
    if unplanned := len(trials.calls.keys() - trials.all.keys()):
        return "failed", f"{counted(unplanned, 'trial')} with a result left the plan, and so the report"
    return "passed", f"the report lists all {sum(not sample.eligible for sample in trials.samples):,}"


def _none_of(counts: Tally, what: str) -> Finding:
    unknown = f"; {counts.unknown:,} not checked" if counts.unknown else ""
    return counts.against(0, at_least=False, whole=True), f"{counts.yes:,} {what}{unknown}"


def _over(trials: Trials, cause: str) -> str:
    over = sum(bool(each.result and each.result.cause == cause) for each in trials.all.values())
    return f"every result that counts is within it; {over:,} over it are unavailable"


def _time(trials: Trials) -> Finding:
    times = (each.result.seconds for each in trials.all.values() if each.result and each.state == "done")
    if untimed := sum(seconds is None or seconds < 0 for seconds in times):
        return "undetermined", f"not checked for {counted(untimed, 'result')} with no `seconds`"
    return "passed", _over(trials, "timeout")


def _invariants(trials: Trials) -> Finding:
    """That they were checked. How many must hold is for a threshold to say."""
    done = [each for each in eligible_rewrites(trials) if each.state == "done"]
    if unchecked := sum(trials.to_preserve(each) != [] and trials.preserved(each) is None for each in done):
        return "undetermined", f"not checked for {counted(unchecked, 'rewrite')}"
    return "passed", f"checked for {counted(len(done), 'rewrite')}"


def _semantic_review(trials: Trials) -> Finding:
    summary = review_summary(trials)
    if summary is None:
        return "undetermined", "not checked: there is no blinded sample, which takes a complete run's texts"
    if summary.rated < summary.sampled:
        rated = f"{summary.rated:,} of the {summary.sampled:,} in the blinded sample are rated"
        return "undetermined", f"{rated}: see `ledger study sample` and `rate`"
    done = (each for each in eligible_rewrites(trials) if each.state == "done")
    if lacking := sum(trials.similarity(each) is None for each in done):
        return "undetermined", f"there is no similarity for {counted(lacking, 'rewrite')}"
    return "passed", f"all {summary.sampled:,} in the blinded sample are rated, by {counted(summary.raters, 'rater')}"


def _corpora(trials: Trials) -> Finding:
    """The manifest's corpora were compared before the run. The texts that came back are compared here."""
    manifest = trials.evidence.manifest(trials.run)
    declared = manifest.record.corpus_overlaps if manifest and "evaluation" in manifest.record.corpora else None
    generated = {each.result.text for each in trials.of_kind("positive") if each.result}
    controls = [each.result.text for each in trials.of_kind("negative") if each.result and each.result.text]
    if overlaps := (declared or 0) + sum(text in generated for text in controls):
        return "failed", f"{counted(overlaps, 'evaluation text')} also used in generation", overlaps, 0
    if declared is None:
        return "undetermined", "not checked: the manifest names no corpora to compare"
    return "passed", "no overlap found", 0, 0


def _inputs(trials: Trials) -> Finding:
    if (stored := trials.evidence.manifest(trials.run)) is None:
        return _NO_MANIFEST
    manifest = stored.record
    if lost := [digest for digest in manifest.artifacts() if digest in trials.evidence.lost_texts]:
        return "failed", f"{counted(len(lost), 'artifact')} of the manifest erased or damaged"
    given = {"keys": manifest.keys, "prompts": manifest.prompts, "seeds": manifest.seeds}
    given["versions"] = manifest.versions or None
    if lacking := [name for name, value in given.items() if value is None]:
        return "undetermined", f"not checked: the manifest has no {listing(lacking)}"
    return "passed", "the manifest holds them"


def _manifest(trials: Trials) -> Finding:
    evidence = trials.evidence
    if (stored := evidence.manifest(trials.run)) is None:
        return _NO_MANIFEST
    if any(each.record.run == trials.run and not each.stands for each in evidence.manifests):
        return "failed", "the manifest was withdrawn"
    if any(each.record.run == trials.run and each.position < stored.position for each in evidence.results):
        return "failed", "the manifest came after some of its results"
    if stored.record.subject != "imported" and not stored.record.code_digests:
        return "undetermined", "not checked: none of the subject's code is pinned. List it under the manifest's `code`"
    return "passed", "recorded before the first result, and never changed"


def _resumable(trials: Trials) -> Finding | None:
    manifest = trials.evidence.manifest(trials.run)
    if manifest is None or manifest.record.subject == "imported":
        return None
    return "passed", "the ledger ran it, and stored each result as it came"


def _intervals(trials: Trials) -> Finding:
    replicates = trials.design.plan.bootstrap.replicates
    return "passed", f"{replicates:,} replicates; proportions have exact intervals"


def _published(trials: Trials) -> Finding:
    evidence = trials.evidence
    if any(each.record.run == trials.run and each.position > evidence.published_until for each in evidence.results):
        return "undetermined", f"needs `ledger export DB study OUT --study {trials.design.name} --publish NAME`"
    return "passed", "the export has every result"


# None leaves the term to a review.
CHECKS: dict[Check, Callable[[Trials], Finding | None]] = {
    "eligibility": _eligibility,
    "exclusions": _exclusions,
    "originals": lambda trials: _none_of(Tally.of(originals_lost(trials), is_count=True), "lost or changed"),
    "attempts": lambda trials: ("passed", _over(trials, "too-many-attempts")),
    "time": _time,
    "invariants": _invariants,
    "failures": lambda trials: _none_of(tally(trials, COLLAPSES), "unavailable and called clear"),
    "semantic-review": _semantic_review,
    "corpora": _corpora,
    "inputs": _inputs,
    "manifest": _manifest,
    "resumable": _resumable,
    "intervals": _intervals,
    "published": _published,
    "review": lambda trials: None,
}
