"""Reading a model's file for a round. It needs no ledger, so worker processes do it ahead of the import."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from typing import NamedTuple

from ledger import Record
from ledger.kit import File, Packed, TableOptions, collector_paused, digest_of, in_parallel

from ..long_form import parsed
from .cases import Cases
from .forecasts import prediction_fields, read_forecasts
from .layout import Submission

# Enough for the workers to go on through a commit.
_FILES_AHEAD = 12


class Due(NamedTuple):
    """A file to read under version `at` of tasks.json. One with the `held` digest has nothing new."""

    submission: Submission
    file: File
    at: int
    is_committed: bool
    held: str | None


class Submitted(NamedTuple):
    """`content` is given only where git does not hold it. The events hold every row in any case."""

    digest: str
    content: bytes | None
    predictions: list[Record]
    deadline: str | None = None
    unlisted: frozenset[tuple[str, str]] = frozenset()


class SubmissionReader(NamedTuple):
    cases: Cases
    options: TableOptions
    provider: str
    zone: str

    @collector_paused()
    def read(self, due: Due) -> Submitted:
        cases, submission, content = self.cases, due.submission, due.file.read()
        digest, kept = digest_of(content), None if due.is_committed else content
        if digest == due.held:
            return Submitted(digest, None, [])
        cases.unlisted.clear()
        frame = read_forecasts(content, cases, self.options)
        if not frame.height:
            return Submitted(digest, kept, [])
        placed, round_ = cases.placed(frame, submission.round_id, due.at)
        predictions = Packed(parsed(prediction_fields(placed, submission.model, self.provider, cases)))
        deadline = round_.deadline(submission.round_id, placed.row(0, named=True), self.zone)
        return Submitted(digest, kept, predictions, deadline, frozenset(cases.unlisted))


class Submissions:
    def __init__(self, reader: SubmissionReader) -> None:
        self._reader = reader
        self._expected: set[Due] = set()
        self._ahead: Iterator[tuple[Due, Submitted | None]] = iter(())

    @contextmanager
    def expecting(self, dues: Sequence[Due]) -> Iterator[None]:
        """Read these ahead, for a block that will ask for them in this order."""
        read: Callable[[Due], Submitted | None] = self._reader.read
        with closing(in_parallel(read, dues, ahead=_FILES_AHEAD, here=lambda _: None)) as results:
            self._expected, self._ahead = set(dues), zip(dues, results, strict=True)
            yield
        self._expected = set()

    def read(self, due: Due) -> Submitted:
        submitted = None
        while due in self._expected:
            reached, submitted = next(self._ahead)
            self._expected.discard(reached)
        # What no worker has read is read here, so that a bad file is refused in its turn and the rest go on.
        return submitted or self._reader.read(due)
