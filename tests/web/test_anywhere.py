"""A server's URL does what the ledger's path does: for every read, every served write and every command."""

import inspect
import json
import re
import shlex
import shutil
import subprocess
import sys
from datetime import UTC, date, datetime
from importlib import import_module

import click
import polars as pl
import pytest
from click.testing import CliRunner

import ledger
from ledger import BadUsage, Conflict, Ledger, Outcome, Remote, Unavailable
from ledger.cli.app import cli
from ledger.cli.options import NEED_THE_FILE
from ledger.core import follow
from ledger.options import options_of
from ledger.reads import READS
from ledger.web import calls, codec
from ledger.web.connection import Connection
from ledger.web.served import every_served, file_parameters, served_as
from ledger.web.tokens import issue_token
from ledger.web.wire import MESSAGE_PACK, Asked, Upload
from tests.benchmarks.test_fixes import amend, quiz
from tests.support import outcome, run
from tests.web.servers import client, serving

# A read or a command that is not named here is tried with no options.
OPTIONS = {
    "state": {"type": "prediction"},
    "diff": {"type": "outcome", "start": date(2026, 2, 20), "end": "2026-03-01"},
    "why": {"start": date(2026, 2, 20), "end": "2026-03-01"},
    "lineage": {"id": "north-0214"},
    "sql": {"query": "select task, count(*) as n, 1e999 as most from outcomes group by task"},
    "score": {"by": "location", "where": {"week>=": date(2026, 2, 1)}},
    "compare": {"ref": "example/small"},
    "join": {"type": "outcome", "decisions": ["2026-02-20", datetime(2026, 3, 1, tzinfo=UTC)]},
    "walk-forward": {"every": "1w"},
    "study/show": {"study": "toy-study", "trial": "{trial}"},
}
READING = {
    "state": ["outcome --as-of 2026-02-20 --explain", "result --format csv", "nothing", "outcome --where week=w9"],
    "diff": ["outcome --from 2026-02-20 --to 2026-03-01", "outcome --from 1 --to 9 --format json"],
    "why": ["--from 2026-02-20 --to 2026-03-01 --baseline baseline", "--from 19 --format json", "--from 9 --to 1"],
    "lineage": ["north-0214", "north-0214 --format dot", "nobody"],
    "log": ["--known-at 12 --format jsonl", "--known-at 99999999"],
    "sql": ["'select count(*) from log'", "'delete from events'"],
    "score": ["--baseline baseline --as-of 2026-02-25T11:00 --zone US/Eastern --trust assumed", "--by nothing"],
    "compare": [
        *("--ref example/small", "--ref nobody", "--suite core", "--evidence forecasts --record"),
        "--where task=sums --run latest --ref-run previous --fail-if-worse",
        "--where task=sums --run previous --ref-run latest --fail-if-worse --format markdown",
    ],
    "leaderboard": ["--suite core", "", "--evidence forecasts", "--suite nothing"],
    "items": ["--task sums --ref example/small --changed", "--suspect --min-models 2 --format csv"],
    "curve": ["--task steps", "--task steps --format svg"],
    "behaviour": ["--decisions behaviour/decisions.csv", "--decisions absent.csv", "--decisions benchmarks/fix.csv"],
    "audit": ["--known-at {before_void}"],
    "study show": ["toy-study {trial}"],
}
CLOCK = "--available-at 2026-01-01 --basis source_supported"
WRITING = {
    "append": ["record.json"],
    "import": ["benchmarks/small --synthetic"],
    "correct": [f"{{outcome}} --set value=7 --reason r {more}" for more in ("--dry-run", CLOCK, "--set value=8")],
    "amend": [
        "--task sums --patch drop.csv --code c --reason r",
        "--task sums --patch benchmarks/review.md --code c --reason r",
        "--task sums --patch absent.csv --code c --reason r",
        "{outcome} --set unit=count --code c --reason r",
    ],
    "supersede": ["{outcome} --with record.json --reason r"],
    "retract": [f"{{outcome}} --reason r {CLOCK}", "{outcome} --reason r --void"],
    "review": ["{contrast} --reject --actor nightly --artifact benchmarks/review.md"],
    "alias": ["example/small example/tiny --reason r", "nobody somebody --reason r"],
    "suite": ["wider sums:acc=2 steps", "core sums steps --reason r --dry-run", "core sums=x"],
    "direction": ["acc lower --task sums"],
    "compare": ["--ref example/large --record --dry-run", "--ref example/large --record"],
    "contamination": ["--model example/small --hits hits.csv --dry-run"],
    "study register": ["studies/protocol.json --plan studies/plan.json --name again"],
    "study amend": ["toy-study --plan studies/plan.json"],
    "study import": ["toy-study absent.jsonl"],
    "study rate": ["toy-study rated.csv"],
}
# What differs between any two writes of the same thing.
_RANDOM = re.compile(r"head [0-9a-f]{64}|\b[0-9a-f]{16,}\b")


def commands(group=cli, before=""):
    """Every command that takes a ledger, by its words."""
    context = click.Context(group)
    for name in group.list_commands(context):
        command = group.get_command(context, name)
        if isinstance(command, click.Group):
            yield from commands(command, f"{before}{name} ")
        elif "db" in (parameters := {each.name for each in command.params}):
            yield before + name, parameters


COMMANDS = dict(commands())
TAKING_A_URL = [name for name in COMMANDS if name.split()[-1] not in NEED_THE_FILE and name != "mirror"]


@pytest.fixture(scope="module")
def demo_db(demo_db, tmp_path_factory):
    """The demo's folder, with a task of labels, a training curve and a suite too."""
    db = shutil.copytree(demo_db.parent, tmp_path_factory.mktemp("anywhere") / "demo") / demo_db.name
    run("append", db, db.parent / "behaviour" / "pets.jsonl")
    with Ledger(db) as book:
        for step in (10, 200):
            ledger.benchmarks.record_result(book, model="m", task="steps", metric="acc", value=step / 400, step=step)
    run("suite", db, "core", "sums:acc")
    return db


@pytest.fixture(scope="module")
def names(demo_db):
    """The ids that the cases need, which differ in each run of the demo."""
    with Ledger(demo_db) as book:
        view = book.view()
        return {
            "outcome": view.state("outcome", task="flu")[1].id,
            "contrast": view.state("contrast")[0].id,
            "trial": ledger.studies.study_trials(view)[0].trial,
            "before_void": ledger.log(view, where={"operation": "void"})[0].position - 1,
            "item": ledger.studies.blinded_sample(view)[0].item,
        }


@pytest.fixture(scope="module")
def served(demo_db, tmp_path_factory):
    """The URL of the demo's ledger, and a token for each grant."""
    file = tmp_path_factory.mktemp("tokens") / "tokens.jsonl"
    grants = {"all": {"artifacts": True}, "writer": {}, "reader": {"read_only": True}}
    tokens = {name: issue_token(file, name, **grant) for name, grant in grants.items()}
    with serving(demo_db, tokens=file) as url:
        yield url, tokens


def printed(name, db, line):
    result = CliRunner().invoke(cli, [*name.split(), str(db), *shlex.split(line)], catch_exceptions=False)
    return result.exit_code, result.stdout, result.stderr


def whole(answer):
    """All that a caller can get from an answer. A repr tells a tuple from a list, and 1 from 1.0."""
    if not isinstance(answer, ledger.Answer):
        return repr(answer)
    frame = answer.to_polars()
    return repr((list(answer), answer.table(), list(answer.notes), answer.receipt, frame.schema, frame.rows()))


def extras(answer):
    return {name: value for name, value in vars(answer).items() if not name.startswith("_")}


@pytest.mark.parametrize("read", READS, ids=lambda read: read.name)
def test_every_read_gives_the_same_typed_answer(read, served, demo_db, names):
    given = OPTIONS.get(read.name, {})
    options = {name: value.format(**names) if isinstance(value, str) else value for name, value in given.items()}
    with Remote(served[0], token=served[1]["all"]) as remote, Ledger(demo_db) as book:
        here, there = (read.function(each.view(trust="assumed"), **options) for each in (book, remote))
        if read.has_rows:
            assert extras(there) == extras(here)
        assert whole(there) == whole(here)


@pytest.mark.parametrize("name", [name for name in TAKING_A_URL if "as_of" in COMMANDS[name]])
def test_every_read_command_prints_the_same(name, served, demo_db, names, monkeypatch):
    monkeypatch.setenv("LEDGER_TOKEN", served[1]["all"])
    monkeypatch.chdir(demo_db.parent)
    for number, line in enumerate(READING.get(name, [""])):
        expected = printed(name, demo_db, line.format(**names))
        assert number or expected[0] in (0, 1), f"{name} needs a case that answers: {expected}"
        assert printed(name, served[0], line.format(**names)) == expected


def test_every_command_that_writes_has_a_case():
    assert {name for name in TAKING_A_URL if "as_of" not in COMMANDS[name] or "dry_run" in COMMANDS[name]} == {*WRITING}


@pytest.mark.slow
@pytest.mark.parametrize("name", WRITING)
def test_every_write_command_prints_and_stores_the_same(name, demo_db, names, tokens, tmp_path, monkeypatch):
    folder = shutil.copytree(demo_db.parent, tmp_path / "demo")
    monkeypatch.chdir(folder)
    monkeypatch.setenv("LEDGER_ACTOR", "nightly")
    (folder / "drop.csv").write_text("item,drop\n2,true\n")
    (folder / "hits.csv").write_text("task,item\nsums,2\n")
    (folder / "rated.csv").write_text(f"item,rating\n{names['item']},3\n")
    (folder / "record.json").write_text(json.dumps(outcome(5, "w9")))
    for number, line in enumerate(WRITING[name]):
        here, there = (shutil.copy(demo_db, tmp_path / f"{side}{number}.db") for side in ("here", "there"))
        with serving(there, tokens=tokens) as url:
            said = [_RANDOM.sub("…", repr(printed(name, db, line.format(**names)))) for db in (here, url)]
        assert number or name == "study import" or said[0].startswith("(0,"), said[0]
        assert said[1] == said[0]
        assert _added(there, demo_db) == _added(here, demo_db)


def _added(db, original):
    with Ledger(original) as before, Ledger(db) as after:
        events = ledger.log(after.view(), after=before.view().receipt.position)
        return [(each.operation, each.type, each.actor, each.reason, each.code) for each in events]


@pytest.mark.parametrize("name", sorted(COMMANDS.keys() - {*TAKING_A_URL, "mirror"}))
def test_a_command_that_needs_the_file_names_mirror(name, served):
    assert "ledger mirror" in run(*name.split(), served[0], status=2).stderr


def test_what_python_cannot_ask_of_a_server_names_mirror(served, demo_db, tmp_path):
    with Remote(served[0], token=served[1]["all"]) as remote:
        view = remote.view()
        for attempt in (
            lambda: view.timeline("outcome"),
            lambda: ledger.export(view, "events", tmp_path / "out"),
            lambda: list(ledger.replay(view)),
            lambda: ledger.verify(remote),
            lambda: ledger.redact(remote, "0" * 64, reason="r"),
        ):
            with pytest.raises(BadUsage, match="ledger mirror"):
                attempt()
    scan = ("--model", "example/small", "--corpus", demo_db.parent / "benchmarks" / "corpus.jsonl")
    assert "ledger mirror" in run("contamination", served[0], *scan, status=2).stderr


def test_a_view_stays_at_its_moment(url, db):
    with Remote(url) as remote, Ledger(db) as book:
        remote.append([outcome(1, at="2026-01-01", id="o1"), outcome(2, "w2", at="2026-02-01")])
        view, local = remote.view(date(2026, 1, 15)), book.view(date(2026, 1, 15))
        unread = view.state(Outcome)
        remote.retract("o1", reason="never true", void=True)
        assert [each.value for each in unread] == [1]
        assert view.get(Outcome, task="flu", case={"week": "w1"}) == local.get(Outcome, task="flu", case={"week": "w1"})
        assert (view.receipt, view.provider, view.types()) == (local.receipt, local.provider, ["outcome"])
        assert [len(each.state("outcome")) for each in (view.at(None), view.latest(), view.known(1))] == [2, 0, 0]
        batches = follow(view.at(None), after=2)
        assert [next(batches)[0].operation for _ in range(2)] == ["record", "void"]


def test_a_view_of_one_ledger_is_not_answered_by_another(url, served):
    with Remote(url) as remote, Remote(served[0], token=served[1]["all"]) as other:
        remote.append(outcome(1))
        view = other.view()
        view.receipt = remote.view().receipt
        with pytest.raises(Conflict, match="another ledger"):
            ledger.log(view)


def test_a_dataframe_of_decisions_is_sent(served, demo_db):
    decisions = pl.DataFrame({"as_of": [date(2026, 1, 22), date(2026, 1, 25)], "mine": [1.5, None]})
    with Remote(served[0]) as remote, Ledger(demo_db) as book:
        here, there = (ledger.behaviour.behaviour(each.view(), decisions=decisions.lazy()) for each in (book, remote))
        assert whole(there) == whole(here)


def test_grants_hold_as_on_the_routes(served, names, monkeypatch):
    url, tokens = served
    monkeypatch.setenv("LEDGER_TOKEN", tokens["reader"])
    run("score", url)
    assert "only reads" in run("alias", url, "example/small", "other", "--reason", "r", status=4).stderr
    assert "only reads" in run("compare", url, "--ref", "example/large", "--record", status=4).stderr
    monkeypatch.setenv("LEDGER_TOKEN", tokens["writer"])
    for words in (["sql", url, "select 1"], ["study", "sample", url], ["study", "show", url, "toy-study", "any"]):
        assert "--artifacts" in run(*words, status=4).stderr
    assert "token's name" in run("review", url, names["contrast"], "--accept", "--actor", "boss", status=2).stderr
    with Remote(url) as remote:
        with pytest.raises(ledger.Refused):
            ledger.review(remote, names["contrast"], accept=False, actor="boss", artifact=b"no")
        with pytest.raises(Unavailable, match="--artifacts"):
            remote.view().artifact("0" * 64)


def test_a_refused_patch_quotes_an_items_choices_only_to_a_token_that_may_read_them(url, db, tokens):
    with Ledger(db) as book:
        quiz(book, "m")
    for token, is_quoted in ((None, True), (issue_token(tokens, "job"), False)):
        with Remote(url, token=token) as remote, pytest.raises(ledger.Refused, match="none of its choices") as refusal:
            amend(remote, [{"item": 1, "gold": 9}])
        assert ("Paris" in str(refusal.value)) == is_quoted


def test_a_write_whose_answer_was_lost_gets_it_when_sent_again(url, db, monkeypatch):
    with Ledger(db) as book:
        quiz(book, "m")
        ledger.benchmarks.alias(book, "m", "n", reason="r")
    send = Connection.send
    monkeypatch.setattr(Connection, "send", lambda *arguments: send(*arguments) and send(*arguments))
    with Remote(url) as remote:
        assert ledger.benchmarks.alias(remote, "m", "m", reason="withdrawn").operation == "retract"
        with pytest.raises(ledger.Refused, match="no alias to withdraw"):
            ledger.benchmarks.alias(remote, "m", "m", reason="withdrawn")


def test_a_server_of_another_version_is_named_as_that(db, book, monkeypatch):
    book.append(outcome(1))
    monkeypatch.setattr(calls, "endpoints", list)
    with serving(db) as url:
        assert "not a server of this version" in run("state", url, "outcome", status=4).stderr


def test_the_server_opens_no_path_and_makes_no_class_that_it_is_sent(served, demo_db):
    url, tokens = served
    with Ledger(demo_db) as book:
        receipt = json.loads(ledger.tables.json_text(book.view().receipt))
    on_the_server = str(demo_db.parent / "behaviour" / "decisions.csv")
    bodies = {
        "No path is opened": codec.encode(Asked(receipt, [], {"decisions": on_the_server})),
        "not a file's name": codec.encode(Asked(receipt, [], {"decisions": Upload("..", b"")})),
        "not a call": codec.encode(Asked(receipt, [], {"where": Outcome(task="t", case={}, value=1)})),
        "cannot be called": codec.encode(Asked(receipt, [], {"nothing": 1})),
        "as `Remote` sends it": b"\xc1",
    }
    with client(url, tokens["reader"]) as http:
        for said, body in bodies.items():
            address = "/api/v1/call/ledger.behaviour:behaviour"
            response = http.post(address, content=body, headers={"content-type": MESSAGE_PACK})
            assert (response.status_code, said in response.json()["message"]) == (400, True), response.text


@pytest.mark.parametrize("served", list(every_served()), ids=lambda served: served.target)
def test_each_served_function_is_sent_and_names_no_list_of_paths(served):
    function = served.function
    assert served_as(function) == served
    assert hasattr(function, "__wrapped__") or served.target.startswith(("ledger.core:View.", "ledger.web."))
    if "options" in vars(function):
        assert not any(options_of(function.options)[name].repeats for name in file_parameters(function))
    for each in inspect.signature(function).parameters.values():
        assert not re.search(r"\[[^\]]*Path", str(each.annotation))


@pytest.mark.parametrize("folder", ["core", "scoring", "benchmarks", "behaviour", "studies", "exchange"])
def test_every_exported_function_that_takes_options_is_served(folder):
    package = import_module(f"ledger.{folder}")
    functions = filter(inspect.isfunction, (getattr(package, name) for name in package.__all__))
    assert [each.__name__ for each in functions if "options" in vars(each) and not served_as(each)] == []


def test_a_local_command_does_not_load_the_client(demo_db):
    program = "import sys, ledger.cli.app as app; app.cli(standalone_mode=False); print(*sys.modules)"
    command = [sys.executable, "-c", program, "state", str(demo_db), "outcome"]
    loaded = subprocess.run(command, capture_output=True, text=True, check=True).stdout.split()
    assert "ledger.core.view" in loaded
    assert not {"httpx", "ledger.web"} & set(loaded)
