import math
from datetime import date

import polars as pl
import pytest

from ledger import BadUsage, Conflict, score
from ledger.behaviour import behaviour
from tests.behaviour.support import LATE_HUNDRED, at, count, day, forecast, model, normalizer, reading, window
from tests.support import read_csv, run, run_rows


def figures(row):
    return row.n_windows, row.latest, row.mean, row.change


def by_model(view, **options):
    return {row.model: row for row in behaviour(view, **options)}


def test_a_late_window_changes_the_mean_but_never_becomes_the_latest(book, db):
    book.append(LATE_HUNDRED)
    [then], [later] = (run_rows("behaviour", db, "--as-of", day(number)) for number in (22, 25))
    assert [then[name] for name in ("n_windows", "latest", "mean", "change", "lag_1", "lag_2")] == [2, 3, 2, 2, 1, None]
    assert [later[name] for name in ("n_windows", "latest", "change", "lag_1", "lag_2")] == [3, 3, -97, 100, 1]
    assert (round(later["mean"], 2), then["age_days"], later["age_days"]) == (34.67, 1, 4)


def test_computed_windows_tell_the_same_story(book):
    book.append([forecast(10, target) for target in (3, 10, 17)])
    book.append([count(11, 3), count(110, 10, arrives=25), count(13, 17)])
    assert figures(behaviour(book.view(day(20)), window="7d")[0]) == (1, 1, 1, None)
    [then], [later] = (behaviour(book.view(day(number)), window="7d") for number in (22, 25))
    assert (figures(then), then.pending) == ((2, 3, 2, 2), 1)
    assert (figures(later), later.pending) == ((3, 3, 104 / 3, -97), 0)


def test_a_window_waits_for_its_period_and_every_constituent(book):
    book.append([count(5, 3, arrives=30, id="slow"), window(1, 1, depends_on=["slow"]), window(2, 2, arrives=9)])
    counts = [[row.n_windows for row in behaviour(book.view(day(number)))] for number in (13, 14, 29, 30)]
    assert counts == [[], [1], [1], [2]]


def test_a_computed_window_waits_for_pending_outcomes_but_not_for_missing_ones(book):
    book.append([forecast(10, 3, place=place) for place in "abc"])
    book.append([count(12, 3, place="a"), count(None, 3, place="b"), count(16, 3, arrives=12, place="c")])
    [waiting], [partial] = (behaviour(book.view(day(8)), window="7d", partial=flag) for flag in (False, True))
    assert (waiting.status, waiting.pending, waiting.outcome_missing, partial.latest) == ("cold_start", 1, 1, 2)
    assert behaviour(book.view(day(12)), window="7d")[0].latest == 4


def test_history_has_the_vintage_of_its_decision(book):
    book.append([forecast(10, 3), count(11, 3, id="o1")])
    book.correct("o1", value=1e16, reason="typo", id="o2", **at(10))
    book.correct("o2", value=10.1, reason="fixed", **at(12))
    rows = behaviour(book.view(), window="7d", decisions=[day(9), day(10), day(12)])
    assert [row.mean for row in rows] == [1, 1e16 - 10, 10.1 - 10]


def test_metrics_and_fields_of_computed_windows(book):
    book.append([forecast(0, 3, place="a"), forecast(0, 3, place="b"), count(3, 3, place="a"), count(4, 3, place="b")])
    view = book.view(day(7))
    pooled = {row.metric: row.latest for row in behaviour(view, window="7d", metric="mae,rmse,wis")}
    assert pooled == {"mae": 3.5, "rmse": math.sqrt(12.5), "wis": None}
    assert [(row.group["place"], row.latest) for row in behaviour(view, window="7d", by="place")] == [
        ("a", 3),
        ("b", 4),
    ]
    assert behaviour(view, window="7d", where={"place": "b"})[0].latest == 4


def test_a_case_field_named_metric_is_not_the_windows_metric(book):
    for name, value in (("rain", 1), ("wind", 3)):
        book.append([forecast(0, 3, case={"metric": name}), count(value, 3, case={"metric": name})])
    rows = behaviour(book.view(), window="7d", by="metric", where={"metric": "mae"})
    assert [(row.group["by.metric"], row.latest) for row in rows] == [("rain", 1), ("wind", 3)]


def test_an_infinite_score_leaves_no_trace_once_corrected(book):
    book.append([forecast(0, 3, output_type="probability", id="p"), count(1, 3)])
    book.append({"type": "task", "task": "flu"})
    book.correct("p", value=0.5, reason="clipped", **at(10))
    rows = behaviour(book.view(), window="7d", metric="log_score", decisions=[day(8), day(10)])
    assert [row.mean for row in rows] == [math.inf, math.log(2)]


def test_a_prediction_that_depends_on_its_outcome_is_hindsight(book):
    book.append([{"type": "task", "task": "flu", "prospective": True} | at(0), count(5, 3, id="answer")])
    book.append(forecast(5, 3, depends_on=["answer"]))
    [row] = behaviour(book.view(day(9)), window="7d")
    assert (row.n_windows, row.scored, row.hindsight) == (0, 0, 1)


def test_a_weak_clock_neither_displaces_a_timely_version_nor_excuses_a_late_one(book):
    book.append([{"type": "task", "task": "flu", "prospective": True} | at(0), count(5, 3)])
    book.append([forecast(9, 3, id="timely"), forecast(5, 3, arrives=6, model="m2", id="late")])
    book.correct("timely", value=5, reason="backdated", **at(1, "assumed"))
    book.correct("late", value=5.5, reason="again", **at(7, "assumed"))
    rows = [(row.latest, row.hindsight) for row in behaviour(book.view(), window="7d")]
    assert rows == [(4, 0), (None, 1)] == [(row.mae, row.hindsight) for row in score(book.view())]


def test_a_weak_claim_to_an_earlier_outcome_convicts_only_once_it_is_admitted(book):
    book.append([{"type": "task", "task": "flu", "prospective": True} | at(0), forecast(5, 3, arrives=5)])
    book.append([count(5, 3, arrives=4, basis="assumed"), count(6, 3, arrives=9)], vintages=True)
    rows = behaviour(book.view(), window="7d", decisions=[day(8), day(9), day(400)])
    assert [(row.pending, row.scored, row.hindsight) for row in rows] == [(1, 0, 0), (0, 1, 0), (0, 0, 1)]


def test_a_withdrawn_outcome_is_not_a_missing_one(book):
    book.append([forecast(1, 3), forecast(1, 4), count(None, 3), count(1, 4, id="o")])
    book.retract("o", reason="wrong place", **at(9))
    rows = behaviour(book.view(), window="7d", decisions=[day(8), day(9)])
    assert [(row.scored, row.outcome_missing, row.outcome_withdrawn) for row in rows] == [(1, 1, 0), (0, 1, 1)]


def test_labels_are_graded_by_unit_with_their_abstentions(book):
    book.append({"type": "task", "task": "flu", "labels": ["0", "1"]} | at(0))
    for name, unit, truth, answer in [
        ("a", "file", {"value": 1}, {"label": "1"}),
        ("b", "file", {"state": "no_label"}, {"label": "1"}),
        ("c", "file", {"label": "0"}, {"state": "abstained"}),
        ("d", "segment", {"label": "0"}, {"label": "1"}),
    ]:
        case = {"case": {"name": name, "unit": unit}}
        book.append([count(None, 3, **case) | truth, forecast(None, 3, arrives=1, **case) | answer])
    rows = behaviour(book.view(day(7)), window="7d").to_polars()
    assert rows["metric", "unit", "latest", "scored", "abstained", "unscorable", "outcome_missing"].rows() == [
        ("accuracy", "file", 1, 1, 1, 1, 0),
        ("accuracy", "segment", 0, 1, 0, 0, 0),
    ]


def test_an_untyped_failure_counts_with_the_answers_that_a_decision_knows(book):
    book.append([forecast(None, 3, state="failed"), forecast(None, 4, arrives=2, samples=[1, 2])])
    rows = behaviour(book.view(), window="7d", decisions=[day(1), day(2)])
    assert [(row.metric, row.failed, row.pending) for row in rows] == [("mae", 1, 0), ("crps", 1, 1)]


def test_records_with_no_clock_are_said_to_be_too_late(book):
    now = {"available_at": None, "basis": None}
    book.append([window(1, 1) | now, model("m1") | now, {"type": "task", "task": "flu"}, forecast(1, 3)])
    empty = behaviour(book.view(), decisions=[day(30)]).notes[0]
    assert empty.startswith("No window is available by 2026-01-30")
    assert "no `available_at`" in empty


def test_rival_outcomes_need_a_choice(book):
    book.append([forecast(0, 3), count(1, 3, provider="a"), count(2, 3, arrives=9, provider="b")])
    with pytest.raises(Conflict, match="`outcome_provider`"):
        behaviour(book.view(), window="7d")
    rows = behaviour(book.view(), window="7d", outcome_provider="b,a", decisions=[day(8), day(9)])
    assert [row.latest for row in rows] == [1, 2]


def test_a_missing_window_is_not_zero_and_nothing_is_carried_forward(book):
    book.append([window(4, 1), window(0, 2), window(None, 3)])
    [row] = behaviour(book.view())
    assert (figures(row), row.n_missing, row.lags) == ((3, None, 2, None), 1, (0, 4))


def test_cold_starts_and_retired_models_stay_in(book):
    book.append([model("new"), model("m1", retired_at=day(20)), window(1, 1), forecast(1, 3, model="untested")])
    rows = by_model(book.view(day(20)))
    assert {name: (row.status, row.task, row.n_windows, row.mean) for name, row in rows.items()} == {
        "m1": ("retired", "flu", 1, 1),
        "new": ("cold_start", None, 0, None),
        "untested": ("cold_start", "flu", 0, None),
    }
    assert by_model(book.view(day(19)))["m1"].status == "active"


@pytest.fixture
def family(book):
    book.append(
        [
            model("a", family="alpha"),
            model("a2", family="alpha"),
            model("alias", relation="alias", derived_from=["a"]),
            model("wrapped", relation="wrapper", derived_from=["alias"]),
            model("blend", relation="ensemble", derived_from=["a", "b"]),
        ]
    )
    changes = {"a": 1, "a2": 5, "alias": 1, "wrapped": 1, "blend": 100, "b": 10, "c": 30}
    for name, change in changes.items():
        book.append([window(0, 1, model=name), window(change, 2, model=name, id=f"{name}-2")])
    return book


def test_peers_are_other_lineages_each_counted_once(family):
    peers = {name: (row.peer_change, row.n_peers) for name, row in by_model(family.view(day(20))).items()}
    assert peers == dict.fromkeys(["a", "a2", "alias", "wrapped"], (20, 2)) | {
        "b": (16, 2),
        "c": (6, 2),
        "blend": (30, 1),
    }
    assert behaviour(family.view(), where={"model": "b"})[0].peer_change == 16


def test_a_dependency_group_or_an_unnamed_membership_is_not_independent(book):
    book.append([model("a", dependency_groups=["feed"]), model("b", dependency_groups=["feed"])])
    book.append(model("all", relation="ensemble"))
    book.append([window(week, week, model=name) for name in ("a", "b", "c", "all") for week in (1, 2)])
    assert {name: row.n_peers for name, row in by_model(book.view()).items()} == {"a": 1, "b": 1, "c": 1, "all": 0}
    assert set(by_model(book.view(), hold_out="c")) == {"a", "b"}


def test_hold_out_removes_dependants_that_are_declared_by_then(family):
    family.append([model("c", relation="wrapper", derived_from=["b"], available_at=None, basis=None)])
    family.append([normalizer("scale", 15, depends_on=["a-2"]), window(7, 3, model="b", depends_on=["scale"])])
    assert set(by_model(family.view(day(20)), hold_out="b")) == {"a", "a2", "alias", "wrapped"}
    for name in ("a", "alias"):
        kept = by_model(family.view(day(30)), hold_out=name)
        assert (set(kept), kept["b"].n_windows, kept["b"].peer_change) == ({"a2", "b", "c"}, 2, 17.5)
    assert set(by_model(family.view(day(30)), hold_out="alpha")) == {"b", "c"}
    with pytest.raises(BadUsage, match="Did you mean 'blend'"):
        behaviour(family.view(), hold_out="blnd")


def test_what_rests_on_an_input_after_its_cutoff_does_not_count(book):
    book.append([reading("early", 1), reading("late", 2), count(1, 3), count(1, 10)])
    book.append(forecast(0, 3, arrives=2, id="leaky", cutoff_at=day(1), depends_on=["early", "late"]))
    book.append(forecast(0, 10, arrives=2, id="clean", cutoff_at=day(2), depends_on=["early", "late"]))
    book.append([window(1, 1, depends_on=["leaky"]), window(1, 2, depends_on=["clean"])])
    for options in ({}, {"window": "7d"}):
        answer = behaviour(book.view(), **options)
        assert (answer[0].n_windows, answer[0].latest_end) == (1, day(14))
        assert "ledger audit" in answer.notes[0]


def test_weak_clocks_are_held_back_and_said_to_be(book, db):
    book.append([window(1, 1), window(2, 2, basis="assumed")])
    for arguments in (["--as-of", day(20)], ["--every", "1w"]):
        assert "--trust assumed" in run("behaviour", db, *arguments).stderr
    assert [
        run_rows("behaviour", db, "--as-of", day(20), *trust)[0]["mean"] for trust in ([], ["--trust", "assumed"])
    ] == [1, 1.5]


def test_every_day_covers_the_records(book, db, tmp_path):
    book.append(LATE_HUNDRED)
    run("behaviour", db, "--every", "1d", "-o", tmp_path / "table.parquet")
    table = pl.read_parquet(tmp_path / "table.parquet")
    assert table["as_of"].to_list() == [day(number) for number in range(8, 26)]
    assert table["n_windows"].to_list() == [1] * 14 + [2] * 3 + [3]
    weekly = run_rows("behaviour", db, "--every", "7d", "--as-of", day(23))
    assert [row["as_of"] for row in weekly] == [day(9), day(16), day(23)]
    assert run_rows("behaviour", db, "--every", "7d", "--from", day(20))[-1]["as_of"] == day(27)


@pytest.mark.parametrize(
    "text",
    [
        "2026-01-25\n2026-01-22\n",
        "when\n2026-01-25\n2026-01-22\n",
        "\ufeffDecisions\r\n\r\nNote;Decision time\r\nx;25/01/2026\r\ny;22/01/2026\r\n",
        '{"as_of": "2026-01-26T00:00:00Z"}\n{"as_of": "2026-01-22T20:00:00-04:00"}\n',
    ],
)
def test_decision_files_as_people_save_them(book, db, tmp_path, text):
    book.append(LATE_HUNDRED)
    (tmp_path / "decisions.csv").write_bytes(text.encode())
    rows = run_rows("behaviour", db, "--decisions", tmp_path / "decisions.csv")
    assert [(row["change"], row["age_days"]) for row in rows] == [(-97, 4), (2, 1)]


def test_decisions_keep_their_columns_and_choose_their_models(book):
    book.append([*LATE_HUNDRED, window(9, 1, model="m2")])
    decisions = pl.DataFrame({"as_of": [date(2026, 1, 22)] * 3, "model": ["m2", "nobody", "m1"], "y": [7, 8, 9]})
    table = behaviour(book.view(), decisions=decisions.with_columns(mean="y")).to_polars()
    assert table["decision.mean", "mean"].rows() == [(7, 9), (8, None), (9, 2)]
    rows = table["y", "model", "n_windows", "status"].rows()
    assert rows == [(7, "m2", 1, "active"), (8, "nobody", 0, "cold_start"), (9, "m1", 2, "active")]


@pytest.mark.parametrize(
    ("text", "arguments", "status", "message"),
    [
        ("as_of\n2026-01-22 10:00\n", [], 3, "row 2: '2026-01-22 10:00' has no time zone"),
        ("as_of\n22/01/2026 00:00\n", [], 3, "row 2: '2026-01-22T00:00:00' has no time zone"),
        ("as_of,model\n,m1\n", [], 3, "row 2: the decision has no time"),
        ("a,b\n1,2\n", [], 3, "--time-column"),
        ("as_of\n2026-02-01\n", ["--as-of", day(9)], 2, "later than --as-of"),
        ("as_of\n2026-02-01\n", ["--every", "1d"], 2, "not both"),
        ("as_of\n2026-02-01\n", ["--window", "7"], 2, "not a period"),
        ("as_of\n2026-02-01\n", ["--where", "modle=m1"], 2, "Did you mean 'model'"),
        ("as_of\n2026-02-01\n", ["--metric", "mse"], 2, "no window reports 'mse'"),
    ],
)
def test_bad_requests(book, db, tmp_path, text, arguments, status, message):
    book.append(LATE_HUNDRED)
    (tmp_path / "decisions.csv").write_text(text)
    assert message in run("behaviour", db, "--decisions", tmp_path / "decisions.csv", *arguments, status=status).stderr


@pytest.mark.parametrize("arguments", [[], ["--window", "7d"], ["--every", "1d", "--baseline"], ["--walk-forward"]])
def test_a_ledger_with_nothing_to_show(book, db, arguments):
    book.append(count(1, 3))
    assert read_csv(run("behaviour", db, *arguments, "--format", "csv").stdout) == []
