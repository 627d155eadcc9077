"""Benchmark results: cells, their reruns and amendments, contrasts, and contamination."""

import lazy_loader

__getattr__, __dir__, _ = lazy_loader.attach_stub(__name__, __file__)
# For users. The rest of the export list is for the layers above.
__all__ = [
    "Contrast",
    "Family",
    "ItemText",
    "Items",
    "Result",
    "Suite",
    "alias",
    "amend_items",
    "compare",
    "contamination",
    "declare_suite",
    "import_hits",
    "leaderboard",
    "record_contrasts",
    "record_result",
    "runs",
    "scan_corpus",
]
