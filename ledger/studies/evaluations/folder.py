"""The files that an evaluation's export has in the place of trials: its results, and the items that were tested."""

from pathlib import Path

from msgspec.structs import replace

from ledger.benchmarks import Result
from ledger.errors import Refused, located
from ledger.store import digest_of
from ledger.studies.arrivals import Arrivals, Arrived, Shelf
from ledger.studies.plans.documents import converted
from ledger.tables import json_lines, json_text, parse_json, read_bytes, read_text

RESULTS, CONTEXT, ITEMS, TEXTS = "results.jsonl", "context.json", "items", "texts"


def write_arrivals(out: Path, arrivals: Arrivals, shelf: Shelf) -> None:
    """`shelf` has served the report, so it holds all that is needed to compute that again."""
    (out / RESULTS).write_bytes("".join(f"{json_text(each)}\n" for each in arrivals.results).encode())
    (out / CONTEXT).write_bytes(f"{json_text(replace(arrivals, results=[]))}\n".encode())
    for digest, content in shelf.asked.items():
        if content is not None:
            (out / ITEMS).mkdir(exist_ok=True)
            (out / ITEMS / f"{digest}.{digest_of(content)}").write_bytes(content)


def read_arrivals(folder: Path, erased: list[str]) -> tuple[Arrivals, Shelf]:
    with located(CONTEXT):
        arrivals = converted(parse_json(read_text(folder / CONTEXT)), Arrivals)
    with located(RESULTS):
        for number, line in json_lines(read_text(folder / RESULTS).split("\n")):
            with located(f"line {number}"):
                arrivals.results.append(one := converted(line, Arrived[Result]))
                if one.event.record is None:
                    raise Refused("it holds no record")
    items = {}
    originals = Shelf.textless(arrivals, lambda digest: read_bytes(folder / TEXTS / digest))
    for path in sorted((folder / ITEMS).glob("[!.]*")):
        # It is named by the artifact that it stands for, and then by its own content.
        digest, _, own = path.name.partition(".")
        items[digest] = read_bytes(path)
        if digest_of(items[digest]) != own:
            raise Refused(f"{ITEMS}/{path.name}: it does not match its digest")
        if _has_original(folder, digest) and originals.read(digest) != items[digest]:
            raise Refused(f"{ITEMS}/{path.name}: it does not follow from {TEXTS}/{digest}")

    def find(digest: str) -> bytes | None:
        if digest not in items and digest not in erased:
            raise Refused(f"{ITEMS}/{digest}: it is missing")
        return items.get(digest)

    return arrivals, Shelf(find)


def _has_original(folder: Path, digest: str) -> bool:
    path = folder / TEXTS / digest
    return path.is_file() and digest_of(read_bytes(path)) == digest
