"""The `ledger study` commands that show how far a study has come."""

from typing import Any

from ledger.cli.options import read_command
from ledger.cli.output import Output, say
from ledger.core import View
from ledger.studies import list_studies, study_status, study_trials, trial_texts
from ledger.tables import printable


@read_command(list_studies)
def list_command(view: View, output: Output, **options: Any) -> None:
    """List every study that was registered, with the id that `ledger amend` and `ledger review` take.

    \b
    Example:
      ledger study list evals.db
    """
    output.answer(list_studies(view, **options))


@read_command(study_status)
def status_command(view: View, output: Output, **options: Any) -> None:
    """Count a study's planned, done, unavailable and missing trials, with the causes of the unavailable.

    \b
    Example:
      ledger study status evals.db my-study --by scheme,language
    """
    output.answer(study_status(view, **options))


@read_command(study_trials)
def trials_command(view: View, output: Output, **options: Any) -> None:
    """List every planned trial and what became of it. Of an evaluation, list every run and whether it counts.

    \b
    Example:
      ledger study trials evals.db my-study --where state=unavailable
    """
    output.answer(study_trials(view, **options), ("kind", "scheme", "language", "sample", "attack"))


@read_command(trial_texts)
def show_command(view: View, output: Output, **options: Any) -> None:
    """Show TRIAL's text and attempts, and what the subject printed if it failed, which could hold a key.

    \b
    Example:
      ledger study show evals.db my-study positive/scheme-a/English-Latin/1
    """
    texts = trial_texts(view, **options)
    if output.format != "table":
        output.answer(texts)
        return
    with output.stream() as out:
        for each in texts:
            lines = ["(erased)"] if each.content is None else each.content.splitlines()
            out.write(f"Call {each.call}, {each.part}:\n")
            out.writelines(f"  {printable(line)}\n" for line in lines)
    say("\n".join(texts.notes))
