"""Which results of two models are set against each other, and which cannot be because they were asked unlike things."""

from collections.abc import Collection, Iterator, Sequence
from itertools import combinations, product
from operator import attrgetter

from ledger.benchmarks.cells import Cell, grouped
from ledger.benchmarks.comparison.contrasts import COMPARABLE, Pair
from ledger.benchmarks.records import Subset
from ledger.benchmarks.setups import ASKED, setup_differences
from ledger.benchmarks.variants import Variant
from ledger.errors import BadUsage, suggestion
from ledger.options import spelled

question_of = attrgetter("result.task", "result.metric", "result.filter", "result.protocol", "result.kind")
_place = attrgetter(*COMPARABLE)
_asked = attrgetter("shots", "setup")
# One variant's cells for one question and setup. They differ in their limits.
Runs = list[Cell]


class Matchups:
    """Collects `pairs`, and the `unlike` ones with the settings that part them. `across` names settings to overlook."""

    def __init__(self, across: Collection[str]) -> None:
        for name in across:
            if name not in ASKED:
                hint = suggestion(name, ASKED)
                raise BadUsage(f"{spelled('across')}: {name!r} is no setting of a task. {hint}")
        self._across = {*across, *(ASKED[1:] if "setup" in across else ())}
        self.pairs: list[Pair] = []
        self.unlike: list[tuple[Pair, list[str]]] = []

    def add(self, cells: Sequence[Cell], wanted: Sequence[tuple[Variant, Variant]], subset: Subset) -> None:
        """Pair each model with its reference on every task. A model against itself pairs its own setups."""
        start = len(self.pairs)
        questions = grouped((cell for cell in cells if cell.result.metric), question_of)
        for question in sorted(questions, key=str):
            held = {variant: _by_setup(own) for variant, own in grouped(questions[question], _variant).items()}
            for model, ref in wanted:
                if model in held and ref in held:
                    own = ((later, earlier) for earlier, later in combinations(held[model], 2))
                    self._choose(list(own if model == ref else product(held[model], held[ref])), model == ref, subset)
        self.pairs[start:] = sorted(self.pairs[start:], key=lambda pair: str(_place(pair[0].result)))

    def add_sides(self, ours: list[Cell], theirs: list[Cell], subset: Subset) -> None:
        """Pair two lists of cells, each of one variant, that answer one question."""
        self._choose(list(product(_by_setup(ours), _by_setup(theirs))), False, subset)

    def _choose(self, options: list[tuple[Runs, Runs]], is_itself: bool, subset: Subset) -> None:
        alike = [(ours, theirs) for ours, theirs in options if _asked(ours[0].result) == _asked(theirs[0].result)]
        matched = {runs[0] for option in alike for runs in option}
        chosen, apart = list(alike), []
        for ours, theirs in (option for option in options if option not in alike):
            known = setup_differences(ours[0].result, theirs[0].result).known
            left = [name for name in known if name not in self._across]
            # One whose settings are unknown, or whose data gained or lost rows, stands in if nothing better is there.
            stands_in = left in ([], ["rows"]) and not is_itself and matched.isdisjoint((ours[0], theirs[0]))
            if stands_in or (known and not left):
                chosen.append((ours, theirs))
            elif left:
                apart.append((ours, theirs, left))
        self.pairs += [(cell, ref, subset) for option in chosen for cell, ref in _by_limit(*option)]
        told = {runs[0] for option in chosen for runs in option}
        for ours, theirs, names in sorted(apart, key=lambda each: len(each[2])):
            if not told.issuperset((ours[0], theirs[0])) and ours[0].result.state == theirs[0].result.state == "ok":
                told |= {ours[0], theirs[0]}
                self.unlike.append(((ours[0], theirs[0], subset), names))


def _variant(cell: Cell) -> Variant:
    return Variant.of(cell.result)


def _by_setup(cells: list[Cell]) -> list[Runs]:
    setups = grouped(cells, lambda cell: _asked(cell.result))
    if len(setups) == 1:
        return [cells]
    # By length first, so that version 10 follows version 9.
    return [setups[key] for key in sorted(setups, key=lambda key: (key[0] or 0, len(key[1] or ""), key[1] or ""))]


def _by_limit(ours: Runs, theirs: Runs) -> Iterator[tuple[Cell, Cell]]:
    """Those with the same limit, or else the two largest, since items pair by identity."""
    options = list(product(ours, theirs))
    alike = [pair for pair in options if pair[0].result.limit == pair[1].result.limit]
    yield from alike or [max(options, key=lambda pair: [cell.result.n_scored or 0 for cell in pair])]
