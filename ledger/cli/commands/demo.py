import shlex
from contextlib import chdir
from pathlib import Path

import click

from ledger.cli.options import PATH
from ledger.cli.progress_bar import stop_reporting
from ledger.core import Ledger
from ledger.demo import CHAPTERS, LEDGER_NAME, Step, lay_out
from ledger.errors import CheckFailed


@click.command()
@click.argument("folder", type=PATH, required=False)
@click.option("--files-only", is_flag=True, help="Only lay out the files that the manual's examples start from.")
def demo_command(folder: Path | None, files_only: bool) -> None:
    """Build a ledger from small synthetic example files in FOLDER, showing each command as it runs.

    \b
    Example:
      ledger demo tour
    """
    stop_reporting()
    folder = lay_out(folder)
    if files_only:
        click.echo(f"The example files are in {folder}/. All their data is synthetic.")
        return
    click.echo(f"All data in this demo is synthetic. The commands run in {folder}/.")
    with chdir(folder):
        for title, steps in CHAPTERS.items():
            click.secho(f"\n{title}\n{'=' * len(title)}", bold=True)
            for step in steps:
                _show(step)
    click.echo(f"\nThe ledger is {folder / LEDGER_NAME}. `ledger --help` lists what else you can ask it.")


def _show(step: Step) -> None:
    with Ledger(LEDGER_NAME) as book:
        line = step.command if isinstance(step.command, str) else step.command(book.view())
    click.echo(f"\n{step.says}")
    click.secho(f"$ ledger {line}", fg="cyan")
    cli = click.get_current_context().find_root().command
    status = cli.main(shlex.split(line), "ledger", standalone_mode=False) or 0
    if status != step.status:
        raise CheckFailed(f"the demo stopped, because that command exited with {status}")
