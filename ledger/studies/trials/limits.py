"""The protocol's limits on time and attempts, applied where results are read, so that they hold however one arrived."""

from collections.abc import Iterable

from ledger.studies.plans.design import Design
from ledger.studies.plans.matrix import Trial
from ledger.studies.records import Cause, TrialResult

Failure = tuple[Cause, str]
# This many failures before any success are put down to the setup, and not to the trials.
FAILURES_TO_STOP = 5


def timed_out(limit: float | None) -> Failure:
    return "timeout", f"over the limit of {limit:g} s"


def over_time(design: Design, seconds: float | None) -> Failure | None:
    limit = design.limits.maximum_runtime_seconds_per_sample
    return timed_out(limit) if limit and seconds and seconds > limit else None


def over_attempts(made: int, allowed: int) -> Failure | None:
    return ("too-many-attempts", f"{made} attempts, where {allowed} are allowed") if made > allowed else None


def tests_the_subject(design: Design, trial: str, cause: Cause | None) -> bool:
    """Whether a result says that the subject works or does not. A fixture may be meant to fail."""
    fixture = design.fixtures.get(trial)
    return cause != "no-original" and not (fixture and fixture.expected == "unavailable")


class Attempts:
    """What each trial of a run has used. A withdrawn call counts, since it was seen.

    A run has a false start if its first several trials all fail. Each of those is then forgiven one call.
    """

    def __init__(self, design: Design, results: Iterable[TrialResult]) -> None:
        self._design = design
        self._used: dict[str, dict[int, int]] = {}
        self._opening_failures: dict[str, int] = {}
        self._has_worked = False
        for result in results:
            self.add(result)

    def add(self, result: TrialResult) -> None:
        """Results come in order of arrival. A revision never gives back what its call used."""
        calls = self._used.setdefault(result.trial, {})
        used = 0 if result.cause == "no-original" and not result.attempts else len(result.attempts) or 1
        calls[result.call] = max(used, calls.get(result.call, 0))
        if not self._has_worked and tests_the_subject(self._design, result.trial, result.cause):
            if result.cause is None:
                self._has_worked = True
            elif not result.attempts:
                self._opening_failures.setdefault(result.trial, result.call)

    def is_forgiven(self, trial: str, call: int) -> bool:
        return len(self._opening_failures) >= FAILURES_TO_STOP and self._opening_failures.get(trial) == call

    def last_call(self, trial: str) -> int:
        return max(self._used.get(trial, ()), default=0)

    def left(self, trial: str) -> int:
        used = sum(count for call, count in self._used.get(trial, {}).items() if not self.is_forgiven(trial, call))
        return self._design.limits.maximum_attempts - used

    def breach(self, trial: Trial, result: TrialResult) -> Failure | None:
        """The limit that a result is over, with the calls that arrived before it."""
        design, used = self._design, 0
        for call, count in self._used[trial.id].items():
            used += 0 if self.is_forgiven(trial.id, call) and call != result.call else count
            if call == result.call:
                break
        return (
            over_time(design, result.seconds)
            or over_attempts(len(result.attempts), design.most_attempts(trial.attack) or 1)
            or over_attempts(used, design.limits.maximum_attempts)
        )
