"""What a protocol requires beside its thresholds and kill conditions, and which check settles each requirement."""

import re
from typing import Literal

from ledger.records import Fields

Check = Literal[
    "eligibility",
    "exclusions",
    "originals",
    "attempts",
    "time",
    "invariants",
    "failures",
    "semantic-review",
    "corpora",
    "inputs",
    "manifest",
    "resumable",
    "intervals",
    "published",
    "review",
]
_CHECKS: dict[str, Check] = {
    "eligibility.rule": "eligibility",
    "eligibility.excludedSamplesRemainReported": "exclusions",
    "qualityAndSafety.immutableOriginals": "originals",
    "qualityAndSafety.maximumAttempts": "attempts",
    "qualityAndSafety.maximumRuntimeSecondsPerSample": "time",
    "qualityAndSafety.requiredInvariantChecks": "invariants",
    "qualityAndSafety.failureRule": "failures",
    "qualityAndSafety.semanticReview": "semantic-review",
    "reproducibility.generationAndEvaluationCorporaSeparated": "corpora",
    "reproducibility.configsKeysPromptsSeedsAndVersionsPreserved": "inputs",
    "reproducibility.immutableRunManifest": "manifest",
    "reproducibility.checkpointedResumableRuns": "resumable",
    "reproducibility.bootstrapConfidenceIntervals": "intervals",
    "reproducibility.rawPerSampleResultsPublished": "published",
}
# Prose is taken for the ledger's own rule only if it has that rule's words. Any other needs a person.
_PROSE = {"eligibility": "detect.* before ", "failures": "never .*clear", "semantic-review": "blind"}
_SECTIONS = ("eligibility", "qualityAndSafety", "reproducibility")
# A study cannot be registered unless the report has each of its fields.
_NO_REQUIREMENT = re.compile("requiredPerLanguageFields|notes?|comments?|description")
REVIEWABLE = ("review", "resumable")


def terms_of(protocol: Fields) -> dict[str, Check]:
    """By its path in the protocol. A key that is false or empty requires nothing."""
    terms: dict[str, Check] = {}
    for section in _SECTIONS:
        for name, value in protocol.get(section, {}).items():
            if value is False or value in (None, "", [], (), {}) or _NO_REQUIREMENT.fullmatch(name):
                continue
            check = _CHECKS.get(f"{section}.{name}", "review")
            is_known = value is True or re.search(_PROSE.get(check, ""), str(value), re.IGNORECASE | re.DOTALL)
            terms[f"{section}.{name}"] = check if is_known else "review"
    return terms
