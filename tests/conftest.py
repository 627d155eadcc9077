import os
import subprocess
import sys
import tomllib
from concurrent.futures import wait
from pathlib import Path

import pytest
from filelock import FileLock

from ledger import Ledger, import_files, workers
from ledger.demo.story import DATA
from ledger.exchange import clone_of, tracked
from tests.support import ROOT, SHARED, Clock

FIRST_RELEASE = "1f67f82"

# Parallel workers already fill the cores, and on small inputs more threads or processes only cost time.
if "PYTEST_XDIST_WORKER" in os.environ:
    os.environ.update(POLARS_MAX_THREADS="1", OPENBLAS_NUM_THREADS="1", LEDGER_WORKERS="0")

# These need no other program, but would take the README's command over three minutes. CI runs them with the slow ones.
LONG = (
    "tests/adapters/test_bench50_schema.py::test_the_schemas_agree",
    "tests/adapters/test_handoff",
    "tests/adapters/test_hub_configuration.py",
    "tests/adapters/test_hub_truth.py",
    "tests/adapters/test_hub_upgrade.py",
    "tests/adapters/test_hub_workers.py::test_workers_change",
    "tests/adapters/test_real_forecasts.py",
    "tests/asof/test_properties.py::test_every_fast_path",
    "tests/behaviour/test_agreement.py",
    "tests/exchange/test_every_format.py",
    "tests/exchange/test_export_time.py",
    "tests/exchange/test_reimport.py",
    "tests/faults/test_crashes.py",
    "tests/pages/test_forecast_pages.py",
    "tests/pages/test_never_misleads.py",
    "tests/pages/test_pages.py",
    "tests/pages/test_report.py",
    "tests/scoring/test_why.py::test_undoing",
    "tests/stats/test_resampling.py::test_coverage",
    "tests/studies/test_example.py",
    "tests/test_docs.py::test_examples",
    "tests/web/test_anywhere.py",
    "tests/web/test_writes.py::test_sixteen_clients",
)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if item.nodeid.startswith(LONG) and not item.get_closest_marker("slow"):
            item.add_marker("slow")
            item.add_marker("long")


@pytest.fixture(autouse=True, scope="session")
def examples_have_no_history():
    """The example results are tracked files, and no test may depend on this project's own commits."""
    examples = DATA.resolve()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(tracked, "clone_of", lambda folder: None if folder.is_relative_to(examples) else clone_of(folder))
        yield


@pytest.fixture
def with_workers(monkeypatch):
    """Even the smallest work goes to worker processes, from its first task on."""

    class Started(workers._Pool):
        def __init__(self, *arguments):
            super().__init__(*arguments)
            wait(self.starts)

    monkeypatch.setenv("LEDGER_WORKERS", "2")
    monkeypatch.setattr(workers, "SECONDS_ALONE", 0)
    monkeypatch.setattr(workers, "_Pool", Started)


@pytest.fixture
def clock():
    return Clock()


@pytest.fixture
def db(tmp_path):
    return tmp_path / "evals.db"


@pytest.fixture
def book(db, clock):
    with Ledger(db, actor="tester", clock=clock) as opened:
        yield opened


@pytest.fixture(scope="session")
def flusight_repo(tmp_path_factory):
    """The real FluSight season as a git repository, which parallel workers share."""
    if not SHARED.is_dir():
        pytest.skip("the real data in ../shared is absent")
    base = tmp_path_factory.getbasetemp()
    repo = (base.parent if "PYTEST_XDIST_WORKER" in os.environ else base) / "flusight" / "hub"
    with FileLock(f"{repo.parent}.lock"):
        if not repo.exists():
            subprocess.run([sys.executable, SHARED / "tools" / "build_flusight_repo.py", repo], check=True)
    return repo


@pytest.fixture(scope="session")
def flusight_db(flusight_repo):
    """That repository, imported. Copy the file before writing to it."""
    path = flusight_repo.parent / "flusight.db"
    with FileLock(f"{path}.lock"), Ledger(path) as opened:
        if not path.exists():
            import_files(opened, flusight_repo)
    return path


@pytest.fixture
def scripts_on_path(monkeypatch):
    """`ledger` and `python` mean this environment's own, as they do once it is activated."""
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)


@pytest.fixture(scope="session")
def first_release(tmp_path_factory):
    """Its source and manual, from this repository's history."""
    folder = tmp_path_factory.mktemp("released")
    archive = subprocess.run(["git", "archive", FIRST_RELEASE], cwd=ROOT, capture_output=True)
    if archive.returncode:
        pytest.skip(f"this checkout lacks the commit {FIRST_RELEASE}")
    subprocess.run(["tar", "-x"], input=archive.stdout, cwd=folder, check=True)
    (folder / "adapters").rename(folder / "ledger_adapters")
    # Found before today's installed metadata, which lists formats that it does not have.
    formats = tomllib.loads((folder / "pyproject.toml").read_text())["project"]["entry-points"]["ledger.adapters"]
    (metadata := folder / "evidence_ledger-0.1.0.dist-info").mkdir()
    (metadata / "METADATA").write_text("Metadata-Version: 2.1\nName: evidence-ledger\nVersion: 0.1.0\n")
    points = "".join(f"{name} = {target}\n" for name, target in formats.items())
    (metadata / "entry_points.txt").write_text(f"[ledger.adapters]\n{points}")
    return folder


@pytest.fixture
def released(first_release):
    """Runs a command of the first release."""

    def run(*arguments):
        command = [sys.executable, "-m", "ledger", *map(str, arguments)]
        return subprocess.run(command, cwd=first_release, capture_output=True, text=True)

    return run
