"""The protocols that whole runs can be reported under. Any other protocol is only a name on its results."""

from typing import Annotated

from msgspec import Struct

from ledger.asof import WhereOptions, conditions_of
from ledger.errors import BadUsage
from ledger.options import about, spelled


class Protocol(Struct, frozen=True):
    """What a protocol declares. With a `panel_size` it reports only that many items of a task, chosen by the seed."""

    short_name: str
    panel_size: int | None = None
    panel_seed: int = 0


# A whole run that names no protocol counts as this one.
DEFAULT_PROTOCOL = "bench50-v0.3.1-fullB"
PROTOCOLS = {
    DEFAULT_PROTOCOL: Protocol("fullB"),
    "bench50-v0.3.1-panel200": Protocol("panel200", panel_size=200, panel_seed=20261028),
}
_BY_SHORT_NAME = {protocol.short_name: name for name, protocol in PROTOCOLS.items()}


def protocol_named(name: str | None) -> str | None:
    """The full name of a protocol that may be given by its short one."""
    return _BY_SHORT_NAME.get(name, name) if isinstance(name, str) else name


class ProtocolOptions(WhereOptions, frozen=True, kw_only=True):
    protocol: Annotated[
        str | None, about(f"Report results under this protocol, such as {' or '.join(_BY_SHORT_NAME)}.", "NAME")
    ] = None
    run: Annotated[
        str | None,
        about("Use this run's own results, reruns too: its name or the start of that, latest or previous.", "RUN"),
    ] = None


class SuiteOptions(ProtocolOptions, frozen=True, kw_only=True):
    suite: Annotated[str | None, about("Use this suite's aggregate in place of the tasks.", "NAME")] = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.suite is not None and "task" in conditions_of(self.where):
            raise BadUsage(f"a suite names its own tasks, so {spelled('suite')} takes no choice of task")
