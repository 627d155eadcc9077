"""Scoring a stored answer against a new gold label, where the run itself shows how its scorer matches."""

import operator
import re
from collections.abc import Callable
from functools import partial
from string import punctuation

from ledger.benchmarks.items import Items, Label
from ledger.errors import Refused

Matcher = Callable[[str, str], bool]
_NO_PUNCTUATION = str.maketrans("", "", punctuation)
_NUMBER = re.compile(r"-?\d+(?:\.\d+)?")


def _without_punctuation(text: str) -> str:
    return " ".join(text.translate(_NO_PUNCTUATION).split())


def _words(text: str) -> str:
    return _without_punctuation(text.casefold())


def _without_articles(text: str) -> str:
    return " ".join(word for word in _words(text).split() if word not in ("a", "an", "the"))


def _spelled(spell: Callable[[str], str], match: Matcher, answer: str, gold: str) -> bool:
    return match(spell(answer), spell(gold))


def _same_last_number(answer: str, gold: str) -> bool:
    given, right = (_NUMBER.findall(text.replace(",", "")) for text in (answer, gold))
    return bool(given and right) and float(given[-1]) == float(right[-1])


_SPELLINGS: tuple[Callable[[str], str], ...] = (str, str.casefold, _without_punctuation, _words, _without_articles)
_MATCHES: tuple[Matcher, ...] = (operator.eq, operator.contains, str.startswith, str.endswith)
_MATCHERS: list[Matcher] = [partial(_spelled, spell, match) for spell in _SPELLINGS for match in _MATCHES]
_MATCHERS.append(_same_last_number)


class Rescorer:
    """The usual matchers that reproduce every score of a run's own items."""

    def __init__(self, items: Items, full_marks: float) -> None:
        if not items.gold or not items.predicted:
            raise Refused("no predictions are stored")
        self._full_marks = full_marks
        rows = list(zip(items.predicted, items.gold, items.scores or (), strict=True))

        def fits(matcher: Matcher) -> bool:
            return all(self._score(matcher, answer, gold) == score for answer, gold, score in rows)

        # Choice 10 does not contain choice 1.
        usual = [operator.eq] if items.options and fits(operator.eq) else _MATCHERS
        self._matchers = list(filter(fits, usual)) if items.aggregation == "mean" else []
        if not self._matchers:
            raise Refused("no usual way of matching an answer with its gold label gives this run's scores")

    def score(self, answer: Label, gold: Label) -> float:
        scores = {self._score(matcher, answer, gold) for matcher in self._matchers}
        if len(scores) > 1:
            raise Refused(f"this run's scores do not show whether its scorer takes {answer!r:.80} for {gold!r}")
        return scores.pop()

    def _score(self, matcher: Matcher, answer: Label, gold: Label) -> float:
        if answer is None or gold is None:
            return 0
        if isinstance(answer, list):
            return self._full_marks * (answer == gold)
        return self._full_marks * any(matcher(answer, one) for one in ([gold] if isinstance(gold, str) else gold))
