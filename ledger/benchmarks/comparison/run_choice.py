"""Which runs a comparison is of. A night's job can be several runs, and `latest` must not stand for only one."""

from collections.abc import Iterator, Sequence

from ledger.benchmarks.run_index import LATEST, PREVIOUS, Run, Runs, last_before, series_of
from ledger.errors import Refused, listing

_Pair = tuple[Run, Run]


class RunChoice:
    """`pairs` has each run with its reference. `of_models` narrows `latest`, and `ref_model` the reference."""

    def __init__(self, runs: Runs, name: str, ref_name: str, of_models: Sequence[str], ref_model: str | None) -> None:
        self._runs, self._of_models, self._ref_model = runs, of_models, ref_model
        self._name, self._ref_name = name, ref_name
        among = [[model] for model in of_models] or [[]]
        chosen = dict.fromkeys(runs.find(name, models) for models in among)
        self.pairs = [(run, self._reference(run)) for run in chosen]
        if (name, ref_name, ref_model) == (LATEST, PREVIOUS, None):
            self.pairs += list(self._alongside(self.pairs)) or self._before_a_newcomer()
            self.pairs.sort(key=lambda pair: pair[0].order)

    def _reference(self, run: Run) -> Run:
        own = [name for name in self._of_models if run.has_model([name])]
        has_past = any(other.order < run.order and other.has_model(own) for other in self._runs.all if own)
        of_models = [self._ref_model] if self._ref_model else own if has_past else ()
        ref = self._runs.find(self._ref_name, of_models, before=run)
        # With nothing newer than the reference, a job would pass by testing that against itself.
        if ref is run and not self._ref_model and LATEST in (self._name, self._ref_name):
            raise Refused(f"both names select the run {run.name}. `ledger runs DB` lists the others")
        return ref

    def _before_a_newcomer(self) -> list[_Pair]:
        """A model on its first night has another's run as its reference. If that is one of a night's several, those."""
        run, ref = self.pairs[0]
        if self._of_models or run.has_model({result.model for result in ref.results}):
            return []
        past = last_before(ref, self._runs.all, series_of)
        return [(ref, past), *others] if past and (others := list(self._alongside([(ref, past)]))) else []

    def _between(self, pairs: list[_Pair]) -> list[Run]:
        """The other runs since the earliest reference."""
        used = {run for pair in pairs for run in pair}
        start, end = min(ref.order for _, ref in pairs), max(run.order for run, _ in pairs)
        return [run for run in self._runs.all if start < run.order < end and run not in used]

    def _alongside(self, pairs: list[_Pair]) -> Iterator[_Pair]:
        """Those of them that are the newest of some model, variant and task, each with its own last run."""
        covered = {series_of(result) for run, _ in pairs for result in run.results}
        for run in reversed(self._between(pairs)):
            series = set(map(series_of, run.results))
            is_wanted = not series <= covered and (not self._of_models or run.has_model(self._of_models))
            if is_wanted and (ref := last_before(run, self._runs.all, series_of)):
                yield run, ref
            covered |= series

    @property
    def notes(self) -> list[str]:
        """What a word such as `latest` left out."""
        notes = []
        if self._ref_name == PREVIOUS and (between := [run.name for run in self._between(self.pairs)]):
            notes.append(f"Passed over, as of other models, settings or tasks: {listing(between, 5)}")
        if self._name == LATEST and not self._of_models:
            seen = {result.model for pair in self.pairs for run in pair for result in run.results}
            if others := sorted({result.model for run in self._runs.all for result in run.results} - seen):
                notes.append(f"Other models, which were not looked at: {listing(others, 5)}")
        return notes
