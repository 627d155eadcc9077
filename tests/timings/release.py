"""Release 0.1.0, as the peer of the rows that have no other."""

import os
import subprocess
import sys
import tempfile
from functools import cache
from pathlib import Path

COMMIT = "1f67f82"


@cache
def python():
    """A Python that has the release: LEDGER_RELEASE_PYTHON, or else one installed from this clone's history."""
    if given := os.environ.get("LEDGER_RELEASE_PYTHON"):
        return Path(given)
    venv, clone = Path(tempfile.gettempdir()) / f"ledger-{COMMIT}", Path(__file__).parents[2]
    if not (venv / "bin" / "ledger").exists():
        subprocess.run([sys.executable, "-m", "venv", venv], check=True)
        subprocess.run([venv / "bin" / "pip", "install", "-q", f"git+{clone.as_uri()}@{COMMIT}"], check=True)
    return venv / "bin" / "python"


def command(*arguments):
    """The release's `ledger` command, for `harness.process`. With -I, it cannot import this clone by mistake."""
    return [python(), "-I", "-m", "ledger", *arguments]
