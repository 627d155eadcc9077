"""Provider handoff snapshots: parts of typed records, a manifest, and the manifest's detached hash."""

from pathlib import Path
from typing import Annotated, Literal

from msgspec import Meta, Struct

from ledger.kit import Adapter, Profile, Role, StoredWhere, lazy

MANIFEST, MANIFEST_HASH = "manifest.json", "manifest.sha256"
# How the processing reference begins that says which windows a snapshot computed.
COMPUTED_WINDOWS = "computed windows"


class Earlier(Struct, frozen=True):
    """An earlier snapshot, as a receipt keeps it, so that making the export again needs no folder."""

    snapshot_id: str
    position: int
    as_of: str | None
    trust: tuple[str, ...]
    windows: str | None = None


class ExportOptions(Struct, frozen=True, kw_only=True):
    profile: Annotated[Profile | None, Meta(description="What to send.  [default: all that there is]")] = None
    role: Annotated[Role | None, Meta(description="What the snapshot is for.  [default: collection]")] = None
    since: Annotated[
        str | int | Earlier | None,
        Meta(description="Send only what is new since an earlier folder, a position or a time."),
    ] = None
    parts: Annotated[Literal["jsonl", "parquet"], Meta(description="The parts' format.  [default: jsonl]")] = "jsonl"
    window: Annotated[
        str | None, Meta(description="Also send windows of this length, such as 7d, computed from predictions.")
    ] = None
    metric: Annotated[list[str] | str, Meta(description="The metrics of those windows.")] = ""
    by: Annotated[list[str] | str, Meta(description="Compute them for each value of these fields.")] = ""
    provider: Annotated[str | None, Meta(description="Who delivers the snapshot.")] = None
    permitted_uses: Annotated[list[str] | str, Meta(description="What the consumer may use it for.")] = ""
    redistribution: Annotated[str, Meta(description="Whether and how it may be passed on.")] = "not stated"
    attribution: Annotated[str | None, Meta(description="The credit that is due.")] = None
    prior_exposure: Annotated[str, Meta(description="Evaluations that have already seen it.")] = "not stated"
    where: StoredWhere | None = None


def folder_of(path: Path) -> Path:
    return path.parent if path.name == MANIFEST and path.is_file() else path


def recognise(path: Path) -> bool:
    manifest = folder_of(path) / MANIFEST
    return (folder_of(path) / MANIFEST_HASH).is_file() or (
        manifest.is_file() and b"provider-handoff/" in manifest.read_bytes()
    )


ADAPTER = Adapter(
    summary="A provider handoff snapshot: model behaviour, with its clocks and revisions.",
    recognise=recognise,
    read=lazy(__name__, ".importer:read"),
    write=lazy(__name__, ".exporter:write"),
    figures=lazy(__name__, ".exporter:figures"),
    pin=lazy(__name__, ".exporter:pin"),
    validate=lazy(__name__, ".checks:validate"),
    export_options=ExportOptions,
    beside=lambda path: [folder_of(path)],
)
