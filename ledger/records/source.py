from ledger.records.base import Count, Digest, Name, Record


class Source(Record, tag="source", kw_only=True, frozen=True):
    """One version of a file or feed that records were read from."""

    key_fields = ("name", "version")

    name: Name
    version: Name | None = None
    format: Name | None = None
    uri: str | None = None
    licence: str | None = None
    digest: Digest | None = None
    artifact: Digest | None = None
    # The service that passed it on, where that is not the provider itself.
    gateway: Name | None = None

    def marks(self) -> tuple[str, ...]:
        return (self.digest,) if self.digest else ()

    def artifacts(self) -> tuple[str, ...]:
        return (self.artifact,) if self.artifact else ()


class Snapshot(Record, tag="snapshot", kw_only=True, frozen=True):
    """The statement that a series held exactly these cells. Only those that changed get versions of their own."""

    key_fields = ("series", "label", "number")

    series: Name
    # Its own name, such as a commit. One that has none is told apart by a number.
    label: Name | None = None
    number: Count | None = None
    digest: Digest
    cells: Count
