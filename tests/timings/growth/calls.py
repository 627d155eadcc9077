"""A sample of each route that only a `Remote` uses, other than the registered reads.

Each is a function of that `Remote` and of the `World`, under the last part of its route's name.
"""

import ledger
from ledger import benchmarks, comparisons, core, exchange, integrity, scoring, studies
from tests.studies import toy
from tests.timings.growth.samples import ONE_STUDY
from tests.timings.growth.sizes import PAIRS, POINT, WHOLE, along
from tests.timings.synthetic_hub import TARGET

FLU = {"task": TARGET}
ONE_TASK = along("time", "models", "depth")

CALLS = {
    "import": (WHOLE, lambda book, world: book.import_files(world.in_inspect_logs)),
    "view": (POINT, lambda book, _: book.view()),
    "served:actor_of": (POINT, lambda book, _: book.actor),
    "served:attribute_of": (POINT, lambda book, _: book.view().recorded_at),
    "core:View.at": (POINT, lambda book, world: book.view().at(world.earlier)),
    "core:View.known": (POINT, lambda book, _: book.view().known(100)),
    "core:View.trusting": (POINT, lambda book, _: book.view().trusting(["assumed"])),
    "core:View.latest": (POINT, lambda book, _: book.view().latest()),
    "core:View.state": (POINT, lambda book, _: list(book.view().state("outcome", task="lone"))),
    "core:View.get": (POINT, lambda book, _: book.view().get(ledger.Outcome, task="revised", case={"site": "one"})),
    "core:View.declarations": (POINT, lambda book, _: book.view().declarations(ledger.Task)),
    "core:View.types": (POINT, lambda book, _: book.view().types()),
    "core:View.find": (POINT, lambda book, _: book.view().find("lone")),
    "core:log_batches": (POINT, lambda book, _: list(core.log_batches(book.view().known(100)))),
    "core:record_reviews": (POINT, lambda book, world: ledger.review(book, world.contrast, accept=True, artifact=b"x")),
    "integrity:checkpoint_text": (WHOLE, lambda book, _: integrity.checkpoint_text(book)),
    "exchange:try_correction": (WHOLE, lambda book, _: exchange.try_correction(book, "lone", "r", {"value": 2})),
    "exchange:typed_changes": (POINT, lambda book, _: exchange.typed_changes(book.view(), "lone", {"value": "2"})),
    "comparisons:options_to_record": (
        ONE_TASK,
        lambda book, _: comparisons.options_to_record(book.view(), {"where": {"task": "t0"}}),
    ),
    "benchmarks:alias": (along("tasks"), lambda book, _: benchmarks.alias(book, "m1", "renamed", reason="r")),
    "benchmarks:amend_items": (
        ONE_TASK,
        lambda book, world: benchmarks.amend_items(book, world.patch, task="t0", code="c", reason="r"),
    ),
    "benchmarks:declare_suite": (POINT, lambda book, _: benchmarks.declare_suite(book, "pair", ["t0:acc", "t1:acc"])),
    "benchmarks:hits_and_findings": (
        WHOLE,
        lambda book, world: benchmarks.hits_and_findings(
            book, world.hits, model="m2", tasks=(), partial=False, dry_run=False
        ),
    ),
    "benchmarks:import_hits": (WHOLE, lambda book, world: benchmarks.import_hits(book, model="m2", hits=world.hits)),
    "benchmarks:record_contrasts": (
        ONE_TASK,
        lambda book, _: benchmarks.record_contrasts(book, ref="m2", where={"task": "t1"}),
    ),
    "benchmarks:set_direction": (ONE_TASK, lambda book, _: benchmarks.set_direction(book, "acc", "lower", task="t0")),
    "benchmarks:unamended_notes": (ONE_TASK, lambda book, _: benchmarks.unamended_notes(book.view(), "t0")),
    "benchmarks:compare": (PAIRS, lambda book, _: benchmarks.compare(book.view(), where={"task": "t0"})),
    "benchmarks:leaderboard": (ONE_TASK, lambda book, _: benchmarks.leaderboard(book.view(), where={"task": "t0"})),
    "scoring:compare_forecasts": (PAIRS, lambda book, _: scoring.compare_forecasts(book.view(), where=FLU)),
    "scoring:forecast_leaderboard": (PAIRS, lambda book, _: scoring.forecast_leaderboard(book.view(), where=FLU)),
    "studies:record_study": (
        ONE_STUDY,
        lambda book, world: studies.register_study(book, world.protocol, plan=world.plan, name="again"),
    ),
    "studies:register_and_describe": (
        ONE_STUDY,
        lambda book, world: studies.register_and_describe(book, world.protocol, world.plan, "again", dry_run=False),
    ),
    "studies:record_amendment": (
        ONE_STUDY,
        lambda book, world: studies.amend_study(book, toy.NAME, plan=world.other_plan, code="c", reason="r"),
    ),
    "studies:rate_sample": (
        ONE_STUDY,
        lambda book, world: studies.rate_sample(book, toy.NAME, world.ratings, rater="sweep"),
    ),
    "studies:results_digests": (ONE_STUDY, lambda book, _: studies.results_digests(book.view(), toy.NAME)),
}
