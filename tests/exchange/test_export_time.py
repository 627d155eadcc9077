"""No format shows later knowledge: an export is fixed by its receipt, and its content by what could be known then."""

import json
import random
import re
import shutil
from functools import partial

import pytest

from ledger import Ledger, LedgerError, export, import_files, review
from ledger.benchmarks import amend_items, record_contrasts, scan_corpus
from ledger.exchange.adapter import able_to
from ledger.exchange.export import write_draft
from ledger.exchange.receipts import files_in
from ledger.pages import report
from ledger.studies import register_study
from tests.adapters import hubs
from tests.studies import toy
from tests.support import ROOT, Clock, outcome, prediction

DATA = ROOT / "ledger" / "demo" / "data"
FORMATS = able_to("write")
# The evidence is dated February, and is received on 1 December. Whatever is named `later` comes in January.
FEBRUARY, DECEMBER, JANUARY = "2026-02-20", "2026-12-15", "2027-01-01T00:00:00Z"
CLAIMED = {"available_at": "2026-12-20", "basis": "source_supported"}
OF_RESULTS = [{}, {"where": {"model": "later"}}, {"where": {"later": "1"}}, {"protocol": "later"}]
OF_TABLES = [*OF_RESULTS, {"suite": "later"}]
OF_PAGES = [{}, {"baseline": "later"}, {"outcome_provider": "later"}, {"where": {"later": "1"}}]
# Each format's options, with some that name what is not yet known.
SAMPLES = {
    "bench50": [*OF_RESULTS, {"run": "later"}, {"suite": "later"}],
    "csv": OF_TABLES,
    "events": [{}],
    "every-eval-ever": OF_RESULTS,
    "handoff": [
        {},
        {"since": 2},
        {"since": "2026-12-01T00:00:03Z"},
        {"parts": "parquet"},
        {"profile": "windows"},
        {"where": {"later": "1"}},
    ],
    "html": OF_PAGES,
    "hubverse": [{}, {"provider": "later"}, {"outcome_provider": "later"}],
    "lake": [{}],
    "latex": OF_TABLES,
    "markdown": OF_TABLES,
    "parquet": OF_TABLES,
    "study": [{}, {"study": "later"}, {"run": 2}, {"texts": True}],
    "svg": OF_PAGES,
}


def lines(name):
    return [json.loads(line) for line in (DATA / name).read_text().splitlines()]


def nothing(book, folder):
    book.append({"type": "x-note", "key": "a"})


def forecasts(book, folder):
    book.append(lines("forecasts/outcomes.jsonl") + lines("behaviour/windows.jsonl") + lines("behaviour/pets.jsonl"))
    for model, value in (("m1", 300), ("m2", 90)):
        for week in ("2026-02-07", "2026-02-14"):
            book.append(prediction(model, at="2026-02-01", value=value, case={"location": "north", "week": week}))
    import_files(book, DATA / "benchmarks" / "small")


def everything(book, folder):
    book.append(lines("benchmarks/suite.jsonl") + lines("behaviour/windows.jsonl"))
    for path in ("forecasts/hub", "benchmarks/small", "benchmarks/large"):
        import_files(book, DATA / path)
    record_contrasts(book, ref="example/small")
    toy.ran(book, matrix=toy.TINY)


def add_later(book, folder, draw):
    """Revise and withdraw some facts of each type, and bring new names, columns, types and providers."""
    view = book.view()
    if "result" in view.types():
        scan_corpus(book, model="example/small", corpus=DATA / "benchmarks" / "corpus.jsonl")
        amend_items(book, DATA / "benchmarks" / "fix.csv", task="sums", code="later", reason="later")
        view = book.view()
    for type, changes in {
        "outcome": {"value": 999},
        "prediction": {"cutoff_at": "2026-01-01"},
        "window": {"value": 999},
        "task": {"disclaimer": "later", "name": "later", "unit": "later"},
        "model": {"licence": "later"},
        "suite": {"run_id": "later"},
        "trial_result": {"detail": "later"},
        "result": None,
        "contrast": None,
        "source": {"licence": "later"},
    }.items():
        held = list(view.state(type))
        for number, record in enumerate(draw.sample(held, min(len(held), 3))):
            if changes and number != 1:
                book.correct(record.id, reason="later", **changes, **draw.choice([{}, CLAIMED]))
            else:
                book.retract(record.id, reason="later")
    case = {"location": "north", "week": "2026-02-14"}
    window = lines("behaviour/windows.jsonl")[3]
    records = [
        outcome(1, case=case, provider="later"),
        outcome(2, case=case | {"later": "1"}),
        outcome(3, task="later"),
        outcome(4, case=case, type="oracle", provider="later"),
        prediction("later", value=5, case=case, dims={"later": "1"}),
        prediction("m1", value=6, case=case, provider="later"),
        prediction("m1", value=7, task="later"),
        window | {"model": "later"},
        window | {"metric": "later"},
        {"type": "task", "task": "later", "disclaimer": "later", "labels": ["a", "b"]},
        {"type": "model", "model": "later", "licence": "later"},
        {"type": "x-later", "key": "later"},
        lines("benchmarks/suite.jsonl")[0] | {"suite": "later"},
    ]
    for record in draw.sample(records, len(records)):
        is_task = record["type"] == "task"
        book.append(record | CLAIMED | ({} if is_task else {"basis": draw.choice(["observed", "assumed"])}))
    book.retract(book.append(outcome(8, "later") | CLAIMED).id, reason="later", void=True)
    for leak in lines("behaviour/leak.jsonl"):
        book.append(leak | CLAIMED)
    for type, aspect in (("model", None), ("source", None), ("study", "kill-3")):
        review(book, [record.id for record in book.view().state(type)], accept=False, actor="later", aspect=aspect)
    hub = hubs.Hub(folder / "later")
    hub.write({hubs.SERIES: hubs.observed(2), "model-output/team-a/2026-12-27-team-a.csv": hubs.forecast(1)})
    hub.write(hub.replaced("2026-01-10", "2026-12-27"))
    import_files(book, folder / "later", provider="later")
    rows = (f"{model},later,{item},{draw.randint(0, 1)}\n" for model in ("later", "later-too") for item in range(9))
    (folder / "later.csv").write_text("model,task,item,score\n" + "".join(rows))
    import_files(book, folder / "later.csv")
    record_contrasts(book, ref="later")
    register_study(book, toy.protocol(protocolVersion="later"), plan=toy.plan())
    export(book.view(), "csv", folder / "later-table", publish="later")


def made(view, format, options, folder):
    """An export's files and notes, or its error."""
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    try:
        notes = write_draft(view, format, options, folder / "out")
    except LedgerError as error:
        return {"error": repr(error)}
    return {name: path.read_bytes() for name, path in files_in(folder / "out", "out").items()} | {"notes": notes}


@pytest.fixture(scope="module", params=[nothing, forecasts, everything])
def ledgers(request, tmp_path_factory):
    """A ledger, and a copy that has gone on to receive later records."""
    folder, later = tmp_path_factory.mktemp("ledgers"), Clock(JANUARY)
    with Ledger(folder / "before.db", clock=Clock()) as before, Ledger(folder / "after.db", clock=later) as after:
        request.param(before, folder)
        shutil.copy(before.path, after.path)
        add_later(after, folder, random.Random(request.param.__name__))
        # Past the study's review date, so that an export which reads the clock differs.
        later.set("2100-06-01T00:00:00Z")
        yield before, after


@pytest.fixture(autouse=True)
def quick_and_uncached(monkeypatch):
    """A chart is written as its specification, and no page is taken from the other ledger's cache."""
    monkeypatch.setattr(report, "_drawn", lambda panel: json.dumps(panel.chart))
    monkeypatch.setattr("ledger.core.View.is_replayed", property(lambda view: view.path))


@pytest.mark.parametrize("format", FORMATS)
def test_the_same_receipt_gives_the_same_bytes_and_notes(ledgers, format, tmp_path):
    before, after = ledgers
    for options in SAMPLES[format]:
        view, make = before.view(), partial(made, format=format, options=options, folder=tmp_path / "made")
        assert make(after.view().under(view.receipt)) == make(view), options


@pytest.mark.parametrize("as_of", [FEBRUARY, DECEMBER])
@pytest.mark.parametrize("format", [name for name, adapter in FORMATS.items() if not adapter.holds_every_record])
def test_what_is_available_only_later_changes_no_file_note_or_error(ledgers, format, as_of, tmp_path):
    before, after = ledgers
    for options in SAMPLES[format]:
        view, make = before.view(as_of), partial(made, format=format, options=options, folder=tmp_path / "made")
        # Every later event is in reach, and only the receipt that the files quote is held still.
        later = after.view().under(view.receipt, after.view().receipt.position)
        assert make(later) == make(view), options


def test_the_samples_reach_every_format(ledgers, tmp_path):
    view = ledgers[0].view()
    assert SAMPLES.keys() == FORMATS.keys()
    if "study" in view.types():
        assert not any(made(view, format, {}, tmp_path / "made").get("error") for format in FORMATS)


def test_a_report_differs_only_in_its_receipt(ledgers, tmp_path):
    def without_receipt(view):
        text = made(view, "html", {}, tmp_path / "made")["out"].decode().replace(view.receipt.head, "")
        return re.sub(rf"(position |>){view.receipt.position}\b(?=[,:]|</td>\s*</tr>\s*<tr>\s*<td[^>]*>head)", "", text)

    assert without_receipt(ledgers[1].view(DECEMBER)) == without_receipt(ledgers[0].view(DECEMBER))


@pytest.mark.parametrize(
    "options", [{"baseline": "late"}, {"outcome_provider": "first,late"}, {"outcome_provider": "late"}]
)
def test_a_report_draws_the_times_before_its_baseline_or_provider_came(book, options, tmp_path):
    for month, name in enumerate(("first", "first", "late", "late"), 1):
        week = f"2026-0{month}-10"
        book.append(prediction(name, week, f"2026-0{month}-01", quantiles={"0.25": 1, "0.5": 2, "0.75": 3}))
        book.append(outcome(month, week, f"2026-0{month}-20", provider=name))
    assert b"Rank over time" in made(book.view("2026-06-01"), "html", options, tmp_path / "made")["out"]
    assert "'late'" in made(book.view("2026-02-25"), "html", options, tmp_path / "made")["error"]
