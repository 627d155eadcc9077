"""Finding items in a stream of text by their 13-grams, in memory that grows with the items and never with the text."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from ledger.benchmarks.corpora.contamination import Finding
from ledger.benchmarks.items import ItemText
from ledger.stats import DOCUMENT_BREAK, NGRAM_LENGTH, Hashes, Places, Tokens

# Anything shorter turns up in any corpus by chance.
_SHORTEST = 4
METHOD = f"{NGRAM_LENGTH}-gram overlap; shorter items whole, from {_SHORTEST} tokens"
_FILTER_BITS = 24


def _passages(text: ItemText, shared: Counter[str], count: int) -> Iterator[tuple[str, str]]:
    """What to look for, as (context, rest): a run must reach into the rest. An answer is always a rest with context."""
    # A field that every item has is a template, and finding it says nothing about this item.
    fields = [field for field in text.fields if shared[field] < count or count == 1] or text.fields
    question = max((field for field in fields if field not in text.answers), key=len, default="")
    yield "", " ".join(fields)
    if shared[question] == 1:
        yield "", question
    for answer in text.answers:
        yield question or " ", answer
        if shared[answer] == 1 or len(answer.split()) >= NGRAM_LENGTH:
            yield " ", answer


class Finder:
    """The items of some tasks, and which of them the text so far holds."""

    def __init__(self, tasks: Sequence[Sequence[ItemText]]) -> None:
        parts: list[str] = []
        owners: list[int] = []
        self._count = 0
        for texts in tasks:
            shared = Counter(field for text in texts for field in {*text.fields, *text.answers})
            for text in texts:
                for context, rest in _passages(text, shared, len(texts)):
                    parts += (context.replace(DOCUMENT_BREAK, " "), rest.replace(DOCUMENT_BREAK, " "))
                    owners.append(2 * self._count + bool(context))
                self._count += 1
        self._index(parts, np.array(owners, np.intp))

    def _index(self, parts: list[str], owners: Places) -> None:
        # Tokenised twice: with breaks to learn each part's length, and without so that a context runs into its rest.
        sizes = np.diff(Tokens("".join(part + DOCUMENT_BREAK for part in parts)).breaks(), prepend=-1) - 1
        tokens = Tokens(" ".join(parts))
        ends, context, rest = np.cumsum(sizes)[1::2], sizes[::2], sizes[1::2]
        usable = np.where(rest > 0, np.minimum(context, NGRAM_LENGTH - 1) + rest, 0)
        runs = np.where(usable >= _SHORTEST, np.maximum(usable - NGRAM_LENGTH + 1, 1), 0)
        passage = np.repeat(np.arange(len(runs)), runs)
        first = (ends - usable)[passage] + np.arange(len(passage)) - (np.cumsum(runs) - runs)[passage]
        lengths = np.minimum(usable, NGRAM_LENGTH)[passage]
        self._owners, self._lengths = owners[passage], np.unique(lengths).tolist()
        self._wanted, self._run_of = np.unique(tokens.hashes(first, lengths), return_inverse=True)
        self._found = np.zeros(len(self._wanted), bool)
        # Two cheap tests, on a run's first tokens and on its whole hash, rule out nearly every place in the text.
        self._openings, self._whole = np.zeros((2, 2**_FILTER_BITS), bool)
        self._openings[_slot(tokens.hashes(first, _SHORTEST))] = True
        self._whole[_slot(self._wanted)] = True

    def search(self, pieces: Iterable[str]) -> int:
        """Search one text, which may be cut into pieces anywhere. Gives the number of pieces that held a token."""
        carried, filled = "", 0
        for piece in pieces:
            tokens = Tokens(carried + piece)
            # The last token may go on in the next piece.
            self._look(tokens, len(tokens) - 1)
            carried = tokens.text_from(len(tokens) - NGRAM_LENGTH)[-(2**16) :]
            filled += bool(tokens.letters.any())
        last = Tokens(carried)
        self._look(last, len(last))
        return filled

    def _look(self, tokens: Tokens, end: int) -> None:
        places = np.arange(max(end - _SHORTEST + 1, 0))
        places = places[self._openings[_slot(tokens.hashes(places, _SHORTEST))]]
        for length in self._lengths:
            hashes = tokens.hashes(places[places + length <= end], length)
            hashes = hashes[self._whole[_slot(hashes)]]
            at = np.searchsorted(self._wanted, hashes).clip(max=len(self._wanted) - 1)
            self._found[at[self._wanted[at] == hashes]] = True

    def findings(self) -> list[Finding]:
        """One for each item, in the order given."""
        judged, hit = np.zeros((2, 2 * self._count), bool)
        judged[self._owners] = True
        hit[self._owners[self._found[self._run_of]]] = True
        return [
            "answer_hit" if in_answer else "hit" if anywhere else "hit_free" if long_enough else "too_short"
            for (anywhere, in_answer), long_enough in zip(hit.reshape(-1, 2), judged[::2] | judged[1::2], strict=True)
        ]


def _slot(hashes: Hashes) -> Places:
    return (hashes >> np.uint64(64 - _FILTER_BITS)).view(np.intp)
