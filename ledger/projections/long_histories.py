"""The long histories that writes have read lately. Without them, each of many vintages would read all the others."""

from bisect import insort
from weakref import WeakKeyDictionary

from ledger.projections.index import Index
from ledger.projections.versions import Version, in_order

_SHORTEST = 8
_MOST_VERSIONS = 500_000


class LongHistories:
    def __init__(self) -> None:
        self._forget()

    def _forget(self) -> None:
        self._facts: dict[str, int] = {}
        self._histories: dict[int, list[Version]] = {}
        self._size = 0
        # The position up to which they are whole, and what shows that the events up to it are still the same.
        self._end = 0
        self._stamp: object = None

    def read(self, index: Index, keys: list[str]) -> dict[str, list[Version]]:
        """What `Index.histories_by_code` gives."""
        if not self._facts or self._facts.keys().isdisjoint(keys) or not self._catch_up(index):
            found = index.histories_by_code(keys)
        else:
            found = index.histories_by_code(key for key in keys if key not in self._facts)
            found |= {key: self._histories[self._facts[key]].copy() for key in keys if key in self._facts}
        long = [key for key, history in found.items() if len(history) >= _SHORTEST and key not in self._facts]
        if long and self._catch_up(index):
            for key in long:
                history = found[key]
                self._facts[key], self._histories[history[0].fact] = history[0].fact, history.copy()
                self._size += len(history)
        if self._size > _MOST_VERSIONS:
            self._forget()
        return found

    def _catch_up(self, index: Index) -> bool:
        """Add the versions that came since, or forget all after a rollback or a void. False if none can be kept."""
        end = index.events.head().position
        if self._facts and self._stamp == _stamp_at(index, self._end) and _are_all_versions(index, self._end, end):
            for version in index.versions("position > ? AND fact != position", (self._end,)):
                if history := self._histories.get(version.fact):
                    insort(history, version, key=in_order)
                    self._size += 1
        else:
            self._forget()
        self._end, self._stamp = end, _stamp_at(index, end)
        return _are_all_versions(index, end - 1, end)


_OF_INDEX: WeakKeyDictionary[Index, LongHistories] = WeakKeyDictionary()


def histories_by_code(index: Index, coded: list[str]) -> dict[str, list[Version]]:
    if index not in _OF_INDEX:
        _OF_INDEX[index] = LongHistories()
    return _OF_INDEX[index].read(index, coded)


def _stamp_at(index: Index, position: int) -> object:
    # The newest event's hash changes when its transaction ends.
    return index.events.hash_at(position - 1), index.at([position])


def _are_all_versions(index: Index, after: int, until: int) -> bool:
    """False if one of these events is a void, or has not been indexed yet."""
    count: int = index.database.query("SELECT count(*) FROM versions WHERE position > ?", (after,))[0][0]
    return count == until - after
