"""`verify`: the chain, the artifacts, the schema and the projections, and every checkpoint given."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import Literal

import msgspec
from msgspec import Struct

from ledger.asof import Horizon
from ledger.core import Ledger, LedgerFile, Receipt, View
from ledger.errors import BadUsage, CheckFailed, LedgerError, counted
from ledger.integrity import attestations, checkpoints
from ledger.integrity.checkpoints import Checkpoints, level_of
from ledger.integrity.cosignatures import Cosigned, Quorum, witnessed_notes
from ledger.integrity.keys import Keys, WitnessKeys, public_keys, quorum_of
from ledger.integrity.proof_text import Checkpoint
from ledger.integrity.signed_note import PublicKey
from ledger.integrity.timestamps import Certificates, Timestamp, time_notes, timestamps_of, trusted_certificates
from ledger.integrity.tree import Tree
from ledger.integrity.verify_chain import BadEvent, ChainCheck, check_chain
from ledger.integrity.verify_projections import ProjectionCheck, structure_problems
from ledger.progress import progress
from ledger.projections import catch_up
from ledger.records import SKEW_ALLOWANCE, timestamp
from ledger.store import Busy, Damaged, Gone

Level = Literal["none", "chain", "checkpoint", "signed_checkpoint", "witnessed_checkpoint"]
# The position that a problem belongs to, or 0, and the problem.
Problem = tuple[int, str]
_VOUCHED = {"signed_checkpoint": ", and the key signed it", "witnessed_checkpoint": ", and your quorum cosigned it"}


class Verification(Struct, frozen=True):
    """`position` and `head` are those of the last event, if the chain is whole. `limit` says what `level` means."""

    ok: bool
    level: Level
    position: int | None
    head: str | None
    artifacts: int
    erased: int
    first_bad_position: int | None
    problems: list[str]
    notes: list[str]
    limit: str
    timestamps: list[Timestamp] = []
    witnesses: list[Cosigned] = []


def verify(
    book: Ledger,
    *,
    checkpoint: Checkpoints = None,
    key: Keys = None,
    tsa_cert: Certificates = None,
    witness_key: WitnessKeys = None,
    quorum: int | None = None,
) -> Verification:
    """Check everything in the file. It changes nothing, and reports problems instead of raising them.

    With a `checkpoint` that was kept elsewhere, also check that the ledger extends it, and with `key` who signed it.
    Either may be a list: the ledger must extend every checkpoint, and every key must have signed each of them.
    With `tsa_cert`, a timestamp in the ledger or on a checkpoint must pass it, and says by when the events existed.
    With `witness_key`, a `quorum` of those witnesses, by default all, must have cosigned each checkpoint given, or
    with none given, one that the ledger keeps.
    """
    witnesses = quorum_of(witness_key, quorum)
    trusted = trusted_certificates(tsa_cert)
    named, signers = checkpoints.load_checkpoints(checkpoint), public_keys(key)
    if signers and not named and not witnesses:
        raise BadUsage("a key checks the signature of a checkpoint: give --checkpoint too")
    held = max((each for _, each in named), key=lambda each: each.size, default=None)
    with closing(_separate_reader(book._file)) as file:
        try:
            check = checked_chain(file)
        except (BadEvent, Damaged) as bad:
            position = bad.position if isinstance(bad, BadEvent) else None
            return Verification(False, "none", None, None, 0, 0, position, [str(bad)], [], _limit("none", 0, held))
        size = check.head.position
        projections = ProjectionCheck(file, Tree(file.events, size))
        problems: list[Problem] = []
        for found in (
            *(_checkpoint_problems(file, projections.tree, name, each, signers, witnesses) for name, each in named),
            artifact_problems(file, check),
            structure_problems(file.database),
            projections.problems(),
        ):
            try:
                problems.extend(found)
            except Busy:
                raise
            except LedgerError as error:
                problems.append((0, f"the check could not go on: {error}"))
        stamps: list[Timestamp] = []
        cosigners: list[Cosigned] = []
        try:
            if not problems:
                kept = _kept_checkpoints(file, projections.tree) if trusted or witnesses else []
                if witnesses:
                    held = held or witnesses.latest(kept, signers)
                    cosigners = witnesses.require(held)
                stamps = timestamps_of([*(kept if trusted else ()), *(each for _, each in named)], trusted)
        except CheckFailed as error:
            problems.append((0, str(error)))
        level: Level = "none" if problems else level_of(held, signers, witnesses) or "chain"
        witnessed = witnessed_notes(cosigners, held.size if held else 0, size)
        return Verification(
            ok=not problems,
            level=level,
            position=size,
            head=check.head.hash.hex(),
            artifacts=len(check.artifacts) - len(check.erased),
            erased=len(check.erased),
            first_bad_position=min((position for position, _ in problems if position), default=None),
            problems=[f"position {position}: {text}" if position else text for position, text in problems],
            notes=[*projections.notes, *_clock_notes(file, check), *_time_notes(file, stamps, size), *witnessed],
            limit=_limit(level, size, held),
            timestamps=stamps,
            witnesses=cosigners,
        )


def _kept_checkpoints(file: LedgerFile, tree: Tree) -> list[Checkpoint]:
    """Those that the ledger keeps of itself. `CheckFailed` if it no longer extends one."""
    with closing(_separate_reader(file)) as reader:
        kept = attestations.kept(View.open(reader, None, tree.size, ()))
    own = [each for each in kept if each.origin == checkpoints.origin_of(file)]
    for each in own:
        try:
            checkpoints.require_extension(file, tree, each)
        except CheckFailed as error:
            raise error.at("a checkpoint that an attestation keeps") from None
    return own


def _time_notes(file: LedgerFile, stamps: list[Timestamp], size: int) -> Iterator[str]:
    yield from time_notes(stamps, lambda position: _recorded_at(file, position))
    if stamps and stamps[-1].size < size:
        yield f"From event {stamps[-1].size + 1} on, times are only the owner's clock."


def _recorded_at(file: LedgerFile, position: int) -> str:
    return str(msgspec.json.decode(file.events.bodies([position])[0])["recorded_at"])


def _separate_reader(file: LedgerFile) -> LedgerFile:
    """A connection that writes nothing to the file, and whose replayed projections can hide the stored ones."""
    assert file.database.path is not None
    reader = LedgerFile(file.database.path, file.database.timeout, file.clock)
    reader.database.read_only = True
    return reader


def checked_chain(file: LedgerFile, until: int | None = None) -> ChainCheck:
    if not file.exists:
        raise file.database.missing()
    return check_chain(file.database, until)


def artifact_problems(file: LedgerFile, check: ChainCheck) -> Iterator[Problem]:
    has_table = file.database.query("SELECT 1 FROM sqlite_schema WHERE name = 'artifacts'")
    stored = file.artifacts.listing() if has_table else {}
    gone = {}
    with progress("Checking artifacts", len(stored)) as advance:
        for digest in dict.fromkeys([*check.artifacts, *stored]):
            position = check.artifacts.get(digest, 0)
            if digest not in stored:
                yield position, f"artifact {digest} is missing"
            elif digest in check.erased:
                if stored[digest]:
                    yield check.erased[digest], f"artifact {digest} is redacted, but still here: run `ledger redact`"
            else:
                try:
                    file.artifacts.get(digest)
                except Gone:
                    gone[digest] = position
                except CheckFailed as error:
                    yield position, str(error)
            advance(1)
    # Someone may have redacted one since the chain was checked.
    erased = check_chain(file.database).erased if gone and file.events.head() != check.head else {}
    for digest, position in gone.items():
        if digest not in erased:
            yield position, f"artifact {digest} has vanished, and no event redacts it"


def _checkpoint_problems(
    file: LedgerFile, tree: Tree, name: str, held: Checkpoint, signers: list[PublicKey], witnesses: Quorum
) -> Iterator[Problem]:
    try:
        for signer in signers:
            signer.check(held.note)
        checkpoints.require_extension(file, tree, held)
        witnesses.require(held)
    except CheckFailed as error:
        was_cut = held.origin == checkpoints.origin_of(file) and held.size > tree.size
        yield tree.size + 1 if was_cut else 0, str(error.at(name))


def _clock_notes(file: LedgerFile, check: ChainCheck) -> list[str]:
    if check.recorded_at <= timestamp(file.clock() + SKEW_ALLOWANCE):
        return []
    return [
        f"The last event was recorded at {check.recorded_at}, which is ahead of this machine's clock. "
        "If either is wrong, `ledger clock` records which."
    ]


def _limit(level: Level, size: int, held: Checkpoint | None) -> str:
    if level == "none":
        return "Nothing is established."
    if held is None:
        return (
            "The file agrees with itself. A chain alone cannot show a cut tail (events removed from its end), or "
            "that all of it was rewritten. To show that, keep a `ledger checkpoint` elsewhere and give --checkpoint."
        )
    later = f" Only the chain covers the {counted(size - held.size, 'event')} after them." if size > held.size else ""
    signed = _VOUCHED.get(level, "")
    unsigned = "" if signed else " Who made the checkpoint was not checked: that takes --key."
    return (
        f"Events 1 to {held.size} are those of the checkpoint{signed}.{later}{unsigned} "
        "This does not show that a record is true, or when it was published."
    )


@contextmanager
def replayed_view(book: Ledger, stated: Receipt) -> Iterator[View]:
    """The view that a receipt names, with projections of its own. `CheckFailed` if its events are not these."""
    if book._file.database.in_transaction:
        raise BadUsage("only committed events can be verified: do this after the transaction has ended")
    with closing(_separate_reader(book._file)) as file:
        file.is_replayed = True
        checked_chain(file, 1)
        if (held := file.index.identity.id) != stated.ledger:
            raise CheckFailed(f"this is ledger {held}, and the receipt is from {stated.ledger}")
        if (last := file.events.head().position) < stated.position:
            raise CheckFailed(f"the receipt is from position {stated.position}, and this ledger ends at {last}")
        if (file.events.hash_at(stated.position) or b"").hex() != stated.head:
            raise CheckFailed(f"events 1 to {stated.position} are not those that the receipt was made from")
        head = checked_chain(file, max(1, stated.position)).head
        with file.database.atomic(lock=False):
            catch_up.reset(file.database, "temp")
        catch_up.replay(file.index, 0, stated.position)
        catch_up.advance(file.database, catch_up.ROWS, head)
        yield View(file, Horizon(stated.position), stated).under(stated)
