"""A preregistered study, published as a folder from which its report can be recomputed."""

from pathlib import Path
from typing import Annotated

from msgspec import Meta, Struct

from ledger.kit import Adapter, lazy


class Options(Struct, frozen=True):
    study: Annotated[str | None, Meta(description="The study, if the ledger has several.")] = None
    run: Annotated[int | None, Meta(description="The run to report on, if not the last worked on.")] = None
    texts: Annotated[bool, Meta(description="Also publish the texts of trials or items, and other models' names.")] = (
        False
    )


def recognise(path: Path) -> bool:
    return (path / "study.json").is_file() and (path / "amendments.jsonl").is_file()


ADAPTER = Adapter(
    summary="A study's protocol, amendments, manifests, raw results and report.",
    recognise=recognise,
    write=lazy(__name__, ".folder:write"),
    figures=lazy(__name__, ".folder:figures"),
    validate=lazy(__name__, ".folder:validate"),
    outside_time=lazy(__name__, ".folder:outside_time"),
    export_options=Options,
)
