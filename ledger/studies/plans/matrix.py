"""A protocol's matrix: which key plays which role, and the trials that it expands into."""

import math
import re
from collections.abc import Iterator, Sequence
from itertools import product
from typing import Any, Literal

from msgspec import Struct, structs

from ledger.errors import Refused, located, suggestion
from ledger.records import Count, Name
from ledger.studies.plans.analysis_plan import Factors, Fixture
from ledger.studies.plans.documents import converted

Kind = Literal["fixture", "positive", "negative", "attack"]
_MOST_TRIALS = 2_000_000

# The words by which a key shows its role. Lists that show none take the roles left, in order.
_LISTS = {"attack": "attack|treatment|perturb|rewrite", "language": "language|locale", "scheme": "scheme"}
_TOTAL = "planned|total"
_COUNTS = {
    "total_negatives": f"(?=.*({_TOTAL}))(?=.*(negative|control))",
    "total_attacks": f"(?=.*({_TOTAL}))(?=.*(attack|treat|perturb|rewrit|evaluation))",
    "total_positives": f"(?=.*({_TOTAL}))(?=.*(positive|generation|sample))",
    "total_trials": _TOTAL,
    "negatives": f"^(?!.*({_TOTAL})).*(negative|control)",
    "positives": f"^(?!.*({_TOTAL})).*(positive|sample|repe[at]|replicat|(?-i:Per)|_per_)",
}


class Trial(Struct, frozen=True, gc=False):
    """One planned call. An attack works on the text of the positive trial that `original` names."""

    id: str
    kind: Kind
    scheme: str | None = None
    language: str | None = None
    sample: int | None = None
    attack: str | None = None
    original: str | None = None

    @property
    def labels(self) -> dict[str, str | int | None]:
        """What names it in a request, a reply or a row."""
        factors = {"scheme": self.scheme, "language": self.language, "sample": self.sample, "attack": self.attack}
        return {"trial": self.id, "kind": self.kind, **factors}


def trial_id(*parts: object) -> str:
    return "/".join(str(part).replace("%", "%25").replace("/", "%2F") for part in parts)


class Matrix:
    """Schemes by languages by samples, and each sample under each attack."""

    def __init__(self, given: dict[str, Any], factors: Factors) -> None:
        self._given, self._roles = given, _roles(given, factors)
        self.schemes = self._levels("scheme") or ["all"]
        self.languages = self._levels("language") or ["all"]
        self.attacks = self._levels("attack")
        self.positives, self.negatives = self._count("positives") or 0, self._count("negatives") or 0
        if not self.positives:
            raise Refused("matrix: it must give a number of samples, such as positiveSamplesPerSchemeLanguage")

    def check_totals(self) -> None:
        positives = {"scheme": len(self.schemes), "language": len(self.languages), "positives": self.positives}
        self._check_total("total_positives", positives)
        self._check_total("total_negatives", {"language": len(self.languages), "negatives": self.negatives})
        self._check_total("total_attacks", positives | {"attack": len(self.attacks)})
        per_language = len(self.schemes) * self.positives * (1 + len(self.attacks)) + self.negatives
        self._check_total("total_trials", {"language": len(self.languages), "trials in each": per_language})
        if (planned := per_language * len(self.languages)) > _MOST_TRIALS:
            raise Refused(f"matrix: it plans {planned:,} trials, and the limit is {_MOST_TRIALS:,}")

    def _levels(self, role: str) -> list[str]:
        lists = []
        for key in self._roles.get(role, ()):
            with located(f"matrix.{key}"):
                levels = [str(level) for level in converted(self._given[key], list[Name | int | float])]
                if len(set(levels)) < len(levels):
                    raise Refused(f"{max(levels, key=levels.count)!r} is listed twice")
                if not levels and role != "attack":
                    raise Refused("the list is empty")
            lists.append(levels)
        return ["+".join(crossed) for crossed in product(*lists)] if lists else []

    def _count(self, role: str) -> int | None:
        for key in self._roles.get(role, ()):
            with located(f"matrix.{key}"):
                return int(converted(self._given[key], Count))
        return None

    def _check_total(self, role: str, sizes: dict[str, int]) -> None:
        planned = math.prod(sizes.values())
        if (declared := self._count(role)) not in (None, planned):
            keys = " × ".join("+".join(self._roles.get(factor, [factor])) for factor in sizes)
            raise Refused(
                f"matrix.{self._roles[role][0]}: it declares {declared:,}, "
                f"but the matrix expands to {' × '.join(map(str, sizes.values()))} = {planned:,} ({keys}). "
                "If a key has another role, name it under `factors` in an analysis plan"
            )

    def trials(self, fixtures: Sequence[Fixture] = ()) -> Iterator[Trial]:
        """In the order of running: every original is measured before any is attacked."""
        for fixture in fixtures:
            yield Trial(trial_id("fixture", fixture.id), "fixture", fixture.scheme, fixture.language)
        positives = [
            Trial(f"{cell}/{sample}", "positive", scheme, language, sample)
            for scheme, language in product(self.schemes, self.languages)
            for cell in [trial_id("positive", scheme, language)]
            for sample in range(1, self.positives + 1)
        ]
        yield from positives
        for language, sample in product(self.languages, range(1, self.negatives + 1)):
            yield Trial(trial_id("negative", language, sample), "negative", None, language, sample)
        for positive, attack in product(positives, self.attacks):
            name = f"attack{positive.id.removeprefix('positive')}/{trial_id(attack)}"
            yield Trial(name, "attack", positive.scheme, positive.language, positive.sample, attack, positive.id)


def _roles(given: dict[str, Any], factors: Factors) -> dict[str, tuple[str, ...]]:
    stated = structs.asdict(factors).items()
    roles = {role: (keys,) if isinstance(keys, str) else keys for role, keys in stated if keys is not None}
    taken = [key for keys in roles.values() for key in keys]
    for key in taken:
        if key not in given or taken.count(key) > 1:
            cause = "has two roles" if key in given else f"is not in the matrix. {suggestion(key, list(given))}"
            raise Refused(f"plan: factors: {key!r} {cause}")
    unnamed = []
    for key, value in given.items():
        if key in taken or isinstance(value, bool | None) or (isinstance(value, str) and not value.isdigit()):
            continue
        hints = _LISTS if isinstance(value, list) else _COUNTS
        role = next((role for role, words in hints.items() if re.search(words, key, re.IGNORECASE)), None)
        if role and role not in roles:
            roles[role] = (key,)
        else:
            unnamed.append(key)
    for key in unnamed:
        role = next((role for role in reversed(_LISTS) if role not in roles), None)
        if role is None or not isinstance(given[key], list):
            raise Refused(f"matrix.{key}: its role is unclear. Name it under `factors` in an analysis plan")
        roles[role] = (key,)
    # With nothing to attack, the evaluations that a protocol counts are its trials.
    if any(given[key] for key in roles.get("total_attacks", ())) and not roles.keys() & {"attack", "total_trials"}:
        roles["total_trials"] = roles.pop("total_attacks")
    return roles
