"""From what a caller asks to append, to the whole records and links that the write rules judge."""

from typing import Literal

import msgspec
from msgspec import Struct

from ledger.core.write.spellings import as_spelled_in
from ledger.errors import Refused
from ledger.projections import IndexBatch
from ledger.records import (
    CLOCK_FIELDS,
    UNINHERITED_FIELDS,
    Fields,
    Name,
    Operation,
    Record,
    RecordLike,
    describe_key,
    fields_of,
    have_same_key,
    key_of,
    parse_record,
    revised_fields,
)


class Links(Struct, frozen=True, gc=False):
    """The part of an appended line that is about the event, and not about the record."""

    operation: Literal["record", "correct", "amend", "supersede", "retract"] = "record"
    revises: Name | None = None
    replaces: tuple[Name, ...] = ()
    reason: str | None = None
    code: Name | None = None


class Entry(Struct, gc=False):
    record: Record
    key: str
    operation: Operation = "record"
    revises: str | None = None
    replaces: tuple[str, ...] = ()
    reason: str | None = None
    code: str | None = None
    snapshot: str | None = None


class Request(Struct, gc=False):
    """One thing to append. A revision's record is built later, from the version that it names."""

    fields: Fields
    links: Links
    record: Record | None


_NO_LINKS = Links()
_LINK_FIELDS = frozenset(Links.__struct_fields__)


def request_of(given: RecordLike) -> Request:
    """Everything that can be checked without the ledger."""
    return request_in(fields_of(given))


def request_in(fields: Fields) -> Request:
    """`request_of`, for fields in JSON's types that it may keep and change."""
    links = _NO_LINKS if _LINK_FIELDS.isdisjoint(fields) else take_links(fields)
    return Request(fields, links, None if links.revises else parse_record(fields))


def take_links(fields: Fields) -> Links:
    given = {name: value for name in _LINK_FIELDS if (value := fields.pop(name, None)) is not None}
    implied = "supersede" if given.get("replaces") else "correct" if "revises" in given else "record"
    try:
        links = msgspec.convert({"operation": implied} | given, Links)
    except msgspec.ValidationError as error:
        raise Refused(str(error)) from None
    operation = links.operation
    if operation == "supersede" and links.revises:
        links = Links(operation, None, (links.revises, *links.replaces), links.reason, links.code)
    if bool(links.replaces) != (operation == "supersede"):
        raise Refused("replaces: a supersession needs the ids that it replaces, and nothing else takes them")
    if bool(links.revises) != (operation in ("correct", "amend", "retract")):
        raise Refused("revises: a correction, amendment or retraction needs it, and a first record does not take it")
    if operation != "record" and not (links.reason and links.reason.strip()):
        raise Refused(f"reason: say why you {operation} it")
    if operation == "amend" and not links.code:
        raise Refused("code: an amendment needs one")
    return links


def entry_of(request: Request, key: str, batch: IndexBatch) -> Entry:
    links = request.links
    if request.record is None:
        record = _revised(links.revises or "", request.fields, links.operation == "retract", batch)
        return Entry(record, key_of(record), links.operation, links.revises, (), links.reason, links.code)
    entry = Entry(request.record, key, links.operation, None, (), links.reason, links.code)
    for version_id in dict.fromkeys(links.replaces):
        old = named_record(version_id, batch)
        if not batch.require(version_id).withdraws:
            request.record.check_replaces(old)
        if key_of(old) != entry.key:
            entry.replaces += (version_id,)
        elif entry.revises:
            raise Refused(f"{entry.revises} and {version_id} are versions of one fact: name only its last")
        else:
            entry.revises = version_id
    return entry


def retraction_of(replaced_id: str, successor: Entry, successor_id: str, batch: IndexBatch) -> Entry:
    """The retraction that a supersession gives a fact with another key, on the successor's clock."""
    clocks = {name: getattr(successor.record, name) for name in CLOCK_FIELDS if name != "issued_at"}
    record = _revised(replaced_id, clocks | {"depends_on": [successor_id]}, True, batch)
    return Entry(record, key_of(record), "retract", replaced_id, (), successor.reason)


def named_record(version_id: str, batch: IndexBatch) -> Record:
    """What a version says. For a retraction, that is what it withdrew."""
    version = batch.require(version_id)
    event = batch.event(version.position)
    while event.operation == "retract" and event.revises:
        event = batch.event(batch.require(event.revises).position)
    record: Record = event.record
    return record


def _revised(version_id: str, changes: Fields, withdraws: bool, batch: IndexBatch) -> Record:
    old = named_record(version_id, batch)
    if changes.get("type", old.type) != old.type:
        raise Refused(f"type: {version_id} is a record of type {old.type}, not {changes['type']}")
    if withdraws:
        # A retraction must not wait for, or be voided with, what the withdrawn version depended on.
        old = msgspec.structs.replace(old, depends_on=())
    new = parse_record(revised_fields(old, changes))
    new = new if have_same_key(old, new) else as_spelled_in(old, new)
    if not have_same_key(old, new):
        raise Refused(
            f"a revision keeps its key, but {version_id} is ({describe_key(old)}) of provider {old.provider} and "
            f"this is ({describe_key(new)}) of provider {new.provider}. Use `ledger supersede` to change a key"
        )
    new.check_replaces(old)
    # A field that a later release derives from the others is filled in, and that is no change.
    if withdraws and (changed := (differences(old, new).keys() & changes.keys()) - {"depends_on"}):
        raise Refused(f"{min(changed)}: a retraction changes no field")
    return new


def differences(
    old: Record, new: Record, ignoring: tuple[str, ...] = UNINHERITED_FIELDS
) -> dict[str, tuple[object, object]]:
    """Each field that differs, with both values. Those inside an object are named with dots."""
    found: dict[str, tuple[object, object]] = {}
    for name in old.__struct_fields__:
        before, after = getattr(old, name), getattr(new, name)
        if name in ignoring or before == after:
            continue
        if isinstance(before, dict) and isinstance(after, dict):
            inside = (part for part in before | after if before.get(part, ...) != after.get(part, ...))
            found |= {f"{name}.{part}": (before.get(part), after.get(part)) for part in inside}
        else:
            found[name] = (before, after)
    return found
