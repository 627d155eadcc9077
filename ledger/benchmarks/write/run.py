"""Recording a run's results, or one from Python: each is checked against its items, and all are appended together."""

import math
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from typing import Any, Self

import msgspec
from msgspec import Raw, Struct
from msgspec.structs import asdict, replace

from ledger.benchmarks.items import Items, ItemText, label_text, text_key
from ledger.benchmarks.result import Result
from ledger.benchmarks.unscored import with_unscored
from ledger.benchmarks.write.rereads import append_read
from ledger.benchmarks.write.reruns import append_results, supersede_reason
from ledger.core import Appended, Ledger, StillVoid, View
from ledger.errors import Refused, listing, located
from ledger.records import Fields, canonical_json, converted, fields_of, parse_record
from ledger.store import Compressed, digest_of

# Tools add in single precision, and in any order.
_TOLERANCE = 1e-6


class Reported(Struct):
    """What a source says of one cell: the fields of a result, whose value may be absent or non-finite, and its items.

    `rounding` is how far the value may lie from that of the items because the source rounded it.
    `misnames` are words of the source that name no model, but that an earlier import may have taken for its name.
    """

    fields: Fields
    items: Items | None = None
    complete: bool = True
    texts: Mapping[str, ItemText] | None = None
    rounding: float = 0
    misnames: tuple[str, ...] = ()


class _Scanned(Struct):
    """An `ItemText` as the artifact `texts` has it. Its bytes are part of a result's fingerprint."""

    fields: list[str]
    answers: list[str]

    @classmethod
    def of(cls, text: ItemText) -> Self:
        return cls(text.fields, text.answers)


def agrees(reported: float, recomputed: float, rounding: float = 0) -> bool:
    """Whether a tool's value is the recomputed one, allowing for its precision."""
    both_undefined = not math.isfinite(reported) and not math.isfinite(recomputed)
    return both_undefined or math.isclose(reported, recomputed, rel_tol=_TOLERANCE, abs_tol=rounding + 1e-12)


class CheckedRun:
    """A run's results, with every value recomputed whose items are complete. `notes` is what the user should hear.

    Checking is slow, so make it before taking the lock. With `supersede`, each result takes its cell from its holder.
    """

    def __init__(self, reports: Sequence[Reported], *, supersede: bool = False, reason: str | None = None) -> None:
        self._reason = supersede_reason(supersede, reason)
        self._artifacts: dict[str, Compressed] = {}
        self.results = [_as_reported(report) for report in reports]
        self._misnames = {name for report in reports for name in report.misnames}
        self.notes: list[str] = []
        if samples := {at: report.items.checked() for at, report in enumerate(reports) if report.items is not None}:
            self._check(reports, samples)

    def _check(self, reports: Sequence[Reported], samples: dict[int, Items]) -> None:
        from ledger.benchmarks.estimates import scored, with_items

        whole = [at for at in samples if reports[at].complete]
        computed = iter(scored([self.results[at] for at in whole], [samples[at] for at in whole]))
        for at, items in samples.items():
            report, result = reports[at], self.results[at]
            if report.complete:
                result = with_unscored(_reconciled(report, result, next(computed)), items)
            else:
                result = replace(with_items(result, items), samples="incomplete", items_sha256=None)
            self._keep(items.encode())
            self.results[at] = result
        self._keep_texts(reports, samples)
        self.notes += [
            f"{result.label}: the file reports {result.reported or result.value}, but its items give "
            f"{result.recomputed}. They disagree, so it has no interval and no contrast"
            for result in self.results
            if result.samples == "disagree"
        ]
        if partial := [result.label for result in self.results if result.samples == "incomplete"]:
            names = listing(partial, 5, "; ")
            self.notes.append(f"Incomplete samples, never used for an interval or a contrast: {names}")
        if lacking := [f"{result.label} ({result.n_unscored})" for result in self.results if result.n_unscored]:
            self.notes.append(f"Unscored items, which the value leaves out: {listing(lacking, 5, '; ')}")

    def _keep_texts(self, reports: Sequence[Reported], samples: dict[int, Items]) -> None:
        # A task's metrics share one dict of texts, which is worth digesting only once.
        kept: dict[int, dict[str, str]] = {}
        by_task: dict[tuple[str, str], str] = {}
        for at in samples:
            result, texts = self.results[at], reports[at].texts
            if not texts:
                continue
            if id(texts) not in kept:
                forms = {"texts": _Scanned.of, "contents": ItemText.content}
                kept[id(texts)] = {name: self._keep(_as_json(texts, form)) for name, form in forms.items()}
                by_task[result.model, result.task] = kept[id(texts)]["contents"]
            self.results[at] = replace(result, **kept[id(texts)])

        @cache
        def of_member(model: str, task: str) -> dict[str, Raw]:
            stored = self._artifacts[by_task[model, task]].content() if (model, task) in by_task else b"{}"
            return msgspec.json.decode(stored, type=dict[str, Raw])

        for at in samples:
            group = self.results[at]
            members = ((task, of_member(group.model, task)) for task in group.subtasks if not group.contents)
            if joined := {text_key((task, key)): one for task, contents in members for key, one in contents.items()}:
                self.results[at] = replace(group, contents=self._keep(canonical_json(joined)))

    def _keep(self, content: bytes | bytearray) -> str:
        if (digest := digest_of(content)) not in self._artifacts:
            self._artifacts[digest] = Compressed.of(content)
        return digest

    def store_artifacts(self, book: Ledger) -> None:
        """Store the items and texts that the results name, inside their transaction."""
        for content in self._artifacts.values():
            book.put_artifact(content)

    def append_to(self, book: Ledger, source: str | None = None) -> list[Appended]:
        """Append the results in one transaction. Gives one entry for each, and then those of the other events."""
        results = [replace(result, source=source) for result in self.results] if source else self.results
        with book.transaction():
            self.store_artifacts(book)
            if source:
                appended, notes = append_read(book, results, source, self._reason, self._misnames)
            else:
                appended, notes = append_results(book, results, self._reason)
        self.notes += notes
        return appended


def _as_json(texts: Mapping[str, ItemText], form: Callable[[ItemText], object]) -> bytearray:
    """The `canonical_json` of each text's form by its key, made without having them all at once."""
    content = bytearray(b"{")
    for key in sorted(texts):
        content += canonical_json({key: form(texts[key])})[1:-1] + b","
    content[-1:] = b"}"
    return content


def _as_reported(report: Reported) -> Result:
    value = report.fields.get("value")
    non_finite = isinstance(value, float) and not math.isfinite(value)
    awaited = value is None and report.items is not None and report.fields.get("state", "ok") == "ok"
    try:
        result = parse_record({"type": "result", **report.fields, **({"value": 0} if non_finite or awaited else {})})
    except Refused as error:
        place = " ".join(str(report.fields.get(name) or "") for name in ("task", "metric"))
        raise error.at(place.strip() or "result") from None
    assert isinstance(result, Result)
    return result.without_finite_value(value or 0) if non_finite else result


def _reconciled(report: Reported, given: Result, computed: Result) -> Result:
    value = report.fields.get("value")
    if value is None:
        return computed
    recomputed = float(computed.reported or 0) if computed.value is None else computed.value
    if not agrees(value, recomputed, report.rounding):
        kept = {name: getattr(computed, name) for name in ("items", "items_sha256", "ids_sha256", "subtasks")}
        n_scored = given.n_scored or computed.n_scored
        return replace(given, samples="disagree", recomputed=computed.value, n_scored=n_scored, **kept)
    if computed.value is None or not math.isclose(value, computed.value, rel_tol=1e-9):
        return replace(computed, stderr=given.stderr)
    # The tool's own last digit is the one that people quote.
    ends = {end: value for end in ("lower", "upper") if getattr(computed, end) == computed.value}
    return replace(computed, value=value, stderr=given.stderr, **ends)


def record_result(
    book: Ledger,
    *,
    model: str,
    task: str,
    metric: str | None = None,
    items: Items | Mapping[Any, float] | None = None,
    texts: Mapping[Any, ItemText | str] | None = None,
    supersede: bool = False,
    reason: str | None = None,
    dry_run: bool = False,
    **fields: Any,
) -> Result:
    """Record one result and give it as stored. Other keywords are fields of `Result`, such as `value` or `shots`.

    `items` maps each item's id to its score, or is an `Items`. The value and its interval come from them.
    `texts` maps ids to what a contamination scan should look for.
    """
    given = {str(item): ItemText([text]) if isinstance(text, str) else text for item, text in (texts or {}).items()}
    fields = fields_of({"model": model, "task": task, "metric": metric} | fields)
    report = Reported(fields, None if items is None else _typed(items), texts=given)
    run = CheckedRun([report], supersede=supersede, reason=reason)
    if run.results[0].samples == "disagree":
        raise Refused(f"value: {fields['value']} was given, but the items give {run.results[0].recomputed}")
    with book.transaction(dry_run=dry_run):
        appended = run.append_to(book)
        last = next(one for one in reversed(appended) if one.type == "result" and one.operation != "retract")
        if isinstance(last, StillVoid):
            raise Refused(f"this repeats {last.id}, which was voided. To bring it back, use `book.reviving(reason)`")
        return _as_amended(book.view(), last.id)


def _as_amended(view: View, id: str) -> Result:
    """This version, or the current one if that is the same run with patches."""
    stored: Result = view.find(id)[0].record
    current = view.horizon.current(view.history(stored))
    if current is None or current.withdraws or stored.items is None:
        return stored
    latest: Result = view.events([current.position])[0].record
    return latest if latest.base_items == stored.items else stored


def _typed(items: Items | Mapping[Any, float]) -> Items:
    if not isinstance(items, Items):
        if not hasattr(items, "items"):
            raise Refused("items: give a mapping from each item's id to its score, since items never pair by order")
        pairs = list(items.items())
        items = Items([item for item, _ in pairs], [score for _, score in pairs])
    columns = fields_of(asdict(items))
    for name in ("ids", "names", "clusters", "subtasks"):
        if columns.get(name):
            columns[name] = list(map(str, columns[name]))
    for name in ("gold", "predicted"):
        if columns.get(name):
            columns[name] = list(map(label_text, columns[name]))
    if columns.get("scores"):
        columns["scores"] = [int(score) if isinstance(score, bool) else score for score in columns["scores"]]
    with located("items"):
        return converted(columns, Items)
