"""Importing through a URL gives what importing into a file gives."""

import io
import json
import os
import re
import shutil
import zipfile

import pytest

from ledger import Ledger, replay
from ledger.demo.story import DATA
from ledger.records.parse import fields_of
from ledger.web.uploads import packed
from tests.adapters.hubs import FORECAST, SERIES, Hub, forecast, observed
from tests.studies import toy
from tests.support import run, run_rows
from tests.web.servers import client


def history(path):
    """Every record and link, without what names the ledger itself."""
    with Ledger(path) as book:
        events = [(event.operation, event.reason, fields_of(event.record)) for event in replay(book.view(), after=1)]
        text = json.dumps(events).replace(book.view().receipt.ledger[:8], "")
    # What has no commit is dated by its import, which only has microseconds.
    return json.loads(re.sub(r"[\d-]{10}T[\d:]{8}\.\d{6}Z", "on import", text))


def both_ways(url, db, *arguments, status=0):
    local = db.with_name("local.db")
    remote, direct = (run("import", target, *arguments, status=status) for target in (url, local))
    assert history(db) == history(local)
    assert remote.stdout == direct.stdout
    return remote.output


def with_history(hub):
    hub.commit("2026-01-07T20:00:00Z", {FORECAST: forecast(5, 6)})
    hub.commit("2026-01-20T09:00:00Z", {"notes.txt": "a commit whose time bounds the next"})
    hub.commit("2026-01-14T18:00:00Z", {SERIES: observed(6)})
    hub.commit("2026-01-21T18:00:00Z", {SERIES: observed(426)})
    return hub


@pytest.mark.parametrize("kind", ["clone", "edited", "shallow", "windows", "no history"])
def test_a_hub_keeps_its_git_clock(url, db, tmp_path, kind):
    hub = with_history(Hub(tmp_path / "hub"))
    if kind == "edited":
        hub.write({SERIES: observed(500), FORECAST: None})
    elif kind == "no history":
        shutil.rmtree(hub.path / ".git")
    elif kind != "clone":
        option = "--depth=2" if kind == "shallow" else "--config=core.autocrlf=true"
        hub.git("clone", option, hub.path.as_uri(), tmp_path / "clone")
        hub.path = tmp_path / "clone"
    both_ways(url, db, hub.path)
    values = [row["value"] for row in run_rows("state", db, "outcome", "--as-of", "2026-01-20")]
    assert values == ([6] if kind in ("clone", "edited", "windows") else [])
    assert "Appended 0 events" in run("import", url, hub.path).output


def test_a_hub_inside_a_larger_repository_sends_none_of_its_other_files(url, db, tmp_path):
    outer = Hub(tmp_path / "project")
    private = {"private/weights.bin": os.urandom(200_000), "hub/.env": "KEY=1"}
    Hub(outer.path / "hub")
    outer.commit("2026-01-07T20:00:00Z", private | {f"hub/{FORECAST}": forecast(5)})
    both_ways(url, db, outer.path / "hub")
    assert [row["available_at"] for row in run_rows("state", db, "prediction")] == ["2026-01-07T20:00:00Z"]
    with packed(outer.path / "hub", None, {}) as archive:
        assert archive.seek(0, 2) < 20_000
        assert not [name for name in zipfile.ZipFile(archive).namelist() if "/." in name or "private" in name]


@pytest.mark.parametrize(
    "path", ["benchmarks/large", "benchmarks/large/results_2026-11-03T09-00-00.json", "behaviour/handoff/manifest.json"]
)
def test_the_files_beside_a_named_one_go_with_it(url, db, tmp_path, path):
    # A copy, which has none of this project's git history.
    data = shutil.copytree(DATA, tmp_path / "data")
    run("import", url, data / path)
    run("import", db.with_name("local.db"), data / path)
    assert [event[2]["type"] for event in history(db)] == [e[2]["type"] for e in history(db.with_name("local.db"))]
    assert all(row["samples"] == "complete" for row in run_rows("state", db, "result"))


def test_a_bad_file_is_named_and_the_others_land(url, db, tmp_path):
    (tmp_path / "good.csv").write_text("week;count\nw1;1,5\n", "cp1252")
    (tmp_path / "bad.csv").write_text("week,count\nw2,many\n")
    options = ("--type", "outcome", "--task", "flu", "--case", "week", "--value", "count")
    printed = both_ways(url, db, tmp_path / "good.csv", tmp_path / "bad.csv", *options, status=3)
    assert "Refused bad.csv: " in printed
    assert [row["value"] for row in run_rows("state", db, "outcome")] == [1.5]


def test_events_with_other_actors_do_not_come_in_through_a_token(url, demo_db, tmp_path):
    run("export", demo_db, "events", tmp_path / "backup")
    assert "its own actors" in run("import", url, tmp_path / "backup", status=3).output


@pytest.mark.parametrize(
    ("request_", "member"),
    [
        ({"paths": ["../import.json"]}, "files/a.csv"),
        ({"paths": ["a.csv"], "options": {"manifest": "../import.json"}}, "files/a.csv"),
        ({"paths": ["hub"]}, "files/hub/.git/config"),
        ({"paths": ["hub"]}, "files/hub/HEAD"),
        ({"paths": ["absent.csv"]}, "files/a.csv"),
        ({"files": []}, "files/a.csv"),
    ],
)
def test_an_archive_reaches_nothing_but_its_own_files(url, db, request_, member):
    body = io.BytesIO()
    with zipfile.ZipFile(body, "w") as archive:
        archive.writestr("import.json", json.dumps(request_))
        archive.writestr(member, "")
    headers = {"content-type": "application/zip", "authorization": f"Bearer {os.environ['LEDGER_TOKEN']}"}
    with client(url) as asking:
        response = asking.post("/api/v1/import", content=body.getvalue(), headers=headers)
    assert (response.status_code, db.exists()) == (422, False)
    assert "archive" in response.json()["message"]


@pytest.mark.parametrize("key", ["code", "corpora"])
def test_a_server_opens_no_path_that_a_manifest_names(url, tmp_path, key):
    run("study", "register", url, toy.FOLDER / "protocol.json", "--plan", toy.FOLDER / "plan.json")
    results = toy.write_lines(tmp_path / "r.jsonl", [{"trial": "fixture/plain", "score": 0}])
    paths = {"code": [str(results)], "corpora": {"evaluation": str(results)}}
    manifest = toy.write_lines(tmp_path / "m.json", [{key: paths[key]}])
    assert "opens no path" in run("study", "import", url, toy.NAME, results, "--manifest", manifest, status=3).output
