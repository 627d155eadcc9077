"""A synthetic ledger of some size with all four kinds of evidence, and all that the samples name."""

import json
import shutil
from functools import cached_property
from itertools import count

import ledger
from ledger import Ledger, export, import_files
from ledger.benchmarks import record_contrasts, scan_corpus
from ledger.records import now
from ledger.studies import blinded_sample, register_study, study_trials
from ledger.web.tokens import issue_token
from tests.studies import toy
from tests.support import Clock, outcome, run
from tests.timings.growth import inputs
from tests.timings.synthetic_hub import TARGET, saturday

RELEASES = "--type outcome --task counts --case site --value count --available-at filename --basis observed --snapshot"


class World:
    """A sample names an attribute in braces, as in `{db}`. Whatever is not in the ledger is made when first named."""

    def __init__(self, folder, sizes):
        folder.mkdir()
        self.folder, self.sizes, self._numbers = folder, sizes, count()
        self.db, self.target, self.last_revision = folder / "evals.db", TARGET, f"v{sizes.revisions - 1}"
        self.earlier, self.later = saturday(sizes.weeks - 3), saturday(sizes.weeks - 1)
        self.tokens = folder / "tokens.jsonl"
        self.token = issue_token(self.tokens, "sweep", artifacts=True)
        with Ledger(self.db, actor="sweep") as book:
            self._forecasts(book)
            self._benchmarks(book)
            self._studies(book)
            self._publications(book)
            book.seal()

    def _forecasts(self, book):
        self.hub = inputs.Hub(self.folder / "hub", self.sizes).path
        self.records = inputs.records(self.folder / "records.jsonl", self.sizes)
        self.releases = inputs.releases(self.folder / "releases", self.sizes)
        self.labels = inputs.classification(self.folder / "labels.json", self.sizes)
        # The hubs of other samples have the same name, and must not be taken for this one.
        import_files(book, self.hub, provider="sweep")
        import_files(book, self.labels, format="classification", labels="en,fa")
        run("append", self.db, self.records)
        run("import", self.db, self.releases, *RELEASES.split())

    def _benchmarks(self, book):
        self.lm_eval = inputs.lm_eval(self.folder / "lm-eval", self.sizes)
        self.checkpoints = inputs.checkpoints(self.folder / "checkpoints.csv", self.sizes)
        self.corpus = inputs.corpus(self.folder / "corpus.jsonl", self.sizes)
        import_files(book, [self.lm_eval, self.checkpoints], synthetic=True)
        import_files(book, self.in_bench50)
        run("suite", self.db, "core", *(f"t{task}:acc" for task in range(self.sizes.tasks)))
        scan_corpus(book, model="m1", corpus=self.corpus)
        record_contrasts(book, ref="m1", where={"task": "t0"})
        view = book.view()
        self.contrast, self.digest = view.state("contrast")[0].id, view.state("result", task="t0")[0].items
        for number in range(self.sizes.reviews):
            ledger.review(book, self.contrast, accept=True, actor=f"reviewer-{number}", artifact=b"Synthetic.")

    def _studies(self, book):
        self.protocol = inputs.protocol(self.folder / "protocol.json", self.sizes.samples)
        self.plan = self._file("plan.json", json.dumps(toy.plan()))
        register_study(book, self.protocol, plan=self.plan)
        toy.run(book, synthetic=True)
        register_study(book, self.protocol, plan=self.plan, name="waiting")
        small = inputs.protocol(self.folder / "small.json", 1)
        for number in range(self.sizes.studies):
            register_study(book, small, plan=self.plan, name=f"s{number}")
        self.claim = self._file("claim.json", json.dumps(self._claim()))
        register_study(book, self.claim)
        self.trial = study_trials(book.view(), toy.NAME)[0].trial

    def _claim(self):
        tasks = [f"t{task}" for task in range(self.sizes.tasks)]
        claim = {"model": "m0", "ref": "m1", "tasks": tasks, "metric": "acc", "direction": "better"}
        return {"objective": "Synthetic", "hypotheses": [claim]}

    def _publications(self, book):
        """A correction makes each of them stale."""
        self.old = self._file("old.checkpoint", str(ledger.checkpoint(book)))
        for number in range(self.sizes.publications):
            self.published = self.folder / f"paper{number}.csv"
            export(book.view(), "csv", self.published, where={"task": "u0", "model": "c0"}, publish=f"paper{number}")
        book.correct(book.view().state("result", task="u0", model="c0")[0].id, value=0.123, reason="misread")

    def _file(self, name, text):
        (self.folder / name).write_text(text)
        return self.folder / name

    def __getitem__(self, name):
        return getattr(self, name)

    def __getattr__(self, name):
        """`{as_FORMAT}` is the ledger's export, and `{in_NAME}` what that function of `inputs` writes."""
        kind, _, what = name.partition("_")
        path = self.folder / name
        if kind == "as":
            format = what.replace("_", "-")
            run("export", self.db, format, path, *EXPORTED.get(format, "").split())
        elif kind == "in":
            getattr(inputs, what)(path, self.sizes)
        else:
            raise AttributeError(name)
        setattr(self, name, path)
        return path

    @property
    def new(self):
        """A path that nothing has, in a folder that is emptied after each sample."""
        (self.folder / "scratch").mkdir(exist_ok=True)
        return self.folder / "scratch" / f"new{next(self._numbers)}"

    def tidy(self):
        shutil.rmtree(self.folder / "scratch", ignore_errors=True)

    @property
    def copy(self):
        return shutil.copy(self.db, self.new)

    @property
    def unseen(self):
        """A copy with a head of its own, since pages are remembered by the head."""
        return self._with_a_note(now)

    @property
    def ahead(self):
        """A copy whose last event is dated in the future."""
        return self._with_a_note(Clock("2099-01-01T00:00:00Z"))

    def _with_a_note(self, clock):
        with Ledger(self.copy, clock=clock) as book:
            book.append({"type": "x-note", "key": "last"})
        return book.path

    @cached_property
    def old_text(self):
        return self.old.read_text()

    @cached_property
    def proof(self):
        with Ledger(self.db) as book:
            return self._file("lone.proof", str(ledger.prove(book, "lone")))

    @cached_property
    def one(self):
        return self._file("one.json", json.dumps(outcome(5, "w9")))

    @cached_property
    def patch(self):
        return self._file("patch.csv", "item,drop\n2,true\n")

    @cached_property
    def hits(self):
        return self._file("hits.csv", "task,item\nt0,2\n")

    @cached_property
    def other_plan(self):
        return self._file("other-plan.json", json.dumps(toy.plan(falsePositiveBoundaryPercent=20)))

    @cached_property
    def answer(self):
        answer = {"text": "7 cats.", "score": 5, "scores": {"toy-a": 0, "toy-b": 0}}
        return self._file("answer.json", json.dumps(answer))

    @cached_property
    def trial_results(self):
        with Ledger(self.db) as book:
            trials = study_trials(book.view(), "waiting")
        rows = [json.loads(self.answer.read_text()) | {"trial": row.trial} for row in trials]
        return toy.write_lines(self.folder / "trials.jsonl", rows)

    @cached_property
    def ratings(self):
        with Ledger(self.db) as book:
            rows = [(row.item, 3) for row in blinded_sample(book.view(), toy.NAME)]
        return inputs.write_csv(self.folder / "ratings.csv", "item,rating", rows)


# What an export needs to be told, where the ledger holds several things that it could mean.
EXPORTED = {"study": "--study toy-study", "bench50": "--protocol bench50-v0.3.1-fullB"}
