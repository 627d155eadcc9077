"""The columns and fields that the options name: whether they say enough, and which options would read a table."""

from typing import NamedTuple

from ledger import BadUsage, Refused
from ledger.kit import PLAIN_TABLE, Table, comma_list, has_date, listing, suggestion

from . import Options


class Field(NamedTuple):
    """Written COLUMN, FIELD=COLUMN, or FIELD:=VALUE for one value in every row."""

    written: str
    name: str
    column: str | None = None
    constant: str | None = None

    @property
    def is_insisted_on(self) -> bool:
        """FIELD=FIELD says that the name is meant, though the task has not had it before."""
        return self.name == self.column != self.written


class KeyFields(NamedTuple):
    case: list[Field]
    dims: list[Field]

    @classmethod
    def of(cls, options: Options, table: Table) -> "KeyFields":
        return cls(_parsed("--case", options.case, table), _parsed("--dims", options.dims, table))

    @property
    def all(self) -> list[Field]:
        return [*self.case, *self.dims]


def names(fields: list[Field]) -> list[str]:
    return list(dict.fromkeys(field.name for field in fields))


def possible_columns(options: Options) -> list[str]:
    """The headers to look for, before the table is there to say whether an = is part of one."""
    entries = (*comma_list(options.case), *comma_list(options.dims))
    of_fields = (column for entry in entries for column in (entry, _field(entry).column))
    values = options.value or options.label or ""
    return list(filter(None, (*of_fields, *_named_columns(options), values, *comma_list(values))))


def _parsed(option: str, given: list[str] | str, table: Table) -> list[Field]:
    fields = [Field(entry, entry, entry) if table.find(entry) else _field(entry) for entry in comma_list(given)]
    for at, field in enumerate(fields):
        if not field.name or not (field.column or field.constant):
            raise BadUsage(f"{option}: {field.written!r} is not COLUMN, FIELD=COLUMN or FIELD:=VALUE")
        if field.name in names(fields[:at]):
            raise BadUsage(f"{option} names the field {field.name!r} twice")
    return fields


def _field(entry: str) -> Field:
    name, equals, source = (part.strip() for part in entry.partition("="))
    if equals and name.endswith(":"):
        return Field(entry, name[:-1].strip(), constant=source)
    return Field(entry, name, source if equals else name)


def _named_columns(options: Options, fields: KeyFields | None = None) -> list[str]:
    """What the options name that may be a column, but for the values."""
    single = (options.task_column, options.model, options.output_type, options.output_id)
    of_fields = (field.column for field in fields.all) if fields else ()
    return list(filter(None, (*of_fields, *single, options.available_at, options.issued_at)))


def spare_columns(table: Table, options: Options, fields: KeyFields) -> list[str]:
    named = {table.find(column) for column in _named_columns(options, fields)}
    return [column for column in table.columns if column not in named]


def check(options: Options, table: Table, fields: KeyFields, clock_advice: str) -> None:
    _check_enough(options, table, fields, clock_advice)
    for one, other in (("task", "task_column"), ("value", "label"), ("model", "model_name")):
        if getattr(options, one) and getattr(options, other):
            raise BadUsage(f"give --{one} or --{other.replace('_', '-')}, not both")
    for option in ("dims", "model", "model_name", "output_type", "output_id"):
        if getattr(options, option) and options.type != "prediction":
            raise BadUsage(f"--{option.replace('_', '-')} applies to predictions, not to outcomes")
    if options.series and not options.snapshot:
        raise BadUsage("--series applies only with --snapshot")
    if options.wide and options.wide not in _named_columns(options, fields):
        uses = "--case, --dims, --output-id, --model" if options.type == "prediction" else "--case, --task-column"
        raise BadUsage(
            f"--wide makes the headers a column, {options.wide!r}. Say what it is, by naming it in {uses} "
            "or --available-at"
        )
    _check_columns(options, table, fields)


def _check_enough(options: Options, table: Table, fields: KeyFields, clock_advice: str) -> None:
    has_values = options.value or options.label or options.wide
    has_clock = options.available_at or options.basis in (None, "observed")
    needed = {
        "--type outcome|prediction": options.type,
        "--task NAME": options.task or options.task_column,
        "--case COLUMN,…": fields.case,
        "--value COLUMN": has_values,
        "--model COLUMN (or --model-name NAME)": options.type != "prediction" or options.model or options.model_name,
        "--basis (to say what --available-at rests on)": options.basis or not options.available_at,
        "--available-at (for --basis to describe)": has_clock,
    }
    if missing := [option for option, given in needed.items() if not given]:
        advice = (
            "If these are ledger records, use `ledger append`." if "type" in table.columns else "",
            "" if has_values else _wide_advice(options, table, fields),
            "" if has_clock else clock_advice,
            "" if options.type else f"{PLAIN_TABLE}.",
        )
        needs = f"a table also needs {', '.join(missing)}. Its columns are {listing(table.columns, 40)}."
        raise BadUsage(" ".join(filter(None, (needs, *advice))))


def _check_columns(options: Options, table: Table, fields: KeyFields) -> None:
    wide = _wide_advice(options, table, fields)
    advice = {
        options.model: "For one model's table, use --model-name",
        options.output_id: wide,
        None if options.wide else options.value or options.label: wide,
    }
    for field in fields.all:
        is_mapped = field.written != field.column
        advice[field.column] = f"For one value in every row, write {field.name}:={field.column}" if is_mapped else wide
    for column, mend in advice.items():
        if column and column != options.wide and not table.find(column):
            hint = suggestion(column, table.columns)
            raise Refused(f"there is no column {column!r}. {hint}{'.' * (not hint.endswith('?'))} {mend}".strip())


def _wide_advice(options: Options, table: Table, fields: KeyFields) -> str:
    spare = spare_columns(table, options, fields)
    if options.wide:
        return ""
    if any(map(has_date, spare)):
        return (
            "For a column for each vintage, say --wide vintage --available-at vintage. "
            "For one for each date, say --wide date and add date to --case."
        )
    if len(spare) < 2:
        return ""
    use = "--output-id, --dims or --model" if options.type == "prediction" else "--case"
    return f"For a column for each category, level or place, say --wide NAME, and use NAME in {use}."
