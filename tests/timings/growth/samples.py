"""What is timed: for each registered thing, one or more ways to ask it, each with the growth that its job allows.

A name in braces is an attribute of `World`.
"""

from tests.timings.growth.sizes import PAIRS, POINT, WHOLE, along
from tests.timings.growth.world import EXPORTED, RELEASES

FLU, STUDY = {"task": "{target}"}, {"study": "toy-study"}
ONE_CELL = {"task": "t0", "model": "m1"}
MOMENTS = {"start": "{earlier}", "end": "{later}"}
ONE_STUDY = along("time")

# Python's options. Each is also asked through the read's route, and through the call that a `Remote` makes.
READS = {
    "state": [(WHOLE, {"type": "prediction"}), (POINT, {"type": "outcome", "where": {"task": "lone"}})],
    "diff": [(WHOLE, {"type": "prediction"} | MOMENTS)],
    "lineage": [(POINT, {"id": "lone"}), (along("depth"), {"id": "v0"})],
    "log": [(WHOLE, {})],
    "sql": [(WHOLE, {"query": "select type, count(*) from state group by type"})],
    "stale": [(WHOLE, {})],
    "score": [(WHOLE, {"where": FLU}), (PAIRS, {"where": FLU, "baseline": "team-m0", "intervals": True})],
    "calibration": [(WHOLE, {"where": FLU})],
    "confusion": [(WHOLE, {})],
    "revisions": [(WHOLE, {"where": FLU}), (WHOLE, {"where": FLU, "ranks": True})],
    "why": [(PAIRS, {"where": FLU} | MOMENTS)],
    "leaderboard": [
        (WHOLE, {"evidence": "benchmarks"}),
        (along("depth"), {"evidence": "benchmarks", "where": ONE_CELL}),
    ],
    "compare": [(WHOLE, {"ref": "m1"}), (WHOLE, {"ref": "team-m0", "where": FLU})],
    "items": [
        (along("time", "models", "depth"), {"tasks": "t0", "ref": "m1"}),
        # By the default rule the usual size has so few suspects that luck would decide their growth.
        (WHOLE, {"suspect": True, "agree": 0.6}),
    ],
    "curve": [(WHOLE, {}), (along("time"), {"tasks": "u0", "models": "c0"})],
    "runs": [(WHOLE, {})],
    "contamination": [(WHOLE, {"model": "m1"})],
    "behaviour": [(WHOLE, {})],
    "walk-forward": [(WHOLE, {"every": "30d"})],
    "join": [(WHOLE, {"type": "window", "decisions": ["2020-01-20", "2020-02-05"], "latest": "end"})],
    "audit": [(WHOLE, {})],
    "inventory": [(WHOLE, {})],
    "study/list": [(WHOLE, {})],
    "study/status": [(ONE_STUDY, STUDY)],
    "study/trials": [(ONE_STUDY, STUDY)],
    "study/show": [(POINT, STUDY | {"trial": "{trial}"})],
    "study/gates": [(ONE_STUDY, STUDY)],
    "study/roc": [(ONE_STUDY, STUDY)],
    "study/sample": [(ONE_STUDY, STUDY)],
    "study/report": [(ONE_STUDY, STUDY), (WHOLE, {"study": "claim"})],
}

_FLU, _BETWEEN = "--where 'task={target}'", "--from {earlier} --to {later}"
_TWO_RUNS = "--where model=m0 --run latest --ref-run previous"

# The words after the command's name.
COMMANDS = {
    "demo": [(POINT, "{new}")],
    "append": [(POINT, "{copy} {one}"), (WHOLE, "{new} {records}"), (WHOLE, "{copy} {records}")],
    "correct": [
        (POINT, "{copy} lone --set value=2 --reason r"),
        (POINT, "{copy} {last_revision} --set value=0 --reason r"),
    ],
    "amend": [
        (POINT, "{copy} lone --set unit=count --code c --reason r"),
        (along("time", "models", "depth"), "{copy} --task t0 --patch {patch} --code c --reason r"),
    ],
    "supersede": [(POINT, "{copy} lone --with {one} --reason r")],
    "retract": [(POINT, "{copy} lone --reason r"), (POINT, "{copy} lone --void --reason r")],
    "state": [(WHOLE, "{db} prediction"), (POINT, "{db} outcome --where task=revised")],
    "diff": [(WHOLE, "{db} outcome " + _BETWEEN), (POINT, "{db} outcome --where task=lone " + _BETWEEN)],
    "lineage": [(along("depth"), "{db} v0")],
    "log": [(WHOLE, "{db}")],
    "sql": [(POINT, """{db} "select * from outcomes where id = 'lone'" """)],
    "score": [(WHOLE, "{db} --by location " + _FLU)],
    "revisions": [(WHOLE, "{db} --summary")],
    "why": [(PAIRS, f"{{db}} {_FLU} {_BETWEEN}")],
    "calibration": [(WHOLE, "{db} --by horizon " + _FLU)],
    "runs": [(WHOLE, "{db}")],
    "leaderboard": [(WHOLE, "{db} --suite core"), (PAIRS, "{db} --baseline team-m0 " + _FLU)],
    "compare": [
        (along("time", "tasks", "depth"), "{db} --fail-if-worse " + _TWO_RUNS),
        (WHOLE, "{db} --suite core --ref m1"),
        (WHOLE, "{copy} --ref m2 --record"),
    ],
    "items": [(along("time", "tasks", "depth"), "{db} --changed " + _TWO_RUNS)],
    "curve": [(WHOLE, "{db}")],
    "suite": [(POINT, "{copy} pair t0:acc t1:acc")],
    "review": [(POINT, "{copy} {contrast} --accept --actor last --artifact {patch}")],
    "contamination": [(WHOLE, "{copy} --model m2 --corpus {corpus}"), (WHOLE, "{copy} --model m2 --hits {hits}")],
    "direction": [(along("time", "models"), "{copy} acc lower --task t0")],
    "alias": [(along("tasks"), "{copy} m1 renamed --reason r")],
    "behaviour": [(WHOLE, "{db} --every 30d --baseline"), (WHOLE, "{db} --window 7d " + _FLU)],
    "audit": [(WHOLE, "{db}")],
    "inventory": [(WHOLE, "{db}")],
    "study register": [(ONE_STUDY, "{copy} {protocol} --plan {plan} --name again")],
    "study amend": [(ONE_STUDY, "{copy} toy-study --plan {other_plan} --code c --reason r")],
    "study run": [(ONE_STUDY, "{copy} waiting --synthetic --limit 5 -- cat {answer}")],
    "study import": [(ONE_STUDY, "{copy} waiting {trial_results} --synthetic")],
    "study rate": [(ONE_STUDY, "{copy} toy-study {ratings}")],
    "study list": [(WHOLE, "{db}")],
    "study status": [(WHOLE, "{db} claim")],
    "study trials": [(ONE_STUDY, "{db} toy-study")],
    "study show": [(POINT, "{db} toy-study {trial}")],
    "study sample": [(ONE_STUDY, "{db} toy-study")],
    "study report": [(ONE_STUDY, "{db} toy-study")],
    "study recompute": [(ONE_STUDY, "{as_study}")],
    # It reads the columns and draws the first pages before it listens.
    "serve": [(PAIRS, "{unseen}")],
    "token": [(POINT, "{new} reader")],
    "verify": [(WHOLE, "{db} --checkpoint {old}")],
    "rebuild": [(WHOLE, "{copy}")],
    "clock": [(POINT, "{ahead} --wrong ledger --reason r")],
    "keygen": [(POINT, "{new}")],
    # It vouches for every event, so it checks them all.
    "checkpoint": [(WHOLE, "{db}")],
    "prove": [(POINT, "{db} lone"), (POINT, "{db} --from {old}")],
    "check": [(POINT, "{proof}")],
    # It replays the verified events before it exports again.
    "reproduce": [(WHOLE, "{db} {published}.receipt.json")],
    "stale": [(WHOLE, "{db}")],
    "mirror": [(WHOLE, "{db} {new}")],
    # It rewrites the file, so that no free page keeps the bytes.
    "redact": [(WHOLE, "{copy} {digest} --reason r")],
    "recover": [(WHOLE, "{db} {new}")],
}

# These exit 1 when they find something.
FINDERS = ("compare", "audit", "stale")

# Each is imported into a new ledger. A few rows in each format are also imported into the whole one.
IMPORTS = {
    "bench50": "{in_bench50}",
    "classification": "{labels} --labels en,fa",
    "events": "{as_events}",
    "every-eval-ever": "{as_every_eval_ever}",
    "handoff": "{as_handoff}",
    "helm": "{in_helm}",
    "hubverse": "{hub}",
    "inspect": "{in_inspect_logs}",
    "item-scores": "{in_item_scores}",
    "lighteval": "{in_lighteval}",
    "lm-eval": "{lm_eval}",
    "mteb": "{in_mteb} --model-name m",
    "scores": "{checkpoints}",
    "study-results": "{trial_results} --study waiting",
    "table": "{releases} " + RELEASES,
}
# Results need their study, so they go into a copy of the ledger.
INTO_A_COPY = ("study-results",)

_EXPORTS = (
    "bench50",
    "csv",
    "events",
    "every-eval-ever",
    "handoff",
    "hubverse",
    "lake",
    "latex",
    "markdown",
    "parquet",
)
EXPORTS = {format: [(WHOLE, EXPORTED.get(format, ""))] for format in _EXPORTS} | {
    "study": [(ONE_STUDY, EXPORTED["study"])],
    "html": [(PAIRS, "")],
    "svg": [(PAIRS, "--where task=u0")],
}
VALIDATIONS = {
    "bench50": "{as_bench50}",
    "events": "{as_events}",
    "handoff": "{as_handoff}",
    "hubverse": "{hub}",
    "study": "{as_study}",
}

_WHY = {"id": "lone", "reason": "r"}
_RECORD = {"type": "outcome", "task": "lone", "case": {"site": "two"}, "value": 1}
# The query of each route that is no registered read.
GETS = {
    "/openapi.json": [(POINT, {})],
    "/ledger": [(POINT, {})],
    "/events": [(POINT, {"after": 100})],
    "/artifact": [(along("depth"), {"digest": "{digest}"})],
    "/verify": [(WHOLE, {})],
    "/checkpoint": [(WHOLE, {})],
    "/proof/inclusion": [(POINT, {"id": "lone"})],
    "/proof/consistency": [(POINT, {"old": "{old_text}"})],
    "/handoff/manifest": [(WHOLE, {})],
    "/handoff": [(WHOLE, {})],
}
# The body of each that takes JSON.
POSTS = {
    "/append": _RECORD,
    "/correct": _WHY | {"set": {"value": 2}},
    "/amend": _WHY | {"set": {"unit": "count"}, "code": "c"},
    "/supersede": {"ids": ["lone"], "reason": "r", "record": _RECORD},
    "/retract": _WHY,
    "/review": {"ids": ["{contrast}"], "accept": True, "artifact": "Synthetic."},
}
# The query of each page, which is timed with the parts that follow it. The others are files.
PAGES = {
    "/": [(WHOLE, {})],
    "/forecasts": [(PAIRS, FLU)],
    "/benchmarks": [(WHOLE, {}), (WHOLE, {"suite": "core"})],
    "/runs": [(WHOLE, {})],
    "/curves": [(WHOLE, {})],
    "/items": [(WHOLE, {})],
    "/behaviour": [(WHOLE, {})],
    "/studies": [(WHOLE, STUDY)],
    "/changes": [(WHOLE, {})],
    "/records": [(WHOLE, {"type": "prediction"})],
    "/lineage": [(WHOLE, {"id": "v0"})],
    "/vega.js": [(POINT, {})],
    "/panels.css": [(POINT, {})],
    "/static/explorer.js": [(POINT, {})],
}
