"""The read that lists benchmark items. It stands here because their text is read by the adapter that imported them."""

from typing import Any

from ledger.benchmarks import ItemOptions, ReadTranscripts, item_listing
from ledger.core import Answer, View
from ledger.exchange.adapter import installed_adapter
from ledger.options import takes


@takes(ItemOptions)
def list_items(view: View, options: ItemOptions) -> Answer[Any]:
    """List benchmark items with their prompt, gold label, answer and score.

    With a reference, each stands beside that one's answer, as a win or a loss. With `suspect`, the rows are the
    items whose labels look wrong, in the form of a patch.
    """
    return item_listing(view, options, _reader)


def _reader(format: str) -> ReadTranscripts | None:
    adapter = installed_adapter(format)
    return adapter.transcripts if adapter else None
