"""What a hub calls the places that its codes stand for."""

from contextlib import suppress
from io import BytesIO

import polars as pl

from ledger.core import View
from ledger.errors import LedgerError
from ledger.scoring.rounds import tasks_of

_COLUMNS = ["location", "location_name"]
_FILES = r"^(auxiliary-data/locations\.csv|target-data/(time-series|oracle-output)\.(csv|parquet))$"


def location_names(view: View, task: str) -> dict[str, str]:
    """Each location's name by its code, from the hub's list of locations or else its target data."""
    if (declared := tasks_of(view).get(task)) is None or "source" not in view.types():
        return {}
    files = view.timeline("source").current(["name", "artifact", "provider", "_issued", "position"])
    files = files.filter(pl.col("name").str.contains(_FILES), provider=declared.provider).drop_nulls("artifact")
    latest = files.sort("_issued", "position").unique("name", keep="last").sort("name")
    for name, digest in latest.select("name", "artifact").iter_rows():
        # The file may be redacted, or have no names. The codes then stand alone.
        with suppress(LedgerError, pl.exceptions.PolarsError):
            content = BytesIO(view.artifact(digest))
            table = pl.scan_csv(content, infer_schema=False) if name.endswith(".csv") else pl.scan_parquet(content)
            pairs = table.select(_COLUMNS).cast(pl.String).drop_nulls().unique(maintain_order=True).collect()
            return {code: place for code, place in pairs.iter_rows() if place not in (code, "", "NA")}
    return {}
