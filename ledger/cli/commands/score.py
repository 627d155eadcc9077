from typing import Any

import click

from ledger.cli.options import read_command
from ledger.cli.output import Output, say
from ledger.core import Answer, View
from ledger.options import declared_by, flag, options_of
from ledger.scoring import UNANSWERED, UNSCORED, LabelScore, calibration, confusion, score

# In a table, these follow the scores.
_LAST = (*UNSCORED, "truth", "levels")
_OF_LABELS = options_of(declared_by(confusion))


@read_command(score)
@click.option("--confusion", "as_confusion", is_flag=True, help="Give the confusion table of label tasks instead.")
def score_command(view: View, as_confusion: bool, output: Output, **options: Any) -> None:
    """Score predictions against outcomes, as of any moment.

    `n` counts the predictions that were scored. Further columns count the others, one for each reason.
    A task that declares its labels is scored for each unit, with abstentions kept apart from wrong answers.

    \b
    Example:
      ledger score evals.db --as-of 2026-03-01 --by location
      ledger score hub.db --baseline hub-baseline --transform log1p --last-rounds 4
    """
    if as_confusion:
        if unfit := [name for name in options if name not in _OF_LABELS]:
            raise click.UsageError(f"{flag(unfit[0])} does not apply to --confusion")
        output.answer(confusion(view, **options), ["disclaimer"])
        return
    scores = score(view, **options)
    has_labels = any(isinstance(row, LabelScore) for row in scores)
    unused = [name for name in (*UNSCORED, *UNANSWERED) if not any(getattr(row, name, 0) for row in scores)]
    if output.format == "table" and not has_labels:
        columns = sorted(scores.table()[0], key=lambda name: name in _LAST)
        scores = Answer(scores, scores.receipt, scores.notes, columns)
    # The notes under a table carry the disclaimer and the transform.
    output.answer(scores, [*unused, *_said_twice(scores), "disclaimer", "transform"])
    if output.format == "table" and not output.path and has_labels:
        columns, cells = confusion(view, **{name: options[name] for name in _OF_LABELS if name in options}).table()
        say("\nThe confusion table, which --confusion gives in any format:")
        output.rows([name for name in columns if name != "disclaimer"], cells)


def _said_twice(scores: Answer[Any]) -> list[str]:
    """The columns that add nothing to a table's others."""
    metrics = {row.metric for row in scores if getattr(row, "relative_skill", None) is not None}
    if metrics <= {"wis"}:
        return ["metric", "relative_skill", "mse"]
    return ["relative_wis", *(() if "mse" in metrics else ("mse",))]


@read_command(calibration)
def calibration_command(view: View, output: Output, **options: Any) -> None:
    """Show how often outcomes fell where forecasts said that they would, as of any moment.

    For quantiles, `observed` is the share of outcomes at or below each one. For samples, it is the share in each bin
    of the probability integral transform (PIT). In a calibrated forecast it is near `expected`.

    \b
    Example:
      ledger calibration hub.db --where model=hub-baseline --by horizon
    """
    output.answer(calibration(view, **options))
