"""The demo's chapters in order, and the folder that they run in."""

import shutil
import sys
from collections.abc import Callable
from pathlib import Path
from shlex import quote

from msgspec import Struct

from ledger.core import View
from ledger.errors import Refused

DATA = Path(__file__).parent / "data"
LEDGER_NAME = "evals.db"


class Step(Struct, frozen=True):
    """A sentence, and the command that shows it, without the leading `ledger`.

    It runs in the demo's folder, beside a copy of `data/`. A command that needs an id is a function of the latest view.
    """

    says: str
    command: str | Callable[[View], str]
    status: int = 0


FORECASTS = [
    Step("Record four weekly counts, each with the time it was published.", "append evals.db forecasts/outcomes.jsonl"),
    Step(
        "Import three models' quantile forecasts from a plain table.",
        "import evals.db forecasts/forecasts.csv --type prediction --task flu --case location,week --model model "
        "--value value --output-type quantile --output-id level "
        "--available-at sent --basis observed --origin synthetic",
    ),
    Step(
        "A week later, late reports turn one count from 60 into 426.",
        'correct evals.db north-0214 --set value=426 --reason "late reports" '
        "--available-at 2026-02-25T17:00:00Z --basis source_supported --origin synthetic",
    ),
    Step("The leaderboard as it stood before the correction:", "score evals.db --as-of 2026-02-20 --baseline baseline"),
    Step("And after it. Nothing was overwritten, so both answers stand.", "score evals.db --baseline baseline"),
    Step("Who changed the count, when and why:", "lineage evals.db north-0214"),
    Step(
        "Write the forecasts and counts as a hub, as they stood then.",
        "export evals.db hubverse hub-then --as-of 2026-02-20",
    ),
    Step("Check that no byte of the history has changed.", "verify evals.db"),
]


NIGHTLY = [
    Step(
        "Import two nights' synthetic lm-eval logs of one model.",
        "import gate.db nightly/monday nightly/tuesday --synthetic",
    ),
    Step("Each is a run, with its own time.", "runs gate.db"),
    Step(
        "One task is clearly worse, so the gate exits 1.",
        "compare gate.db --run latest --ref-run previous --fail-if-worse",
        status=1,
    ),
    Step("These are the items that flipped.", "items gate.db --run latest --ref-run previous --changed"),
]


def _review(view: View) -> str:
    contrast = view.state("contrast", task="sums")[0]
    return f"review evals.db {contrast.id} --accept --actor reviewer --artifact benchmarks/review.md"


BENCHMARKS = [
    Step(
        "Import two models' synthetic lm-eval logs. Each value is recomputed from its items.",
        "import evals.db benchmarks/small benchmarks/large --synthetic",
    ),
    Step(
        "One item had the wrong gold label. A patch rescores it for every model, and the base items stay.",
        "amend evals.db --task sums --patch benchmarks/fix.csv --code gold-label --reason 'item 7 was mislabelled'",
    ),
    Step("The leaderboard has each model's 95% interval.", "leaderboard evals.db"),
    Step(
        "Some items are in the larger model's training corpus.",
        "contamination evals.db --model example/large --corpus benchmarks/corpus.jsonl",
    ),
    Step("A recorded contrast has its verdict withheld.", "compare evals.db --ref example/small --record"),
    Step("Someone reviews it.", _review),
    Step("Now it has a verdict, for as long as neither result changes.", "compare evals.db --ref example/small"),
]


BEHAVIOUR = [
    Step(
        "Record weekly errors. For m1 they are 1, 100 and 3, and the 100 arrives last.",
        "append evals.db behaviour/windows.jsonl",
    ),
    Step(
        "At this decision, m1's mean is 2 and its change is 2.",
        "behaviour evals.db --as-of 2026-01-22 --where task=rain",
    ),
    Step(
        "Once the 100 is in, both move. The latest is still 3.",
        "behaviour evals.db --as-of 2026-01-25 --where task=rain",
    ),
    Step(
        "Take a provider's snapshot. It is valid, which does not approve it for training.",
        "import evals.db behaviour/handoff",
    ),
    Step("Record a prediction that used a reading from after its cutoff.", "append evals.db behaviour/leak.jsonl"),
    Step("The audit names it, and exits 1.", "audit evals.db --where severity=leakage", status=1),
    Step(
        "Void it. It leaves every decision time, and stays in the log.",
        'retract evals.db peeked --void --reason "it saw the future"',
    ),
]


def _study_id(view: View) -> str:
    return str(view.state("study", study="toy-study")[0].id)


STUDIES = [
    Step(
        "Freeze the protocol and its analysis plan before any result exists.",
        "study register evals.db studies/protocol.json --plan studies/plan.json",
    ),
    Step(
        "Run every planned trial. This subject only draws synthetic numbers, and some of its calls fail.",
        "study run evals.db toy-study --manifest studies/manifest.json --jobs 4 -- "
        f"{quote(sys.executable)} -S studies/subject.py",
    ),
    Step(
        "Another scheme cannot slip in: the protocol's own entry rules hold for every amendment.",
        lambda view: (
            f"""amend evals.db {_study_id(view)} --set 'protocol.matrix.schemes=["toy-a","toy-b","toy-c"]' """
            "--code new-scheme --reason 'it looks promising'"
        ),
        status=3,
    ),
    Step(
        "One kill condition takes judgement, so it needs a recorded review.",
        lambda view: f"review evals.db {_study_id(view)} --aspect kill-3 --accept --actor demo",
    ),
    Step("The ledger gives the verdict, with the figures behind it.", "study report evals.db toy-study --part gates"),
    Step("Publish the protocol, raw results and report. The keys stay behind.", "export evals.db study toy-study"),
    Step("Anyone can check that the report follows from the raw results.", "validate toy-study"),
]


def _publication(view: View) -> str:
    return f"export evals.db hubverse published --provider {quote(view.state('outcome')[0].provider)} --publish season"


def _correction(view: View) -> str:
    record = view.state("outcome")[0]
    return f'correct evals.db {quote(record.id)} --set value={record.value + 11} --reason "final count"'


PROOFS = [
    Step("Publish an export. The ledger records the digest of each file.", _publication),
    Step("Make a signing key.", "keygen ledger.key --name example.org/evals"),
    Step("Prove that the publication is in the log.", "prove evals.db season --key ledger.key -o season.tlog-proof"),
    Step(
        "Anyone can check the files against that proof, with no ledger.",
        "check season.tlog-proof --key ledger.key.pub --export published",
    ),
    Step("One count is revised again.", _correction),
    Step(
        "The ledger knows which results that has changed, and exits 1.", "stale evals.db --where name=season", status=1
    ),
    Step("What was published can still be made again, byte for byte.", "reproduce evals.db published.receipt.json"),
]

CHAPTERS = {
    "Forecasts: a late correction changes the leader": FORECASTS,
    "A regression gate: is tonight's run worse, and on which items?": NIGHTLY,
    "Benchmark results": BENCHMARKS,
    "Model behaviour: what a decision could know": BEHAVIOUR,
    "A preregistered study": STUDIES,
    "Proof: a stranger checks a published result, and a correction makes it stale": PROOFS,
}


def lay_out(folder: Path | None) -> Path:
    """Copy the example files into `folder`, or with none given into the first free `ledger-demo` folder."""
    if folder is None:
        names = (Path("ledger-demo" + (f"-{number}" if number > 1 else "")) for number in range(1, 10_000))
        folder = next(name for name in names if not name.exists())
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise Refused(f"{folder} already holds something. Name a new or empty folder")
    ignore = shutil.ignore_patterns("__pycache__")
    shutil.copytree(DATA, folder, dirs_exist_ok=True, ignore=ignore, copy_function=shutil.copyfile)
    return folder
