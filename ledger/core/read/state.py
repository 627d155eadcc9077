"""`View.state` as a read with declared options, for the command and the route."""

from typing import Annotated, Any

from ledger.asof import WhereOptions, conditions_of
from ledger.core.read.names import renaming_of
from ledger.core.state_answer import State
from ledger.core.view import View
from ledger.options import about, takes
from ledger.records import Name


class StateOptions(WhereOptions, frozen=True):
    type: Annotated[Name, about("A record type.", example="outcome", argument=True)]
    explain: Annotated[bool, about("Also list the versions that are left out, with the reason in `status`.")] = False


@takes(StateOptions)
def state(view: View, options: StateOptions) -> State[Any]:
    """The current version of each fact of a type."""
    found = view.state(options.type, options.where, explain=options.explain)
    if renaming := renaming_of(view, options.type):
        found.show_renamed(renaming.apply, renaming.on_stored(conditions_of(options.where)))
    return found
