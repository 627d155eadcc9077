import click

from ledger.cli.lazy_group import LazyGroup

_SECTIONS = {
    "Writes": {
        "register": ("writes", "Freeze an evaluation's plan, or a protocol of trials."),
        "amend": ("writes", "Amend a study from whole files, or attach its plan."),
        "run": ("writes", "Call a command for each trial that has no result."),
        "import": ("writes", "Import results that were made elsewhere."),
        "rate": ("writes", "Record the ratings of the blinded sample."),
    },
    "Progress": {
        "list": ("progress", "List the registered studies."),
        "status": ("progress", "Count planned, done, unavailable and missing trials."),
        "trials": ("progress", "List every planned trial and its result."),
        "show": ("progress", "Show a trial's texts, or what its failed call printed."),
    },
    "Results": {
        "sample": ("results", "Draw the sample for blinded review."),
        "report": ("results", "Report the figures, gates and verdict."),
        "recompute": ("results", "Recompute a report from an export, with no ledger."),
    },
}


@click.group(cls=LazyGroup, sections=_SECTIONS, package=__name__)
def study_command() -> None:
    """Freeze a study's plan, run it resumably, report every sample, and let the ledger give the verdict.

    STUDY is a study's name, or the id of any of its versions.

    \b
    Example:
      ledger study register evals.db protocol.json --plan plan.json
      ledger study run evals.db my-study -- python subject.py
      ledger study report evals.db my-study
    """
