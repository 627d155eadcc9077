"""Panels as HTML. Jinja escapes every value, so users' text stays text."""

from functools import cache

import jinja2

from ledger.pages import behaviour, benchmarks, forecasts, items, runs, studies, training
from ledger.tables import json_text, printable

# The pages that both the explorer and the report have, by their address.
EVIDENCE = {
    "forecasts": forecasts.PAGE,
    "benchmarks": benchmarks.PAGE,
    "runs": runs.PAGE,
    "curves": training.PAGE,
    "items": items.PAGE,
    "behaviour": behaviour.PAGE,
    "studies": studies.PAGE,
}


@cache
def templates(package: str) -> jinja2.Environment:
    """Those in a package's `templates` folder, and the shared ones."""
    loader = jinja2.ChoiceLoader([jinja2.PackageLoader(name) for name in (package, __package__)])
    environment = jinja2.Environment(
        loader=loader, autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters |= {"json": json_text, "printable": printable}
    return environment
