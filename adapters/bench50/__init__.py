"""The benchmark-results v2 document of the bench50 protocol."""

from pathlib import Path
from typing import Annotated

from msgspec import Meta

from ledger.kit import Adapter, lazy

from ..result_options import ExportOptions, SupersedeOptions, json_keys


class Options(ExportOptions, kw_only=True, frozen=True):
    suite: Annotated[str | None, Meta(description="The suite definition, where there are several.")] = None


def recognise(path: Path) -> bool:
    """A document that breaks the rules must still be known for one, so any two of its marks will do."""
    return len(json_keys(path) & {"protocol_id", "observations", "contrasts", "inventory_commit", "n_scored"}) >= 2


ADAPTER = Adapter(
    summary="A benchmark-results v2 document (bench50 v0.3.1).",
    recognise=recognise,
    read=lazy(__name__, ".reader:read"),
    write=lazy(__name__, ".writer:write"),
    figures=lazy(__name__, ".writer:figures"),
    validate=lazy(__name__, ".validation:validate"),
    reads_runs=True,
    import_options=SupersedeOptions,
    export_options=Options,
)
