"""The command for training curves."""

from typing import Any

from ledger.benchmarks import curve
from ledger.cli.curve_drawing import drawn_curves
from ledger.cli.options import read_command
from ledger.cli.output import Output, say
from ledger.core import View
from ledger.pages import curves_svg

_MOST_DRAWN = 200


@read_command(curve, formats=["svg"])
def curve_command(view: View, output: Output, **options: Any) -> None:
    """Draw each task against the training step, and name the best checkpoint and those that cannot be told from it.

    `-o curve.svg` writes a picture. The other formats have a row for each checkpoint, with its 95% interval.
    A drawing takes --most 200, unless you name tasks.

    \b
    Example:
      ledger curve evals.db --metric acc
    """
    if output.format not in ("table", "svg"):
        output.answer(curve(view, **options))
        return
    if "tasks" not in options:
        options.setdefault("most", _MOST_DRAWN)
    points = curve(view, **options)
    if output.format == "svg":
        picture, notes = curves_svg(points)
        output.lines([picture])
        say(*notes)
    else:
        output.lines(drawn_curves(points, output.width))
    say(*["No curves."] * (not points))
    output.closing(points)
