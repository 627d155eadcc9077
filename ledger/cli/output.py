"""Printing: data to standard output or a file, and messages to standard error."""

import shutil
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import Any, TextIO

import click

from ledger.bulk import collector_paused
from ledger.core import Answer, Appended, SetAside, flat_row
from ledger.errors import BadUsage, counted, listing
from ledger.projections import Row
from ledger.tables import write

FORMATS = ("table", "json", "jsonl", "csv")
_LINE_FORMATS = ("jsonl", "csv", "tsv")
_BY_EXTENSION = {".txt": "table", ".ndjson": "jsonl", ".gv": "dot", ".md": "markdown"}
_MOST_APPENDED_IN_TABLE = 20
_WIDTH_OFF_SCREEN, _LEAST_WIDTH = 120, 40


def say(*messages: str) -> None:
    for message in messages:
        click.echo("\n".join(map(write.printable, message.split("\n"))), err=True)


class Output:
    def __init__(
        self,
        format: str | None,
        path: Path | None = None,
        force: bool = False,
        ledger_path: Path | None = None,
        more_formats: Sequence[str] = (),
    ) -> None:
        self.path, self._force, self._ledger_path = path, force, ledger_path
        extension = path.suffix.lower() if path else ".txt"
        self.format = format or _BY_EXTENSION.get(extension, extension[1:])
        if self.format not in (*FORMATS, "tsv", "parquet", *more_formats):
            raise BadUsage(f"{path}: end the name in .csv, .tsv, .json, .jsonl, .parquet or .txt, or give --format")

    @contextmanager
    def _file(self, path: Path) -> Iterator[Path]:
        from ledger.exchange import whole_output

        with whole_output(path, self._ledger_path, force=self._force) as draft:
            yield draft

    @contextmanager
    def stream(self) -> Iterator[TextIO]:
        if self.path is None:
            yield sys.stdout
            sys.stdout.flush()
        else:
            with self._file(self.path) as draft, draft.open("w", encoding="utf-8", newline="") as out:
                yield out

    @collector_paused()
    def answer(self, answer: Answer[Any], hidden: Sequence[str] = ()) -> None:
        """Print an answer with its notes and receipt. A table leaves out empty columns and the `hidden` ones."""
        if self.format == "parquet" and self.path:
            from ledger.tables import write_parquet

            with self._file(self.path) as draft:
                write_parquet(answer.to_polars(), draft, {"receipt": write.json_text(answer.receipt)})
        elif self.format == "table":
            columns, rows = answer.stream()
            self._table([name for name in columns if name not in hidden], rows, without_empty=True)
        elif self.format in _LINE_FORMATS:
            self._lines(*answer.stream())
        else:
            receipt = flat_row(answer.receipt) | {"meaning": answer.receipt.meaning}
            self.rows(*answer.stream(), receipt=receipt, notes=answer.notes)
        self.closing(answer)

    @property
    def width(self) -> int:
        """How many columns a drawing may take: $COLUMNS, or the terminal's."""
        return max(shutil.get_terminal_size((_WIDTH_OFF_SCREEN, 0)).columns, _LEAST_WIDTH)

    def lines(self, lines: Iterable[str]) -> None:
        with self.stream() as out:
            out.writelines(line + "\n" for line in lines)

    def closing(self, answer: Answer[Any]) -> None:
        say(*answer.notes, f"Receipt: {answer.receipt}")

    def rows(self, columns: Sequence[str], rows: Iterable[Row], *, header: bool = True, **beside: Any) -> None:
        """Print flat rows. In JSON they stand under `rows`, with whatever else is given `beside` them."""
        if self.format == "parquet" and self.path:
            from ledger.tables import frame_of, write_parquet

            with self._file(self.path) as draft:
                write_parquet(frame_of(columns, list(rows)), draft)
        elif self.format in _LINE_FORMATS:
            self._lines(columns, rows, header=header)
        elif self.format == "json":
            with self.stream() as out:
                write.write_json_rows(out, beside, rows)
        else:
            self._table(columns, rows, header=header)

    def _table(
        self, columns: Sequence[str], rows: Iterable[Row], *, header: bool = True, without_empty: bool = False
    ) -> None:
        rows = iter(rows)
        with self.stream() as out:
            if (first := next(rows, None)) is not None:
                write.write_table(out, columns, chain([first], rows), header=header, without_empty=without_empty)
            elif header:
                say("No rows.")

    def _lines(self, columns: Sequence[str], rows: Iterable[Row], *, header: bool = True) -> None:
        with self.stream() as out:
            if self.format == "jsonl":
                write.write_jsonl(out, rows)
                return
            if out.isatty():
                rows = ({name: write.printable(write.cell_text(cell)) for name, cell in row.items()} for row in rows)
            write.write_csv(out, columns, rows, header=header, delimiter="," if self.format == "csv" else "\t")

    def appended(self, items: Sequence[Appended], dry_run: bool) -> None:
        """Print what a write appended: a row for each record given."""
        shown = items[:_MOST_APPENDED_IN_TABLE] if self.format == "table" else items
        self.rows(Appended.__struct_fields__, [flat_row(item) for item in shown])
        if len(shown) < len(items):
            say(f"… and {len(items) - len(shown):,} more. --format jsonl lists them all.")
        if aside := [item.id for item in items if isinstance(item, SetAside)]:
            say(f"Kept as a rerun, because another record holds its place: {listing(aside)}. See `ledger supersede`.")
        say_appended(items, dry_run)


def say_appended(items: Sequence[Appended], dry_run: bool) -> None:
    new = sum(item.new for item in items)
    say(appended_summary(new, len(items) - new, dry_run))


def appended_summary(new: int, repeats: int, dry_run: bool) -> str:
    already = f"; {repeats:,} already held" if repeats else ""
    if dry_run:
        return f"Dry run: would append {counted(new, 'event')}{already}. Nothing was written."
    return f"Appended {counted(new, 'event')}{already}."
