from ledger import score
from ledger.scoring.rankings import RankingScope, ranking
from tests.support import outcome, prediction


def test_places_follow_the_order_of_score_where_higher_is_better(book):
    book.append(outcome(None, "w1") | {"label": "up"})
    answers = {"a": "down", "b": "up", "c": "up"}
    book.append([prediction(model, "w1", "2026-01-01", label=label) for model, label in answers.items()])
    found = ranking(book.view(), RankingScope("flu", "label", {"task": ["flu"]}, None, None))
    assert [(place.name, place.rank) for place in found.places] == [("b", 1), ("c", 1), ("a", 3)]
    assert [row.model for row in score(book.view())] == list(found.ranked)
