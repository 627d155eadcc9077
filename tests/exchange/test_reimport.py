"""Importing the same files again changes nothing, in any format and order, after any manual edit."""

import json
import random
import shutil
from contextlib import suppress
from functools import partial

import pytest

from ledger import Ledger, Refused, Remote, export, import_files
from ledger.core import StillVoid
from ledger.demo.story import DATA
from ledger.exchange import append_lines, superseding
from ledger.exchange.adapter import able_to
from ledger.records import UNINHERITED_FIELDS, fields_of
from ledger.web.tokens import issue_token
from tests.adapters import harness_output, hubs
from tests.studies import toy
from tests.support import Clock, outcome, real_clock, run
from tests.web.servers import serving

TABLE = {"type": "outcome", "task": "flu", "case": "week", "value": "count"}
DATED = {"available_at": "filename", "basis": "source_supported"}
RUNS = [DATA / "benchmarks" / name for name in ("small", "large")]
SEEDS = range(2)


def written(path, content):
    path.write_text(content if isinstance(content, str) else json.dumps(content))
    return path


def each(paths, **options):
    return [partial(import_files, paths=path, **options) for path in paths]


def counts(folder, *names):
    rows = ("w1,1\nw2,2", "w1,5\nw3,3", "w1,1\nw2,2")
    return [written(folder / f"{name}.csv", f"week,count\n{text}\n") for name, text in zip(names, rows, strict=False)]


def scores(folder, *reasons):
    files = [written(folder / f"{n}.csv", f"item,score\n1,{n % 2}\n2,{n // 2}\n3,1\n") for n in range(3)]
    how = [{"supersede": True, "reason": reason} if reason else {} for reason in reasons]
    return [each([file], task="t", model_name="m", **more)[0] for file, more in zip(files, how, strict=True)]


def exported(folder, format):
    with Ledger(folder / "other.db", clock=Clock()) as other:
        other.append(map(json.loads, (DATA / "benchmarks" / "suite.jsonl").read_text().splitlines()))
        import_files(other, RUNS)
        export(other.view(), format, folder / "out")
    return each([folder / "out"], format=format)


def hub_in_git(folder):
    hub, clones = hubs.Hub(folder / "hub"), []
    series = hubs.VINTAGES + hubs.vintage("2026-01-05", 7)
    hub.commit(hubs.MONDAY, {hubs.FORECAST: hubs.forecast(1, 2), hubs.SERIES: series})
    clones.append(hub.clone(folder / "old").path)
    hub.commit(hubs.TUESDAY, {hubs.FORECAST: hubs.forecast(3), hubs.SERIES: series + hubs.vintage("2026-01-06", 8)})
    hub.commit(hubs.FRIDAY, {hubs.FORECAST: hubs.forecast(1, 2)})
    return each([*clones, hub.path])


def hub_downloads(folder):
    for n in (1, 2):
        hubs.Hub(folder / str(n)).write({hubs.FORECAST: hubs.forecast(n, 9), hubs.SERIES: hubs.observed(n)})
    return each([folder / "1", folder / "2"])


def inspect_log(folder):
    scored = {"name": "s", "scorer": "s", "metrics": {"accuracy": {"value": 1.0}}}
    log = {
        "status": "success",
        "eval": {"task": "t", "task_id": "x", "model": "m", "dataset": {}},
        "results": {"total_samples": 1, "completed_samples": 1, "scores": [scored]},
        "samples": [{"id": 1, "input": "q", "scores": {"s": {"value": "C"}}}],
    }
    return each([written(folder / "log.json", log)])


def classification(folder):
    document = {
        "authored_reference": [{"file": "f", "unit": "file", "id": "1", "class": "single_label", "truth": "en"}],
        "authored_auto_predictions": [{"key": ["f", "file", "1"], "prediction": "fa"}],
    }
    return each([written(folder / "labels.json", document)], format="classification", labels="en,fa")


def trials(folder):
    rows = [{"trial": f"positive/toy-a/English-Latin/{n}", "text": "7 cats.", "score": n} for n in (1, 2)]
    return each([toy.write_lines(folder / f"{n}.jsonl", [row]) for n, row in enumerate(rows)], format="study-results")


def events(folder):
    with Ledger(folder / "other.db", clock=Clock("2026-11-01T00:00:00Z")) as other:
        other.append([outcome(1), outcome(2, "w2")])
        export(other.view(), "events", folder / "out")
    return each([folder / "out"])


def lines(folder):
    def append(book, path, revive=None):
        with path.open("rb") as stream:
            appending = partial(append_lines, book, stream, path.name)
            superseding(book, lambda _: appending(), supersede=False, reason=None, dry_run=False, revive=revive)

    result = {"type": "result", "model": "m", "task": "t", "metric": "acc"}
    rows = [outcome(1, id="a"), outcome(2, "w2", depends_on=["a"]), outcome(3, "w3", "2026-01-01")]
    rows += [{"revises": "a", "value": 4, "reason": "late"}, result | {"value": 0.5}, result | {"value": 0.7}]
    return [partial(append, path=toy.write_lines(folder / "lines.jsonl", rows))]


WEEKS = ("2026-01-01", "2026-01-08", "2026-01-15")
# Each gives the imports to run. A name begins with its format's.
SAMPLES = {
    "table": lambda folder: each(counts(folder, "a"), **TABLE),
    "table vintages": lambda folder: each(counts(folder, *WEEKS), **TABLE, **DATED),
    "table snapshots": lambda folder: each(counts(folder, *WEEKS), **TABLE, **DATED, snapshot=True),
    "table undated": lambda folder: each(counts(folder, "a", "b", "c"), **TABLE, snapshot=True),
    "table one-clock": lambda folder: each(
        counts(folder, "a", "b"), **TABLE, **DATED | {"available_at": WEEKS[0]}, snapshot=True
    ),
    "hubverse clones": hub_in_git,
    "hubverse downloads": hub_downloads,
    "lm-eval": lambda _: each(RUNS),
    "inspect": inspect_log,
    "lighteval": lambda folder: each([harness_output.lighteval(folder, {"t|0": [1, 0]})]),
    "helm": lambda folder: each([harness_output.helm(folder, [[1, 0]])]),
    "mteb": lambda folder: each([harness_output.mteb(folder, {"en": {"main_score": 0.5}})], model_name="m"),
    "scores": lambda folder: each(
        [written(folder / "a.csv", "model,task,metric,value\nm,t,acc,1\nm,t,acc,0\nm,u,acc,\n")]
    ),
    "item-scores reruns": lambda folder: scores(folder, None, None, None),
    "item-scores superseding": lambda folder: scores(folder, None, "better", "best"),
    "item-scores always-superseding": lambda folder: scores(folder, "good", "better", "best"),
    "bench50": partial(exported, format="bench50"),
    "every-eval-ever": partial(exported, format="every-eval-ever"),
    "handoff": lambda _: each([DATA / "behaviour" / "handoff"]),
    "classification": classification,
    "study-results": trials,
    "events": events,
    "append": lines,
}


def position(book):
    return book.view().horizon.position


def live(book, after=1):
    view = book.view()
    found = [event for event in view.events(range(after + 1, position(book) + 1)) if event.record]
    return [event for event in found if event.record.type != "bookmark" and not view.find(event.id)[1].voided_by]


def edit(book, event, how):
    changes = {"value": 0.25} if event.record.type in ("outcome", "result") else {}
    if how == "supersede":
        book.append({"operation": how, "replaces": [event.id], "reason": "by hand"} | restated(event) | changes)
    elif how in ("void", "retract"):
        book.retract(event.id, reason="by hand", void=how == "void")
    else:
        book.append({"operation": how, "revises": event.id, "reason": "by hand", "code": "c"} | changes)


def restated(event):
    return {name: value for name, value in fields_of(event.record).items() if name not in UNINHERITED_FIELDS}


@pytest.fixture(scope="module", params=SAMPLES)
def sample(request, tmp_path_factory):
    """Gives a fresh copy of the ledger that the imports made, them, and the position before them."""
    folder = tmp_path_factory.mktemp("sample")
    imports, start = SAMPLES[request.param](folder), 1
    with Ledger(folder / "first.db", clock=Clock()) as book:
        if request.param == "study-results":
            toy.registered(book)
            start = position(book)
        for one in imports:
            one(book)
    copy = partial(shutil.copy, folder / "first.db")
    return lambda path: Ledger(copy(path), clock=Clock("2026-12-02T00:00:00Z")), imports, start, request.param


def test_every_importer_has_a_sample():
    assert {name.split()[0] for name in SAMPLES} == {*able_to("read"), "append"}


def assert_unchanged(book, imports, rng, story):
    before = position(book)
    for one in rng.sample(imports, len(imports)):
        one(book)
    assert book.view().events(range(before + 1, position(book) + 1)) == [], story


def test_importing_again_changes_nothing_after_any_edits(sample, db):
    opened, imports, start, _ = sample
    for seed in SEEDS:
        rng, story = random.Random(seed), [seed]
        with opened(db) as book, book.locked():
            for _ in range(4):
                if not (found := live(book, start)):
                    break
                kind = rng.choice(sorted({event.record.type for event in found}))
                event = rng.choice([event for event in found if event.record.type == kind])
                how = rng.choice(("void", "void", "retract", "correct", "amend", "supersede"))
                with suppress(Refused):
                    edit(book, event, how)
                    story.append((how, kind, event.position))
                assert_unchanged(book, imports, rng, story)


def test_what_was_voided_comes_back_only_with_a_reason_and_only_once(sample, db):
    opened, imports, start, name = sample
    if name == "events":
        pytest.skip("it copies a chain, which a void has extended")

    def held():
        kinds = {event.record.type for event in live(book, start)} - {"snapshot", "source"}
        return {kind: len(book.view().state(kind)) for kind in kinds}

    with opened(db) as book:
        kinds = sorted({event.record.type for event in live(book, start)})
    for kind in kinds:
        with opened(db) as book, book.locked():
            before = held()
            stated = [event for event in live(book, start) if event.operation != "retract"]
            edit(book, [event for event in stated if event.record.type == kind][-1], "void")
            assert_unchanged(book, imports, random.Random(0), kind)
            voided = position(book)
            for one in imports:
                one(book, revive="voided in error")
            assert held() == before, kind
            assert any("revived: voided in error" in (event.reason or "") for event in live(book, voided)), kind
            assert_unchanged(
                book, [*imports, *(partial(one, revive="again") for one in imports)], random.Random(0), kind
            )


@pytest.mark.parametrize("options", [{"snapshot": True}, DATED, DATED | {"snapshot": True}])
def test_a_later_file_that_goes_back_is_news(book, tmp_path, options):
    import_files(book, counts(tmp_path, *(WEEKS if "basis" in options else "abc")), **TABLE, **options)
    assert [found.value for found in book.view().state("outcome", week="w1")] == [1]


@pytest.mark.parametrize("snapshot", [False, True])
def test_a_later_vintage_may_say_what_was_voided(book, tmp_path, snapshot):
    first, _, last = counts(tmp_path, *WEEKS)
    import_files(book, first, **TABLE, **DATED, snapshot=snapshot)
    book.retract(book.view().state("source")[0].id, void=True, reason="the wrong file")
    assert "--revive REASON" in import_files(book, first, **TABLE, **DATED, snapshot=snapshot).notes[0]
    import_files(book, last, **TABLE, **DATED, snapshot=snapshot)
    assert (len(book.view(WEEKS[1]).state("outcome")), len(book.view().state("outcome"))) == (0, 2)


def test_a_void_forecast_stays_out_of_a_clone_and_of_a_renamed_model(book, tmp_path):
    hub = hubs.Hub(tmp_path / "hub")
    other = hubs.FORECAST.replace("01-10", "01-17")
    hub.write({hubs.FORECAST: hubs.forecast(1), other: hubs.forecast(2).replace("01-10", "01-17")})
    import_files(book, hub.path)
    [wrong] = [held for held in book.view().state("snapshot") if held.series.endswith("01-10")]
    # In the importer's own words, which must not matter.
    book.retract(wrong.id, void=True, reason="the hub's history now gives this file its real time")
    hub.commit(hubs.MONDAY, {})
    import_files(book, hub.path)
    assert hubs.medians(book) == [2]
    texts = {path: (hub.path / path).read_text() for path in (hubs.FORECAST, other)}
    hub.commit(hubs.TUESDAY, dict.fromkeys(texts) | {path.replace("team-a", "team-b"): texts[path] for path in texts})
    import_files(book, hub.path)
    assert [(found.model, found.quantiles["0.5"]) for found in book.view().state("prediction")] == [("team-b", 2)]


def test_a_rerun_given_again_does_not_take_a_placeholders_cell(book):
    cell = {"type": "result", "model": "m", "task": "t", "metric": "acc"}
    holder, _ = book.append([cell | {"value": 0.5}, cell | {"value": 0.7}])
    book.retract(holder.id, void=True, reason="leaked")
    book.append(cell | {"state": "not_run", "cause": "no clean test set"})
    assert not book.append(cell | {"value": 0.7}).new


def test_a_new_decision_is_not_kept_out(book):
    first = book.append(outcome(1)).id
    book.retract(book.correct(first, value=2, reason="late").id, void=True, reason="too soon")
    assert book.correct(first, value=2, reason="late").new


@real_clock
def test_commands_and_the_server_take_the_same_option(book, db, tmp_path, monkeypatch):
    monkeypatch.setenv("LEDGER_TOKEN", issue_token(tmp_path / "tokens.jsonl", "nightly"))
    file, table = toy.write_lines(tmp_path / "a.jsonl", [outcome(9, "w9")]), counts(tmp_path, "a")[0]
    flags = [word for name, value in TABLE.items() for word in (f"--{name}", value)]
    with serving(db, tokens=tmp_path / "tokens.jsonl") as url:
        for place in (db, url):
            for command, week in ((("append", place, file), "w9"), (("import", place, table, *flags), "w1")):
                run(*command)
                book.retract(book.view().state("outcome", week=week)[0].id, void=True, reason="wrong")
                assert "--revive REASON" in run(*command).stderr
                assert not book.view().state("outcome", week=week)
                assert "say why" in run(*command, "--revive", " ", status=3).stderr
                run(*command, "--revive", "right after all")
                assert book.view().state("outcome", week=week)
        for writer in (book, Remote(url)):
            book.retract(book.view().state("outcome", week="w9")[0].id, void=True, reason="wrong")
            assert isinstance(writer.append(outcome(9, "w9")), StillVoid)
            assert writer.append(outcome(9, "w9"), revive="right after all").new
