"""The versions that count: those that a view admits, less the leaked, the held-out and the unapproved."""

from collections.abc import Sequence

import msgspec
import polars as pl

from ledger.asof import ADMITTED, STANDS, WEAK, Conditions, Integers, meeting
from ledger.behaviour.approvals import kept_from_training
from ledger.behaviour.options import EvidenceOptions, TrainingOptions
from ledger.behaviour.spans import FOREVER, FROM, TO, integers, while_current
from ledger.core import View
from ledger.errors import BadUsage, listing
from ledger.options import spelled
from ledger.records import END_OF_TIME, Task, shortest
from ledger.scoring import check_models, held_out, leakage_of

_TASK_SPANS = pl.Schema(
    {"task": str, "provider": str, "prospective": bool, "labels": str, "disclaimer": str, FROM: int, TO: int}
)


class Evidence:
    """A view's versions, as if those that do not count had never come. `notes` says what was left out."""

    def __init__(self, view: View, options: EvidenceOptions, *, training: bool = False) -> None:
        experiment = options.experiment
        include_unapproved = isinstance(options, TrainingOptions) and options.include_unapproved
        if experiment and include_unapproved:
            raise BadUsage(
                f"{spelled('experiment')} keeps only what is approved for it, "
                f"so it takes no {spelled('include_unapproved')}"
            )
        self.view, self._many_decisions = view, training
        self.notes: list[str] = []
        self._leakage = leakage_of(view)
        self.notes += self._leakage.notes
        left_out: set[int] = set()
        if names := options.hold_out:
            check_models(view, names)
            models, positions = held_out(view, names)
            left_out |= positions
            self.notes.append(f"Held out, with every record that depends on them: {listing(sorted(models))}")
        if training or experiment:
            positions, notes = kept_from_training(view, experiment, include_unapproved)
            left_out |= view.with_dependants(positions)
            self.notes += notes
        self._left_out = pl.Series(sorted(left_out), dtype=pl.Int64)

    def versions(
        self,
        type: str,
        columns: Sequence[str],
        where: Conditions | None = None,
        *,
        ordered: bool = True,
        leaked: bool = False,
    ) -> pl.DataFrame:
        """Each fact's versions together and in order, or as they arrived. Only `where`'s key fields filter them.

        With `leaked`, leakage stays in.
        """
        timeline, where = self.view.timeline(type), where or {}
        on_key = timeline.layout.on_key(where)
        load = timeline.history if ordered else timeline.arrivals
        places = ["position"] if ordered or len(self._left_out) or self._leakage.tainted or self._leakage.gaps else []
        versions = load([*columns, *where, *places, "_fact", "_withdraws", ADMITTED, WEAK], on_key)
        if self._many_decisions and versions[WEAK].any():
            # What the view admits may still have been held back from its earlier decisions.
            just_before = integers(versions.filter(WEAK)[ADMITTED]).min() - 1
            timeline = self.view.at(shortest(int(just_before))).timeline(type)
        for note in timeline.notes(on_key):
            if (labelled := f"{type.capitalize()}s: {note}") not in self.notes:
                self.notes.append(labelled)
        versions = versions if leaked else self._leakage.without(versions)
        return versions.filter(~pl.col("position").is_in(self._left_out.implode())) if len(self._left_out) else versions

    def spans(
        self, type: str, times: Integers, columns: Sequence[str], where: Conditions | None = None
    ) -> pl.DataFrame:
        """The versions that stand at any of these decision times."""
        spans = while_current(self.versions(type, columns, where), times)
        return spans.filter(STANDS, *meeting(where or {}, spans.schema))

    def view_at(self, time: int) -> View:
        """The view of one decision."""
        return self.view.at(None if time == END_OF_TIME else shortest(int(time)))

    def task_steps(self, times: Integers) -> list[int]:
        """The first decision, and each at which a task's declaration may have changed."""
        changes = times.searchsorted(integers(self.versions("task", [])[ADMITTED]))
        return sorted(step for step in {0, *changes.tolist()} if step < len(times))

    def tasks(self, times: Integers) -> pl.DataFrame:
        """Spans of what `View.declarations` gives at each of these decision times."""
        began: dict[tuple[object, ...], int] = {}
        rows = []
        for step in self.task_steps(times):
            said = [
                (task.task, task.provider, task.prospective, msgspec.json.encode(task.labels).decode(), task.disclaimer)
                for task in self.view_at(times[step]).declarations(Task)
            ]
            rows += [(*row, start, step) for row, start in began.items() if row not in said]
            began = {row: began.get(row, step) for row in said}
        return pl.DataFrame(
            [*rows, *((*row, start, FOREVER) for row, start in began.items())], _TASK_SPANS, orient="row"
        )
