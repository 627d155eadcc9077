"""Exporting a view through an adapter, with its receipt, and recording that it was published."""

import os
from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct
from msgspec.structs import asdict

from ledger.core import Appended, Ledger, Receipt, View
from ledger.errors import Refused, located
from ledger.exchange.adapter import adapter_named, options_for
from ledger.exchange.exporter_id import exporter_id
from ledger.exchange.output import check_target, disk_errors, whole_output
from ledger.exchange.receipts import ExportReceipt, digests, receipt_path
from ledger.exchange.records import Publication
from ledger.integrity import replayed_view


class Exported(Struct, frozen=True):
    """What `export` wrote, and the publication that it recorded, if it was asked to."""

    path: Path
    receipt: Receipt
    notes: list[str]
    receipt_path: Path
    publication: Appended | None = None


def export(
    view: View,
    format: str,
    out: str | os.PathLike[str],
    *,
    force: bool = False,
    publish: str | None = None,
    actor: str | None = None,
    **options: Any,
) -> Exported:
    """Write the view in a format. `out` appears whole or not at all, and replaces something only with `force`.

    With `publish`, the export is also recorded under that name, in the place of any earlier one, for `stale` to watch.
    It is then made from the verified events, and from no stored projection.
    """
    out, ledger_path = Path(out), view.path
    if publish is not None and not publish.strip():
        raise Refused("publish: give the publication a name")
    # As they are in the receipt, so that making the export again starts from exactly the same.
    options = msgspec.json.decode(msgspec.json.encode(options, enc_hook=str, order="deterministic"))
    adapter = adapter_named(format, "write")
    options = adapter.pin(view, options) if adapter.pin else options
    write, chosen = adapter.write, options_for(format, adapter.export_options, options)
    assert write is not None
    update = adapter.update if adapter.continues and out.exists() and adapter.continues(view, out) else None
    force, book = force or update is not None, Ledger.of(view, actor=actor)
    check_target(out, ledger_path, force=force)
    beside, name, publication = receipt_path(out.resolve() if out.name in ("", "..") else out), out.resolve().name, None
    # In this order the receipt lands first, then the export, and its publication only if both did.
    with ExitStack() as recording, whole_output(out, ledger_path, force=force) as draft:
        if publish is None:
            notes = list(update(view, out, draft, chosen) if update else write(view, draft, chosen))
        else:
            with replayed_view(book, view.receipt) as verified:
                notes = list(write(verified, draft, chosen))
        notes += view.unmatched(getattr(chosen, "where", None))
        receipt = ExportReceipt(
            **asdict(view.receipt),
            format=format,
            options=options,
            output=name,
            exporter=exporter_id(format),
            files=digests(draft, name),
        )
        if publish is not None:
            recording.enter_context(book.transaction(create=False))
            publication = _publish(book, publish, receipt)
        content = receipt.to_json()
        is_same = beside.is_file() and beside.read_bytes() == content
        with whole_output(beside, ledger_path, force=force or is_same) as receipt_draft:
            receipt_draft.write_bytes(content)
    return Exported(out, view.receipt, notes, beside, publication)


def write_draft(view: View, format: str, options: Mapping[str, Any], draft: Path) -> list[str]:
    """Write an export to a scratch path, with no receipt, and give its notes."""
    adapter = adapter_named(format, "write")
    assert adapter.write is not None
    with disk_errors(draft):
        return list(adapter.write(view, draft, options_for(format, adapter.export_options, options)))


def _publish(book: Ledger, name: str, receipt: ExportReceipt) -> Appended:
    fields = {field: value for field, value in asdict(receipt).items() if field in Publication.__struct_fields__}
    line = fields | {"type": "publication", "name": name, "view_position": receipt.position}
    with located("publish"):
        return book.put(line, operation="supersede", reason="published again")


def receipt_of(publication: Publication, ledger_id: str) -> ExportReceipt:
    fields = {name: value for name, value in asdict(publication).items() if name in ExportReceipt.__struct_fields__}
    return ExportReceipt(**fields, ledger=ledger_id, position=publication.view_position)
