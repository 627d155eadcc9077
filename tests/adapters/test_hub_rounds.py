"""What a hub declares about its rounds, and how that decides who is on time."""

import json

import pytest

from ledger import Ledger, Refused, Task, import_files, score
from tests.adapters.hubs import (
    FORECAST,
    FRIDAY,
    LATER,
    MONDAY,
    SERIES,
    TASKS,
    TUESDAY,
    Hub,
    configuration,
    forecast,
    observed,
    round_of,
    scores,
    tasks_json,
)


def due_on(days):
    return {TASKS: configuration()[TASKS].replace('"end": -3', f'"end": {days}')}


def declared(book, as_of=None, task="cases"):
    return book.view(as_of).declarations(Task, task=task)[0]


def nowcasts(hub):
    """Both teams saw Monday's value. The second also saw Thursday's release, which left it unchanged."""
    hub.commit(MONDAY, {SERIES: observed(6)})
    hub.commit(TUESDAY, {FORECAST: forecast(10)})
    hub.commit("2026-01-08T12:00:00Z", {SERIES: observed(6) + "cases,NA,2026-01-10,1\n"})
    hub.commit(FRIDAY, {FORECAST.replace("team-a", "team-b"): forecast(6)})


FAIR = [("team-a", 1, 0), ("team-b", 0, 1)]


def test_a_later_rule_changes_no_round_that_is_over(hub, book):
    nowcasts(hub)
    hub.commit("2026-01-12T12:00:00Z", due_on(0))
    hub.commit(LATER, {"hub-config/admin.json": json.dumps({"name": "Synthetic hub", "timezone": "Asia/Tokyo"})})
    import_files(book, hub.path)
    assert scores(book, "model", "n", "hindsight") == FAIR
    assert declared(book).deadlines == {"2026-01-10": "2026-01-07", "2026-01-17": "2026-01-17"}
    assert declared(book, FRIDAY).deadlines == {"2026-01-10": "2026-01-07", "2026-01-17": "2026-01-14"}
    assert declared(book, FRIDAY).zone == "US/Eastern"


def test_a_file_that_comes_back_does_not_bring_later_rules_to_its_first_time(hub, book):
    hub.commit(MONDAY, {})
    hub.commit(TUESDAY, due_on(0))
    hub.commit(LATER, due_on(-3))
    import_files(book, hub.path)
    days = [declared(book, time).deadlines["2026-01-10"] for time in (MONDAY, TUESDAY, LATER)]
    assert days == ["2026-01-07", "2026-01-10", "2026-01-10"]


def test_rounds_that_differ_declare_what_they_share(hub, book):
    def outputs(levels, categories):
        return {
            "quantile": {"output_type_id": {"required": levels}},
            "pmf": {"output_type_id": {"required": categories}},
        }

    first = round_of({"origin_date": ["2026-01-10"]}, outputs([0.1, 0.5, 0.9], ["low", "high"]), target_type="ordinal")
    ids = {"scenario_id": ["A", "B"]}
    second = round_of(ids, outputs([0.5, 0.9, 0.99], ["none", "low", "mid", "high"]), target_type="ordinal")
    second |= {"round_id_from_variable": False, "round_id": "r2", "submissions_due": {"end": "2026-02-01"}}
    hub.write({TASKS: tasks_json(first, second)})
    import_files(book, hub.path)
    task = declared(book)
    assert (task.round_fields, task.deadlines) == (("round_id", "origin_date"), {"r2": "2026-02-01"})
    assert (task.quantile_levels, task.scenario_fields) == ((0.5, 0.9), ("scenario_id",))
    assert task.categories == ("none", "low", "mid", "high")


def test_an_import_without_rounds_scores_nowcasts_and_is_mended(hub, db, monkeypatch):
    nowcasts(hub)
    with Ledger(db) as book:
        with monkeypatch.context() as earlier:
            earlier.setattr(
                "ledger_adapters.hubverse.hub.Hub.declarations",
                lambda self, *_: [self.cases.declaration(name) for name in self.cases.targets],
            )
            import_files(book, hub.path)
        assert scores(book, "model", "n", "hindsight") == [("team-b", 1, 0), ("team-a", 1, 0)]
        assert scores(book, "late") == [(None,), (None,)]
        with pytest.raises(Refused, match=r"no deadlines.*Import the hub again"):
            score(book.view(), eligible="deadline")
        import_files(book, hub.path)
        assert scores(book, "model", "n", "hindsight") == FAIR
        position = book.view().receipt.position
        import_files(book, hub.path)
        assert book.view().receipt.position == position


@pytest.mark.parametrize(
    ("typed", "read"),
    [("1/18/2025", "2025-01-18"), ("08.02.2025", "2025-02-08"), ("18 Jan 2024", "2024-01-18"), ("1/2/2025", None)],
)
def test_a_category_that_a_spreadsheet_took_for_a_date_is_the_listed_one(book, tmp_path, typed, read):
    weeks = {"pmf": {"output_type_id": {"optional": ["2025-01-02", "2025-01-18", "2025-02-01", "2025-02-08"]}}}
    hub = Hub(tmp_path / "hub")
    hub.write({TASKS: tasks_json(round_of({"origin_date": ["2026-01-10"]}, weeks))})
    hub.write({FORECAST: f"origin_date,output_type,output_type_id,value\n2026-01-10,pmf,{typed},1\n"})
    if read:
        import_files(book, hub.path)
        assert [each.probabilities for each in book.view().state("prediction")] == [{read: 1}]
    else:
        with pytest.raises(Refused, match=r"'1/2/2025' could be 2025-0.-0. or 2025-0.-0."):
            import_files(book, hub.path)
