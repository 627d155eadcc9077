"""What a query can and cannot do to a server."""

import pytest

from ledger import Refused, Remote
from ledger.core import sql
from ledger.web import calls
from ledger.web.tokens import issue_token
from tests.support import outcome
from tests.web.servers import serving

ENDLESS = "with recursive c(n) as (select 1 union all select n + 1 from c) "


def test_a_query_only_reads_this_ledger_and_is_stopped_if_it_runs_away(book, db, tmp_path, monkeypatch):
    book.append(outcome(1))
    monkeypatch.setattr(calls, "_SECONDS_FOR_SQL", 0.3)
    tokens, other = tmp_path / "tokens.jsonl", tmp_path / "other.db"
    token = issue_token(tokens, "reader", artifacts=True)
    with serving(db, tokens=tokens, most_bytes=100_000) as url, Remote(url, token=token) as remote:
        for query, message in [
            ("delete from events", "only reading"),
            (f"attach '{other}' as other", "only reading"),
            (f"vacuum into '{other}'", "VACUUM"),
            ("select load_extension('x')", "only reading"),
            ("select FTS3_tokenizer('simple')", "only reading|no such function"),
            (ENDLESS + "select count(*) from c", "stops a query after 0.3 s"),
            (ENDLESS + "select n from c", "more than a server holds"),
        ]:
            with pytest.raises(Refused, match=message):
                sql(remote.view(), query).rows()
        assert sql(remote.view(), "select count(*) as n from outcomes").rows() == [{"n": 1}]
    assert not other.exists()
