"""Renaming a model. The results keep the name that they were recorded with, and each view applies its aliases."""

import re
from collections.abc import Iterable
from typing import Any

from ledger.benchmarks.models import Models
from ledger.benchmarks.records import Alias
from ledger.benchmarks.result import Result
from ledger.benchmarks.variants import Variant, selected
from ledger.core import Appended, Ledger
from ledger.errors import BadUsage, Refused
from ledger.options import anywhere
from ledger.records import Fields, fields_of


@anywhere
def alias(book: Ledger, old: str, new: str, *, reason: str, dry_run: bool = False, **clock: Any) -> Appended:
    """Call the model `old` by the name `new` from now on, in its earlier and its later benchmark results.

    `old` can be a label, to rename one revision or variant, and `new` can add a revision, as in `name@step1000`.
    With `new` the same as `old`, its alias is withdrawn.
    """
    if not reason.strip():
        raise BadUsage("reason: say why the model is renamed")
    with book.transaction(dry_run=dry_run, create=False):
        view = book.view()
        models = Models(view)
        known = _names(models, models.results(models.stored_as([old, new])))
        if not selected(old, known):
            models.require(old, _names(models, models.results()))
        scope = models.scope(old, known)
        held = models.aliases.get(scope)
        if old == new:
            if held is None:
                raise Refused(f"{old} has no alias to withdraw. To rename it, give another name")
            return book.retract(str(held.id), reason=reason, **clock)
        record = Alias(**scope._asdict(), **_target(new, {one.model for one in known}), provider=view.provider)
        if held and held.content() == record.content() and not models.is_overruled(scope):
            return Appended.repeat(view.find(str(held.id))[0])
        last = view.horizon.current(view.history(record))
        links = {"replaces": [view.events([last.position])[0].id]} if last else {}
        return book.append(fields_of(record) | {"reason": reason} | links | clock, anew=True)


def _names(models: Models, results: Iterable[Result]) -> set[Variant]:
    """Those that their models have or had."""
    known = {name for one in set(map(Variant.of, results)) for name in models.names_of(one)}
    return known | set(map(models.current, known))


def _target(new: str, known: set[str]) -> Fields:
    name, _, revision = (new, "", "") if new in known else new.strip().partition("@")
    if not name:
        raise BadUsage(f"{new!r} is no name for a model")
    # `NAME@1000` selects a step, so it names one too. A longer number is more likely a date.
    return {"name": name, "new_revision": f"step{revision}" if re.fullmatch(r"\d{1,7}", revision) else revision or None}
