"""The files that an evaluation's export has in the place of trials: its results, and the items that were tested."""

from pathlib import Path

from msgspec.structs import replace

from ledger.benchmarks import Result
from ledger.errors import Refused, located
from ledger.store import digest_of
from ledger.studies.evaluation_evidence import Arrivals, Arrived, Shelf
from ledger.studies.protocol import converted
from ledger.tables import json_lines, json_text, parse_json, read_bytes, read_text

RESULTS, CONTEXT, ITEMS = "results.jsonl", "context.json", "items"


def write_arrivals(out: Path, arrivals: Arrivals, shelf: Shelf) -> None:
    """`shelf` has served the report, so it holds all that is needed to compute that again."""
    (out / RESULTS).write_bytes("".join(f"{json_text(each)}\n" for each in arrivals.results).encode())
    (out / CONTEXT).write_bytes(f"{json_text(replace(arrivals, results=[]))}\n".encode())
    for digest, content in shelf.asked.items():
        if content is not None:
            (out / ITEMS).mkdir(exist_ok=True)
            (out / ITEMS / digest).write_bytes(content)


def read_arrivals(folder: Path, erased: list[str]) -> tuple[Arrivals, Shelf]:
    with located(CONTEXT):
        arrivals = converted(parse_json(read_text(folder / CONTEXT)), Arrivals)
    with located(RESULTS):
        for number, line in json_lines(read_text(folder / RESULTS).split("\n")):
            with located(f"line {number}"):
                arrivals.results.append(one := converted(line, Arrived[Result]))
                if one.event.record is None:
                    raise Refused("it holds no record")
    items = {path.name: read_bytes(path) for path in sorted((folder / ITEMS).glob("[!.]*"))}
    for digest, content in items.items():
        if digest_of(content) != digest:
            raise Refused(f"{ITEMS}/{digest}: it does not match its digest")

    def find(digest: str) -> bytes | None:
        if digest not in items and digest not in erased:
            raise Refused(f"{ITEMS}/{digest}: it is missing")
        return items.get(digest)

    return arrivals, Shelf(find)
