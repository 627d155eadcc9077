from ledger import score
from ledger.scoring.rankings import RankingScope, ranking, score_shifts
from tests.support import outcome, prediction


def test_places_follow_the_order_of_score_where_higher_is_better(book):
    book.append(outcome(None, "w1") | {"label": "up"})
    answers = {"a": "down", "b": "up", "c": "up"}
    book.append([prediction(model, "w1", "2026-01-01", label=label) for model, label in answers.items()])
    found = ranking(book.view(), RankingScope("flu", "label", {"task": ["flu"]}, None, None))
    assert [(place.name, place.rank) for place in found.places] == [("b", 1), ("c", 1), ("a", 3)]
    assert [row.model for row in score(book.view())] == list(found.ranked)


def test_shifts_read_the_right_quantiles_after_a_segment_of_other_output_types(book, monkeypatch):
    monkeypatch.setattr("ledger.projections.segments.MOST_EVENTS", 3)
    point = prediction("a", "w0", "2026-01-01", value=1)
    sample = prediction("a", "w0", "2026-01-01", samples=[500, 600, 700])
    book.append([point, sample, outcome(10, "w1")])
    book.append([prediction("a", week, "2026-01-01", quantiles={"0.5": 12}) for week in ("w1", "w2")])
    before = book.view()
    book.append(outcome(20, "w2"))
    shifts = score_shifts(
        before, book.view(), "wis", RankingScope("flu", "quantile", {"output_type": ["quantile"]}, None, None), ["a"]
    )
    assert shifts["shift"].sum() == (2 + 8) / 2 - 2
