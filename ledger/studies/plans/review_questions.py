"""The questions about a study that take judgement, each named by a review's `aspect`."""

import re
from collections.abc import Mapping, Sequence

from ledger.errors import Refused, located
from ledger.integrity import parse_public_key
from ledger.studies.plans.protocol import Protocol
from ledger.studies.plans.terms import REVIEWABLE

PREDICTION = "prediction"
# What is asked: its kind, whom it concerns, and the protocol's own words, which outlast a renumbering.
Question = tuple[str, str, str]


def kill_aspect(number: int) -> str:
    return f"kill-{number}"


def review_aspect(number: int) -> str:
    return f"review-{number}"


def entry_aspect(scheme: str, number: int) -> str:
    return f"entry:{scheme}:{number}"


def check_reviewers(keys: tuple[str, ...]) -> None:
    """Raise unless each of a plan's `reviewers` is a public key."""
    for number, text in enumerate(keys, 1):
        with located(f"reviewers, entry {number}, which must be the line in a key's .pub file"):
            parse_public_key(text)


class Questions:
    """What one version of a study leaves to a reviewer."""

    def __init__(
        self,
        protocol: Protocol,
        kill_rules: Mapping[str, str],
        graduation: Mapping[str, str | None],
        terms: Mapping[str, str],
    ) -> None:
        self._requirements = protocol.scheme_expansion.entry_requirements
        self._by_aspect: dict[str, Question] = {
            kill_aspect(number): ("kill", "", condition)
            for number, condition in enumerate(protocol.kill_conditions, 1)
            if kill_rules[condition] == "review"
        }
        self._by_aspect |= {name: ("graduation", "", name) for name, rule in graduation.items() if rule == "review"}
        self._by_aspect |= {name: ("check", "", name) for name, check in terms.items() if check in REVIEWABLE}
        if protocol.prediction:
            self._by_aspect[PREDICTION] = (PREDICTION, "", protocol.prediction.statement)

    def find(self, aspect: str | None) -> Question | None:
        entry = re.fullmatch(r"entry:(.+):([1-9]\d{0,5})", aspect or "")
        if entry and int(entry[2]) <= len(self._requirements):
            return "entry", entry[1], self._requirements[int(entry[2]) - 1]
        return self._by_aspect.get(aspect or "")

    def check_aspect(self, aspect: str | None) -> None:
        if self.find(aspect) is None:
            choices = [f"{name}: {words}" for name, (_, _, words) in self._by_aspect.items()]
            choices += [f"{entry_aspect('SCHEME', n)}: {words}" for n, words in enumerate(self._requirements, 1)]
            raise Refused(
                "aspect: say with --aspect what this review settles. No review settles what the ledger measures. "
                + ("Use one of:\n  " + "\n  ".join(choices) if choices else "Nothing in this study takes judgement")
            )


class Statements(Questions):
    """What an evaluation's plan asks a reviewer to accept."""

    def __init__(self, statements: Sequence[str]) -> None:
        self._requirements = ()
        self._by_aspect = {review_aspect(number): ("review", "", words) for number, words in enumerate(statements, 1)}
