"""Recording a contamination scan: our own of a corpus, or the hits that another tool found."""

import os
from collections.abc import Iterable, Iterator
from contextlib import nullcontext
from hashlib import sha256
from pathlib import Path
from typing import Any

import msgspec
from blake3 import blake3
from msgspec import Struct

from ledger.benchmarks.cells import Cell, require_model
from ledger.benchmarks.corpora.contamination import Contamination, Finding, ScanFindings, contamination, item_mark
from ledger.benchmarks.items import ItemText
from ledger.benchmarks.models import Models
from ledger.benchmarks.variants import Variant
from ledger.core import Answer, Appended, Ledger
from ledger.errors import Refused, listing, located, suggestion
from ledger.options import anywhere
from ledger.progress import progress
from ledger.records import Fields, canonical_json
from ledger.store import digest_of

PathLike = str | os.PathLike[str]
# By task, and then by `item_mark`.
Findings = dict[str, dict[str, Finding]]


class Hit(Struct, frozen=True):
    """A row of another tool's findings. Without `answer_hit`, a hit counts in the answer fields too."""

    item: str
    task: str | None = None
    hit: bool | None = None
    answer_hit: bool | None = None


class _Subject:
    """A model's items, by the task or subtask that they belong to and by their `item_mark`."""

    def __init__(self, book: Ledger, model: str, tasks: Iterable[str]) -> None:
        self._book, view = book, book.view()
        models = Models(view)
        cells = [Cell(view, event, (), models.renamed(event.record)) for event, _ in models.results().found]
        cells = require_model(models, model, cells)
        self._scope = models.scope(model, (name for cell in cells for name in models.names_of(Variant.of(cell.result))))
        known = sorted({task for cell in cells for task in (cell.stored.task, *cell.stored.subtasks)})
        wanted = set(tasks)
        for task in wanted.difference(known):
            raise Refused(f"{model} has no result on {task!r}. {suggestion(task, known)}")
        wanted |= {leaf for cell in cells if cell.stored.task in wanted for leaf in cell.stored.subtasks}
        self.marks: dict[str, dict[str, set[str]]] = {}
        self.texts: dict[str, dict[str, ItemText]] = {}
        for cell in cells:
            leaves = [leaf for leaf in cell.stored.leaves if leaf in wanted or not wanted]
            for leaf in leaves:
                self.marks.setdefault(leaf, {})
                self.texts.setdefault(leaf, {})
            if leaves and cell.stored.samples == "complete":
                self._add(cell)

    def _add(self, cell: Cell) -> None:
        items, digest = cell.items, cell.stored.texts
        texts = msgspec.json.decode(cell.view.artifact(digest), type=dict[str, ItemText]) if digest else {}
        columns = (items.keys(), items.names or items.ids, items.hashes or [None] * len(items))
        for (subtask, item), name, content in zip(*columns, strict=True):
            leaf, mark = subtask or cell.stored.task, item_mark(item, content)
            if leaf in self.marks:
                self.marks[leaf].setdefault(mark, set()).update((item, name))
                if text := texts.get(f"{subtask}/{item}" if subtask else item) or texts.get(item):
                    self.texts[leaf][mark] = text

    def record(self, findings: Findings, corpus: str, method: str, given: Fields, dry_run: bool) -> list[Appended]:
        shared = {"type": "scan", "corpus": corpus} | self._scope._asdict() | given
        book, scans = self._book, []
        with book.transaction(dry_run=dry_run, create=False):
            for task, found in findings.items():
                content = canonical_json(ScanFindings(task, corpus, method, found))
                digests = {"receipt": book.put_artifact(content), "receipt_sha256": sha256(content).hexdigest()}
                scans.append(shared | {"task": task} | digests)
            return book.put_all(scans, operation="supersede", reason="scanned again", same_if=("receipt", "coverage"))


def scan_corpus(
    book: Ledger,
    *,
    model: str,
    corpus: PathLike | Iterable[PathLike],
    tasks: Iterable[str] = (),
    partial: bool = False,
    dry_run: bool = False,
    **clock: Any,
) -> list[Appended]:
    """Search a model's training corpus for its items, and record a scan for each task.

    `partial` says that this is only some of the training data, so that finding nothing is not clean.
    """
    from ledger.benchmarks.corpora.corpus import corpus_files, pieces_of
    from ledger.benchmarks.corpora.ngrams import METHOD, Finder

    paths = [Path(corpus)] if isinstance(corpus, str | os.PathLike) else [Path(path) for path in corpus]
    subject, files = _Subject(book, model, tasks), corpus_files(paths)
    if not any(subject.texts.values()):
        raise Refused(f"no result of {model} has the text of its items. Import the samples, or another tool's --hits")
    finder = Finder([list(texts.values()) for texts in subject.texts.values()])
    digests, filled = [], 0
    with progress("Scanning", len(files)) as advance:
        for file in files:
            digest = blake3()
            with located(str(file)):
                filled += finder.search(_hashed(pieces_of(file), digest))
            digests.append(digest.hexdigest())
            advance(1)
    if not filled:
        raise Refused(f"{listing(paths)}: the corpus holds no text, and finding nothing in nothing is not clean")
    found = iter(finder.findings())
    findings = {task: {mark: next(found) for mark in texts} for task, texts in subject.texts.items()}
    described = {"files": listing([path.name for path in paths]), "coverage": "partial" if partial else "whole"}
    corpus_digest = digest_of("\n".join(sorted(digests)).encode())
    return subject.record(findings, corpus_digest, METHOD, described | clock, dry_run)


def _hashed(pieces: Iterable[str], digest: blake3) -> Iterator[str]:
    for piece in pieces:
        digest.update(piece.encode(errors="surrogatepass"))
        yield piece


@anywhere
def hits_and_findings(
    book: Ledger, hits: PathLike, *, model: str, tasks: Iterable[str], partial: bool, dry_run: bool, **shown: Any
) -> tuple[list[Appended], Answer[Contamination]]:
    """`import_hits`, and then what `contamination` says with the options `shown`, even of a dry run."""
    with book.transaction(dry_run=True, create=False) if dry_run else nullcontext():
        appended = import_hits(book, model=model, hits=hits, tasks=tasks, partial=partial)
        return appended, contamination(book.view(), model=model, **shown)


@anywhere
def import_hits(
    book: Ledger,
    *,
    model: str,
    hits: PathLike,
    tasks: Iterable[str] = (),
    partial: bool = False,
    dry_run: bool = False,
    **clock: Any,
) -> list[Appended]:
    """Record another tool's findings, for the tasks that the table or `tasks` names.

    A table with a `hit` column lists the items that were judged. One without lists the hits, and the rest have none.
    """
    from ledger.benchmarks.item_tables import read_rows

    path, tasks = Path(hits), list(tasks)
    with located(str(path)):
        rows = read_rows(path, Hit)
        subject = _Subject(book, model, {*tasks, *(row.task for row in rows if row.task)})
        if not (rows or tasks) or (len(subject.marks) > 1 and not all(row.task for row in rows)):
            raise Refused("say which task was scanned, with a `task` column or --task")
        findings = {task: _listed(task, marks, rows) for task, marks in subject.marks.items()}
        if groups := {row.task for row in rows if row.task} - findings.keys():
            raise Refused(f"{min(groups)} is a group: name each item's own subtask in the `task` column")
    described = {"files": path.name, "coverage": "partial" if partial else "whole"}
    return subject.record(findings, digest_of(canonical_json(rows)), "imported", described | clock, dry_run)


def _listed(task: str, marks: dict[str, set[str]], rows: list[Hit]) -> dict[str, Finding]:
    lists_judged = any(row.hit is not None for row in rows)
    said: dict[str, Finding] = {}
    for row in rows:
        if row.task in (None, task) and said.get(row.item) != "answer_hit":
            hit = row.hit or not lists_judged
            if row.answer_hit or (hit and row.answer_hit is None):
                said[row.item] = "answer_hit"
            elif hit or (row.hit is False and row.item not in said):
                said[row.item] = "hit" if hit else "hit_free"
    if unknown := said.keys() - {name for names in marks.values() for name in names}:
        raise Refused(f"no complete result on {task} has these items: {listing(sorted(unknown))}")
    findings: dict[str, Finding] = {} if lists_judged else dict.fromkeys(marks, "hit_free")
    return findings | {mark: said[name] for mark, names in marks.items() for name in sorted(names & said.keys())}
