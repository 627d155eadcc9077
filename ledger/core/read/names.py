"""Showing records under the names that a view gives them, as it does a model that has an alias."""

from collections.abc import Callable
from importlib import import_module
from typing import Any, NamedTuple

from ledger.asof import Conditions
from ledger.core.view import View


class Renaming(NamedTuple):
    """What renames a type's records in one view, and the fields that it may change."""

    apply: Callable[[Any], Any]
    fields: tuple[str, ...]

    def on_stored(self, conditions: Conditions) -> Conditions:
        """The conditions that hold of a record whatever it is called."""
        return {field: wanted for field, wanted in conditions.items() if field not in self.fields}


def renaming_of(view: View, type: str) -> Renaming | None:
    """None where the view shows the type as it is stored."""
    cls = view.layout(type).record_class
    module, _, function = cls.renamed_by.partition(":")
    apply = getattr(import_module(module), function)(view) if function else None
    return Renaming(apply, cls.renamed_fields) if apply else None
