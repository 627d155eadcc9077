from . import changes as changes, overview as overview, records as records, revisions as revisions
from .curves import Plot as Plot, curves_svg as curves_svg, plots_of as plots_of
from .html import EVIDENCE as EVIDENCE, templates as templates
from .model import (
    Badge as Badge,
    Build as Build,
    Cell as Cell,
    Choice as Choice,
    Control as Control,
    Page as Page,
    Panel as Panel,
)
from .moments import (
    Stop as Stop,
    as_typed as as_typed,
    decision_stops as decision_stops,
    receipt_stops as receipt_stops,
    received as received,
)
from .report import Report as Report
from .widgets import cell as cell, when as when
