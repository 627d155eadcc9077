"""What one series of snapshots has said about each of its cells, read only as far as a change needs it."""

import json
from bisect import bisect_right, insort
from collections.abc import Sequence
from operator import attrgetter

from msgspec import Struct

from ledger.projections import Index, Version, in_order
from ledger.records import BEFORE_TIME, END_OF_TIME, Record, key_of
from ledger.store import json_list

Cells = dict[str, Record]
# When something was issued, and when it was available.
Moment = tuple[int, int]
BEFORE_ALL, AFTER_ALL = (BEFORE_TIME, BEFORE_TIME), (END_OF_TIME, END_OF_TIME)

_CELLS = "snapshot AND snapshot IN (SELECT value FROM json_each(?)) AND +position > ?"
# Each fact's last value and last absence, given each snapshot's position with the rank of its moment.
_LAST_WORDS = """position IN (
    SELECT max(value << 40 | position) % (1 << 40) FROM json_each(?) CROSS JOIN versions
    WHERE snapshot AND snapshot = CAST(key AS INTEGER) GROUP BY fact, withdraws
)"""


class Statement(Struct, gc=False):
    """What the source said about one cell, and when. None is its absence."""

    order: tuple[int, int, int]
    record: Record | None


class Statements:
    """Cells that were voided by hand still count as said, so that a repeat does not restore them."""

    def __init__(self) -> None:
        self.forget()

    def forget(self) -> None:
        self.by_key: dict[str, list[Statement]] = {}
        # The positions of the snapshots whose cells it has read, and of the last such cell.
        self._snapshots: set[int] = set()
        self._read_to = 0
        self._whole_since = BEFORE_ALL

    def read(
        self, index: Index, snapshots: Sequence[Version], since: Moment = BEFORE_ALL, until: Moment = AFTER_ALL
    ) -> None:
        """Read enough of these snapshots, which are in order, to know the cells at any moment in a period."""
        if since < self._whole_since:
            self.forget()
        found = index.versions(_CELLS, (json_list(self._snapshots), self._read_to)) if self._snapshots else []
        unread = [each for each in snapshots if each.position not in self._snapshots and each.order[:2] <= until]
        self._snapshots.update(each.position for each in unread)
        earlier = [each for each in unread if each.order[:2] < since]
        if len(earlier) > 1:
            ranks = {each.order[:2]: rank for rank, each in enumerate(earlier)}
            ranked = {each.position: ranks[each.order[:2]] for each in earlier}
            found += index.versions(_LAST_WORDS, (json.dumps(ranked),))
            unread, self._whole_since = unread[len(earlier) :], since
        if unread:
            found += index.versions(_CELLS, (json_list(each.position for each in unread), 0))
        for event, version in index.with_events(sorted(found, key=attrgetter("fact"))):
            self.remember(key_of(event.record), version.order, None if version.withdraws else event.record)

    def remember(self, key: str, order: tuple[int, int, int], record: Record | None) -> None:
        insort(self.by_key.setdefault(key, []), Statement(order, record), key=in_order)
        self._read_to = max(self._read_to, order[2])

    def expect(self, snapshot: Version) -> None:
        """Count a new snapshot as read, since its cells will be remembered as they are written."""
        self._snapshots.add(snapshot.position)

    def said(self, key: str, moment: Moment) -> list[Statement]:
        """The statements about a cell up to and including `moment`."""
        statements = self.by_key.get(key, [])
        if not statements or statements[-1].order[:2] <= moment:
            return statements
        return statements[: bisect_right(statements, moment, key=lambda statement: statement.order[:2])]

    def content_at(self, moment: Moment) -> Cells:
        said = ((key, self.said(key, moment)) for key in self.by_key)
        return {key: record for key, statements in said if statements and (record := statements[-1].record)}
