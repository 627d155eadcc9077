"""Files generated from the code. `python -m tests.generated` writes them, and a test fails when one is stale."""

import inspect
import json
import re
from functools import cached_property

import click
import msgspec

import ledger
import ledger.kit
from ledger.cli.app import cli
from ledger.cli.format_options import FormatCommand, own_options
from ledger.core.write.entries import Links
from ledger.records import Custom, Record
from ledger.records.base import own_fields
from ledger.records.registry import record_types
from ledger_adapters.bench50.schema import json_schema as bench50_schema
from ledger_adapters.handoff.manifest import Manifest
from tests.support import ROOT

NOTICE = "<!-- Generated from the code by `python -m tests.generated`. -->\n"
PROPERTIES = (property, cached_property)


def as_schema(shape):
    document = {"$schema": "https://json-schema.org/draft/2020-12/schema"} | msgspec.json.schema(shape)
    return json.dumps(document, indent=2) + "\n"


def line_schema(cls):
    """A record as a line of `ledger append` or of a handoff, which may also say how it revises another."""
    document = json.loads(as_schema(cls))
    links = msgspec.json.schema(Links)["$defs"]["Links"]["properties"]
    document["$defs"][cls.__name__]["properties"] |= links | {"sequence": {"type": "integer"}}
    return json.dumps(document, indent=2) + "\n"


def all_types():
    return {**dict(record_types()), "x-custom": Custom}


def type_table():
    rows = ["| Type | Key, beside `provider` | Other fields | Meaning |", "|---|---|---|---|"]
    for name, cls in all_types().items():
        key, others = (
            ", ".join(f"`{field}`" for field in fields)
            for fields in (cls.key_fields, own_fields(cls)[len(cls.key_fields) :])
        )
        meaning = " ".join(inspect.getdoc(cls).split("\n\n")[0].split())
        rows.append(
            f"| [`{name.replace('custom', '…')}`](../schemas/{name}.schema.json) | {key} | {others} | {meaning} |"
        )
    return "\n".join(rows) + "\n"


def commands(group=cli, parent=None):
    """Each command with its context, subcommands too."""
    context = parent or click.Context(cli, info_name="ledger", terminal_width=110, **cli.context_settings)
    for name in group.list_commands(context):
        command = group.get_command(context, name)
        # click keeps the help option of the first context that it saw, which may have lacked `-h`.
        vars(command)["_help_option"] = None
        inner = click.Context(command, context, info_name=name)
        yield command, inner
        if isinstance(command, click.Group):
            yield from commands(command, inner)


def whole_help(command, context):
    """With the options of every format, which `--help` gives one format at a time."""
    formatter = context.make_formatter()
    command.format_help(context, formatter)
    if command.name in ("import", "export") and isinstance(command, FormatCommand):
        for name, options in own_options(command.verb).items():
            if options:
                command.format_own_options(context, formatter, name)
    return formatter.getvalue().rstrip("\n")


def command_reference():
    sections = (
        f"\n## {context.command_path}\n\n```text\n{whole_help(command, context)}\n```\n"
        for command, context in commands()
    )
    return f"{NOTICE}\n# Commands\n\n{inspect.getdoc(cli.callback).split(chr(10) * 2, 1)[1]}\n{''.join(sections)}"


def signature(function):
    """Without annotations, whose text differs between Python versions."""
    parameters = [
        parameter.replace(
            annotation=parameter.empty,
            default=...
            if callable(parameter.default) and parameter.default is not parameter.empty
            else parameter.default,
        )
        for parameter in inspect.signature(function).parameters.values()
        if parameter.name != "self"
    ]
    return str(inspect.Signature(parameters)).replace("Ellipsis", "…")


def described(name, thing, level):
    heading = "#" * level
    if isinstance(thing, PROPERTIES):
        return f"\n{heading} `{name}`\n\n{inspect.getdoc(thing)}\n"
    if not inspect.isclass(thing):
        return f"\n{heading} `{name}{signature(thing)}`\n\n{inspect.getdoc(thing)}\n"
    text = f"\n{heading} `{name}`\n\n{inspect.cleandoc(thing.__doc__ or '')}\n"
    if issubclass(thing, msgspec.Struct):
        text += f"\nFields: {', '.join(f'`{field}`' for field in thing.__struct_fields__)}.\n"
    return text + "".join(described(f"{name}.{member}", own, level + 1) for member, own in members(thing))


def members(cls):
    """A class's own public methods and properties."""
    own = ((name, getattr(cls, name)) for name in vars(cls) if not name.startswith("_"))
    return [(name, member) for name, member in own if inspect.isroutine(member) or isinstance(member, PROPERTIES)]


def public_things():
    """Each package that users import, with its functions and classes by name."""
    for package in (ledger, ledger.benchmarks, ledger.behaviour, ledger.studies):
        things = ((name, getattr(package, name)) for name in package.__all__)
        yield package, {name: thing for name, thing in things if callable(thing)}


def api_reference():
    text = f"{NOTICE}\n# Python API\n\nRecord types are listed under [records](records.md).\n"
    for package, things in public_things():
        text += f"\n## `{package.__name__}`\n"
        for name, thing in things.items():
            text += "" if inspect.isclass(thing) and issubclass(thing, Record) else described(name, thing, 3)
    return text


def kit_reference():
    """Its functions and classes by the folder that they come from, and `ImportJob` in full."""
    rows = {}
    for name in ledger.kit.__all__:
        thing = getattr(ledger.kit, name)
        if (getattr(thing, "__module__", None) or "").startswith("ledger.") and hasattr(thing, "__qualname__"):
            row = f"| `{name}` | {inspect.getdoc(thing).splitlines()[0].replace('|', '/')} |\n"
            rows.setdefault(thing.__module__.split(".")[1], []).append(row)
    tables = (f"\n## From `{folder}`\n\n| Name | Is |\n|---|---|\n{''.join(rows[folder])}" for folder in sorted(rows))
    intro = "What an [adapter](adapters.md) may import from `ledger.kit`. `ledger/kit.pyi` lists the constants too."
    return f"{NOTICE}\n# The adapter kit\n\n{intro}\n{described('ImportJob', ledger.kit.ImportJob, 2)}{''.join(tables)}"


def generated_files():
    files = {f"schemas/{name}.schema.json": line_schema(cls) for name, cls in all_types().items()}
    files["schemas/handoff-manifest.schema.json"] = as_schema(Manifest)
    files["schemas/bench50.schema.json"] = json.dumps(bench50_schema(), indent=2) + "\n"
    files["docs/commands.md"] = command_reference()
    files["docs/api.md"] = api_reference()
    files["docs/kit.md"] = kit_reference()
    records = (ROOT / "docs/records.md").read_text()
    files["docs/records.md"] = re.sub(
        f"({re.escape(NOTICE)}).*", lambda match: f"{match[1]}\n{type_table()}", records, flags=re.DOTALL
    )
    return files


if __name__ == "__main__":
    for name, text in generated_files().items():
        (ROOT / name).write_text(text)
