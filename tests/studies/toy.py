"""The demo's synthetic study, and subjects for it whose every answer is known."""

import json

from ledger.demo.story import DATA
from ledger.studies import register_study, run_study, study_gates

FOLDER = DATA / "studies"
NAME = "toy-study"
ORIGINAL = "Synthetic text {}: 12 boxes at https://example.org/a."
LOST, COLLAPSE, JUDGED, SLOW = json.loads((FOLDER / "protocol.json").read_text())["graduation"]["killConditions"]
MANIFEST = {"corpora": {"generation": ["A synthetic source."], "evaluation": ["Another, kept apart."]}}
# One sample in one language, which makes 9 trials of the 58.
TINY = {
    "languageScriptCells": ["English-Latin"],
    "positiveSamplesPerSchemeLanguage": 1,
    "negativeControlsPerLanguage": 1,
    "plannedPositiveGenerations": 2,
    "plannedNegativeControls": 1,
    "plannedAttackedEvaluations": 4,
}


def protocol(**sections):
    document = json.loads((FOLDER / "protocol.json").read_text())
    return document | {
        name: document.get(name, {}) | value if isinstance(value, dict) else value for name, value in sections.items()
    }


def plan(**fields):
    return json.loads((FOLDER / "plan.json").read_text()) | {"bootstrap": {"replicates": 200}} | fields


def flawless(request):
    """Every positive scores 6, every control 0, and every paraphrase 2 with its facts intact."""
    if request["kind"] == "fixture":
        return {"score": 6 if "marked" in request["original"] else 0}
    if request["kind"] == "positive":
        return {"text": ORIGINAL.format(request["trial"]), "score": 6}
    if request["kind"] == "negative":
        return {"scores": dict.fromkeys(request["schemes"], 0)}
    if request["attack"] == "no-change-control":
        return {"text": request["original"], "score": 6}
    return {"attempts": [{"text": f"Again: {request['original']}", "score": 2}]}


def subject(part="", answer=None):
    """`flawless`, but for the trials whose id holds `part`. It keeps its requests."""

    def call(request):
        call.requests.append(request)
        if answer is None or part not in request["trial"]:
            return flawless(request)
        return answer(request) if callable(answer) else answer

    call.requests = []
    return call


def registered(book, changed_plan=None, **sections):
    return register_study(book, protocol(**sections), plan=plan(**changed_plan or {})).id


def run(book, called=flawless, **options):
    # One transaction spares the tests a sync for each trial.
    with book.transaction():
        return run_study(book, NAME, called, **{"manifest": MANIFEST} | options)


def ran(book, part="", answer=None, changed_plan=None, **sections):
    study_id = registered(book, changed_plan, **sections)
    run(book, subject(part, answer), synthetic=True)
    return study_id


def gates(book):
    return {gate.rule: gate for gate in study_gates(book.view(), NAME)}


def result_of(book, trial):
    return book.view().state("trial_result", trial=trial)[-1]


def write_lines(path, rows):
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path
