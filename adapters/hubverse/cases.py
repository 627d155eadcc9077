"""What a row is about, in today's names: its target, its target date, and which task ids name its case."""

import re
import unicodedata
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from functools import lru_cache, partial
from itertools import islice

import polars as pl

from ledger import Refused, Task
from ledger.kit import Table, is_time, label_readings, suggestion

from ..long_form import TYPE, number_in, refuse_rows
from .config import ORIGIN_DATES, TARGET_DATES, Round, Target, Tasks, horizon_among, targets_in
from .renames import Renames

TASK = "\0task"
ROUND_FIELD = "round_id"
_STEPS = {"day": "d", "week": "w", "month": "mo"}
_TARGET_DAY = re.compile(r"(^|_)(target_(\w+_)?(date|day|week|month)|(week|month)_end(ing)?|end_date)($|_)")
_PERIOD = re.compile(r"(^|_)(epi|iso|mmwr)?(day|week|month|quarter)($|_)")
_CALENDAR = re.compile(r"(^|_)(epi|iso|mmwr)?(week|month|year|season)($|_)")


class Cases:
    """`versions` are those of tasks.json, oldest first, with today's names.

    `date_column` is what target-data.json calls the date, and `observed` are the columns of the target data.
    """

    def __init__(
        self, versions: Sequence[Tasks], renames: Renames, date_column: str | None, observed: Collection[str] = ()
    ) -> None:
        self.versions, self.renames = versions, renames
        self.targets: dict[str, Target] = {}
        values: dict[str, set[str]] = {}
        for version in reversed(versions):
            if version.targets.keys() - self.targets.keys():
                self.targets |= {n: t for n, t in targets_in(version.rounds).items() if n not in self.targets}
            for name, texts in version.values.items():
                values.setdefault(name, set()).update(texts)
        self.categories = {category for target in self.targets.values() for category in target.ids.get("pmf", ())}
        outputs = (task.output_type for version in versions for task in version.model_tasks)
        ever = (output[kind].output_type_id for output in outputs for kind in output.keys() & {"pmf", "cdf"})
        self._days = set(filter(is_time, {name for ids in ever for name in ids.values}))
        self.values = values
        rounds = [round_ for version in versions for round_ in version.rounds]
        self._horizons = sorted({horizon_among(round_.values) for round_ in rounds} | {"horizon"})
        self.round_variables = list(dict.fromkeys(filter(None, (round_.variable for round_ in reversed(rounds)))))
        self._when_made = {*ORIGIN_DATES, *self.round_variables, ROUND_FIELD}
        derived = list(dict.fromkeys(name for round_ in rounds for name in round_.derived))
        # What target data may call its date, and the field that stands for it. Forecasts may have no such column.
        self.date_columns = list(dict.fromkeys(filter(None, (date_column, *TARGET_DATES))))
        self.date_field = self._date_among(derived, [renames.column(name) for name in observed])
        # A target date stands for all of these.
        calendar = [name for name in values if _CALENDAR.search(name)]
        # A date that is only worked out from the horizon may not be what a week or a month of the hub's own means.
        implied = [name for name in calendar if self.date_field in values or not _PERIOD.search(name)]
        self._timing = {*self._when_made, *self._horizons, *derived, *implied}
        self._oracle_rounds: Collection[str] = ()
        # Those of the round and the horizon that the hub's own observations differ by.
        self.observed_by: Collection[str] = ()
        # Values that were read, and that tasks.json does not list.
        self.unlisted: set[tuple[str, str]] = set()
        self._known_fields: dict[tuple[str, tuple[str, ...]], tuple[str, ...]] = {}

    def _date_among(self, derived: Collection[str], observed: Collection[str]) -> str:
        """The task id of the target date. Holding dates is not enough: a data cut-off does too."""
        candidates = [name for name in self.date_columns if name in self.values]
        if not self.horizon_in(self.values):
            return next(iter(candidates), TARGET_DATES[0])
        dated = [name for name, texts in self.values.items() if texts and all(map(is_time, texts))]
        candidates += [name for name in dated if name in derived or _TARGET_DAY.search(name)]
        if set(self.date_columns).isdisjoint(observed):
            candidates += [name for name in (*dated, *filter(_PERIOD.search, self.values)) if name in observed]
        return next((name for name in candidates if name not in self._when_made), TARGET_DATES[0])

    def horizon_in(self, names: Collection[str]) -> str | None:
        """Which of these task ids counts the steps ahead. Each round can have its own."""
        return next((name for name in self._horizons if name in names), None)

    def fields(self, task: str, present: tuple[str, ...]) -> tuple[str, ...]:
        """Those of a row's task ids that name its case: all but the ones that say when or how it was forecast."""
        if (known := self._known_fields.get((task, present))) is None:
            known = self._known_fields[task, present] = self._fields(task, present)
        return known

    def _fields(self, task: str, present: tuple[str, ...]) -> tuple[str, ...]:
        target = self.targets.get(task)
        # With no date, the horizon and the round together say which week is meant. A season's peak needs neither.
        apart = self._timing if self.date_field in present else () if self.horizon_in(present) else self._when_made
        # A category, such as a rate of change, can depend on the horizon.
        kept = {self.date_field, *self.observed_by, *(self._horizons if target and target.is_categorical else ())}
        if target and not (self.date_field in target.values or self.horizon_in(target.values)):
            kept.update(self._oracle_rounds)
        return tuple(name for name in present if name in kept or not (name in apart or is_scenario(name)))

    def observe(self, series: Collection[str] | None, oracle: Collection[str] | None) -> None:
        """Learn from the target data's columns whether the hub has observations of its own for each round."""
        self._oracle_rounds = self._when_made.intersection(oracle or ())
        by_round = () if self.horizon_in(self.values) else self._oracle_rounds
        self.observed_by = by_round if series is None else self._timing.intersection(series)
        self._known_fields.clear()

    def is_timing(self, name: str) -> bool:
        return name in self._timing or name == self.date_field

    def declaration(self, name: str) -> Task:
        target, used = self.targets[name].metadata, list(self.targets[name].values)
        if self.horizon_in(used) and target.time_unit in _STEPS and self._when_made.intersection(used):
            used.append(self.date_field)
        fields = self.fields(name, tuple(dict.fromkeys(used)))
        is_share = target.target_type == "compositional"
        parts = [
            field for field in fields if field not in ("target", "location", *target.keys) and not self.is_timing(field)
        ]
        return Task(
            task=name,
            name=target.target_name,
            description=target.description,
            unit=target.target_units,
            prospective=True,
            case_fields=fields,
            scale="share" if is_share else "category" if self.targets[name].has_categories else None,
            part_field=parts[0] if is_share and len(parts) == 1 else None,
        )

    def parts_of(self, task: str, field: str, round_id: str | None) -> list[str]:
        """The parts that every whole has: in one round, or with none, in all."""
        rounds = islice(self.rounds_for(round_id, len(self.versions) - 1), 1) if round_id else self.versions[-1].rounds
        listed = [set(round_.targets[task].values.get(field, ())) for round_ in rounds if task in round_.targets]
        return sorted(set.intersection(*listed)) if listed else []

    def task_id_columns(self, table: Table) -> dict[str, str]:
        """The table's column for each task id that it has, under today's name or a former one."""
        columns = {name: column for name in self.values if (column := table.find(name))}
        for former, name in self.renames.columns.items():
            if column := table.find(former):
                columns.setdefault(name, column)
        return columns

    def task_ids_of(self, table: Table, columns: Mapping[str, str]) -> list[pl.Series]:
        """Columns under their fields' names, spelled as tasks.json spells them: a spreadsheet turns 01 into 1."""
        return [
            table.labels(column, keep=self.values.get(name, ()), respell=partial(self._as_listed, name)).alias(name)
            for name, column in columns.items()
        ]

    def _as_listed(self, name: str, text: str) -> str:
        text, allowed = self.renames.value(name, text), self.values.get(name)
        if not allowed or text in allowed:
            return text
        same = [listed for listed in allowed if _gist(listed) == _gist(text)]
        if len(same) != 1:
            self.unlisted.add((name, text))
        return same[0] if len(same) == 1 else text

    def listed_id(self, text: str) -> str:
        """In a hub whose categories or thresholds are days, one that a spreadsheet respelled is in ISO 8601 again."""
        days = label_readings(text) if self._days and text not in self.categories else []
        days = [day for day in days if day in self._days] or days
        if len(days) > 1:
            raise Refused(f"the output type id {text!r} could be {' or '.join(days)}: write it in that form")
        return days[0] if days else text

    def rounds_for(self, round_id: str, at: int) -> Iterator[Round]:
        """Rounds that a file may belong to: those that list its id, in version `at`, then later and earlier ones."""
        versions = [*self.versions[at:], *reversed(self.versions[:at])]
        yield from filter(None, (version.round_of(round_id) for version in versions))
        yield from (round_ for version in versions for round_ in reversed(version.rounds) if round_.variable)

    def placed(
        self, frame: pl.DataFrame, round_id: str, at: int, *, is_held: bool = False
    ) -> tuple[pl.DataFrame, Round]:
        """One round's forecasts with their TASK, round and target date, and the round that they were read under.

        Version `at` was in force when they came. Those that the ledger already holds may have a date derived earlier.
        """
        refusal: Refused | None = None
        tried = set()
        for round_ in self.rounds_for(round_id, at):
            shape = str(
                (round_.variable, [(name, own.metadata.keys, own.needed) for name, own in round_.targets.items()])
            )
            if shape in tried:
                continue
            tried.add(shape)
            try:
                given = frame.drop(ROUND_FIELD, strict=False) if is_held and ROUND_FIELD not in round_.values else frame
                if is_held and self.date_field not in round_.values:
                    given = given.drop(self.date_field, strict=False)
                return self._under(given, round_id, round_), round_
            except Refused as error:
                refusal = refusal or error
        raise refusal or Refused(f"the round {round_id!r} is not in tasks.json")

    def _under(self, frame: pl.DataFrame, round_id: str, round_: Round) -> pl.DataFrame:
        newest = next(filter(None, (version.round_of(round_id) for version in reversed(self.versions))), round_)
        # Every prediction names its round, so that no two files speak for the same one.
        column = newest.variable if newest.variable in frame.columns else round_.variable or ROUND_FIELD
        if column not in frame.columns:
            frame = frame.with_columns(pl.lit(round_id).alias(column))
        if not (frame[column] == round_id).all(ignore_nulls=False):
            other_round = frame.filter(pl.col(column).ne_missing(round_id))
            refuse_rows(other_round, f"{column} is not {round_id}, the round in the file's name")
        targets = round_.targets
        frame = with_task(frame, targets)
        refuse_unknown_target(frame, list(targets))
        for task in frame[TASK].unique(maintain_order=True):
            for name in targets[task].needed:
                if name not in frame.columns:
                    raise Refused(f"there is no column {name!r}, which the target {task!r} needs")
                if frame[name].has_nulls():
                    refuse_rows(frame.filter(pl.col(TASK) == task, pl.col(name).is_null()), f"{task!r} needs a {name}")
        # A task id that the round has been given since, with a single value, was that all along.
        return self.with_target_date(with_constants(frame, newest.targets, but=self.is_timing), round_)

    def with_target_date(self, frame: pl.DataFrame, round_: Round) -> pl.DataFrame:
        horizons = [name for name in self._horizons if name in frame.columns]
        if self.date_field in frame.columns or round_.origin not in frame.columns or not horizons:
            return frame
        units = {
            name: own.metadata.time_unit or self.targets[name].metadata.time_unit
            for name, own in round_.targets.items()
        }
        unit = pl.col(TASK).replace_strict(units, default=None, return_dtype=pl.String)
        return frame.with_columns(target_date(round_.origin, pl.coalesce(horizons), unit).alias(self.date_field))


def is_scenario(task_id: str) -> bool:
    return task_id.startswith("scenario")


@lru_cache(maxsize=4096)
def _gist(text: str) -> str | float:
    """What stays of a value when someone retypes it, or a spreadsheet takes it for a number."""
    number = number_in(text)
    return unicodedata.normalize("NFKC", text).casefold().rstrip(". ") if number is None else number


def target_date(origin: str, horizon: pl.Expr, unit: pl.Expr) -> pl.Expr:
    """The origin, a horizon's days, weeks or months on. From the last day of a month, months end on their last."""
    start, steps = pl.col(origin).str.to_date("%Y-%m-%d", strict=False), horizon.cast(pl.Int32, strict=False)
    moved = start.dt.offset_by(pl.concat_str(steps, unit.replace_strict(_STEPS, default=None, return_dtype=pl.String)))
    at_month_end = (unit == "month") & (start == start.dt.month_end())
    return pl.when(at_month_end).then(moved.dt.month_end()).otherwise(moved).cast(pl.String)


def with_task(frame: pl.DataFrame, targets: Mapping[str, Target]) -> pl.DataFrame:
    """`frame` with each row's target as TASK, or null. Targets with no keys are told apart by their output types."""
    choices = []
    for name, target in targets.items():
        keys = target.metadata.keys
        tests = [pl.col(key).is_in(texts) for key, texts in keys.items() if key in frame.columns]
        if len(targets) == 1 or (keys and len(tests) == len(keys)):
            choices.append(pl.when(True, *tests).then(pl.lit(name)))
        elif not keys and TYPE in frame.columns:
            rivals = {kind for other in targets.values() if other is not target for kind in other.ids}
            choices.append(pl.when(pl.col(TYPE).is_in(sorted(target.ids.keys() - rivals))).then(pl.lit(name)))
    return frame.with_columns(pl.coalesce(*choices, pl.lit(None, pl.String)).alias(TASK))


def refuse_unknown_target(frame: pl.DataFrame, known: Sequence[str]) -> None:
    if frame[TASK].has_nulls():
        unknown = frame.filter(pl.col(TASK).is_null())
        given = unknown["target"][0] if "target" in frame.columns else None
        what = f"the target {given!r} is not in tasks.json" if given else "no column says which target this is"
        refuse_rows(unknown, f"{what}. {suggestion(given or '', known)}")


def with_constants(frame: pl.DataFrame, targets: Mapping[str, Target], but: Callable[[str], bool]) -> pl.DataFrame:
    lacking: dict[str, dict[str, str]] = {}
    for task, target in targets.items():
        for name, text in target.constants.items():
            if name not in frame.columns and not but(name):
                lacking.setdefault(name, {})[task] = text
    return frame.with_columns(
        pl.col(TASK).replace_strict(texts, default=None, return_dtype=pl.String).alias(name)
        for name, texts in lacking.items()
    )
