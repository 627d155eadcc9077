"""Seeded synthetic files of a given size, in the formats that the ledger reads. Each function gives its path."""

import json
import re
from datetime import date, timedelta
from itertools import product

import numpy as np

from tests.adapters import harness_output
from tests.studies import toy
from tests.timings.results import large_document
from tests.timings.runs import sample
from tests.timings.synthetic_hub import LEVELS, LOCATIONS, TARGET, WEEKS, SyntheticHub, evening, saturday

TRUSTED = {"basis": "source_supported", "origin": "synthetic"}


def day(number):
    return str(date(2020, 1, 1) + timedelta(number))


def write_csv(path, header, rows):
    path.write_text("\n".join([header, *(",".join(map(str, row)) for row in rows), ""]))
    return path


def scores(*shape):
    """Right or wrong, as floats."""
    return (np.random.default_rng(shape).random(shape) < 0.6) * 1.0


class Hub(SyntheticHub):
    """A commit for each forecast, and one a week for the counts, whose last two weeks are then revised."""

    def __init__(self, path, sizes):
        self._models, self._locations = sizes.models, LOCATIONS[: sizes.locations]
        super().__init__(path, sizes.weeks / WEEKS)

    def _week(self, week):
        counts = [
            f"{TARGET},{saturday(past)},{location},{100 + (at * past) % 37 + 9 * min(week - past, 3)}\n"
            for past in range(week)
            for at, location in enumerate(self._locations)
        ]
        series = "".join(["target,target_end_date,location,observation\n", *counts])
        yield evening(week, minute=-60), {"target-data/time-series.csv": series.encode()} if week else {}
        for model in range(self._models):
            path = f"model-output/team-m{model}/{saturday(week)}-team-m{model}.csv"
            yield evening(week, minute=model), {path: self._forecast(week, model)}

    def _forecast(self, week, model):
        rows = ["reference_date,target,horizon,target_end_date,location,output_type,output_type_id,value\n"]
        for horizon, location in product(range(2), self._locations):
            centre = self._random.normal(130, 10 + model)
            start = f"{saturday(week)},{TARGET},{horizon},{saturday(week + horizon)},{location},quantile"
            rows += [f"{start},{level},{abs(centre) * (0.7 + 0.6 * level):.1f}\n" for level in LEVELS]
        return "".join(rows).encode()


def lm_eval(folder, sizes):
    """The first model has a run each night, and each of the others has one."""
    runs = [(0, night) for night in range(sizes.runs)] + [(model, 0) for model in range(1, sizes.models)]
    names = [f"t{task}" for task in range(sizes.tasks)]
    for (model, night), right in zip(runs, scores(len(runs), sizes.tasks, sizes.items), strict=True):
        output, stamp = folder / f"m{model}-{night}", f"{day(night)}T00-00-00"
        tasks = dict(zip(names, right, strict=True))
        log = {
            "results": {task: {"acc,none": own.mean(), "acc_norm,none": own.mean()} for task, own in tasks.items()},
            "configs": {task: {"output_type": "multiple_choice"} for task in tasks},
            "n-samples": {task: {"original": sizes.items, "effective": sizes.items} for task in tasks},
            "config": {"model": "hf"},
            "model_name": f"m{model}",
            "date": 1_577_836_800 + night * 86_400,
        }
        harness_output.write_json(output / f"results_{stamp}.json", log)
        for task, own in tasks.items():
            rows = [sample(task, at, is_right) for at, is_right in enumerate(own.tolist())]
            toy.write_lines(output / f"samples_{task}_{stamp}.jsonl", rows)
    return folder


def checkpoints(path, sizes):
    cells = product(range(sizes.models), range(1, sizes.steps + 1), range(sizes.tasks))
    rows = [(f"c{model}", 100 * step, f"u{task}", "acc", 1 - 1 / (step + model), 0.02) for model, step, task in cells]
    return write_csv(path, "model,step,task,metric,value,stderr", rows)


def bench50(path, sizes):
    """The format has room for 50 models and 50 tasks."""
    document = large_document()
    document |= {"models": document["models"][: sizes.models], "tasks": document["tasks"][: sizes.tasks]}
    cells = {(model["model_id"], task["task_id"]) for model in document["models"] for task in document["tasks"]}
    document["observations"] = [row for row in document["observations"] if (row["model_id"], row["task_id"]) in cells]
    path.write_text(re.sub(r'"([mt]\d+)"', r'"listed-\1"', json.dumps(document)))
    return path


def item_scores(path, sizes):
    right = scores(sizes.models, sizes.tasks, sizes.items)
    rows = [(f"m{model}", f"t{task}", item, score) for (model, task, item), score in np.ndenumerate(right)]
    return write_csv(path, "model,task,item,score", rows)


def _cells(sizes):
    """The items' scores of each model on each task."""
    right = scores(sizes.models, sizes.tasks, sizes.items)
    return [(model, task, right[model, task].tolist()) for model, task in np.ndindex(right.shape[:2])]


def helm(folder, sizes):
    for model, task, right in _cells(sizes):
        harness_output.helm(folder, [right], model=f"lab/m{model}", named=f",part={task}")
    return folder


def lighteval(folder, sizes):
    for model, right in enumerate(scores(sizes.models, sizes.tasks, sizes.items).tolist()):
        harness_output.lighteval(folder, {f"t{task}|0": own for task, own in enumerate(right)}, model=f"lab/m{model}")
    return folder


def mteb(folder, sizes):
    for model, task, right in _cells(sizes):
        subsets = {f"s{at}": {"main_score": score} for at, score in enumerate(right[::10])}
        harness_output.mteb(folder / f"{model}-{task}", subsets, task_name=f"T{model}x{task}")
    return folder


def inspect_logs(folder, sizes):
    for model, task, right in _cells(sizes):
        scored = {"name": "s", "scorer": "s", "metrics": {"accuracy": {"value": np.mean(right)}}}
        log = {
            "status": "success",
            "eval": {"task": f"t{task}", "task_id": f"{model}-{task}", "model": f"m{model}", "dataset": {}},
            "results": {"total_samples": len(right), "completed_samples": len(right), "scores": [scored]},
            "samples": [{"id": at, "input": f"q{at}", "scores": {"s": {"value": x}}} for at, x in enumerate(right)],
        }
        harness_output.write_json(folder / f"{model}-{task}.json", log)
    return folder


def classification(path, sizes):
    labels = [("en", "fa")[int(right)] for right in scores(sizes.cases + 1)]
    unit = {"unit": "file", "id": "1", "class": "single_label"}
    document = {
        "authored_reference": [unit | {"file": f"f{at}", "truth": label} for at, label in enumerate(labels[1:])],
        "authored_auto_predictions": [
            {"key": [f"f{at}", "file", "1"], "prediction": label} for at, label in enumerate(labels[:-1])
        ],
    }
    return harness_output.write_json(path, document)


def releases(folder, sizes):
    """A whole table for each vintage. A third of its cells change each time."""
    folder.mkdir()
    for vintage in range(sizes.vintages):
        rows = [(f"k{case}", case + (vintage + case) // 3) for case in range(sizes.cases)]
        write_csv(folder / f"{day(vintage)}.csv", "site,count", rows)
    return folder


def records(path, sizes):
    """Windows of errors, and one fact with a long chain of revisions."""
    errors = np.random.default_rng(2).gamma(2, size=(sizes.days, sizes.models, sizes.tasks))
    lines = [
        {"type": "window", "model": f"w{model}", "task": f"rain{task}", "metric": "mae", "value": error}
        | {"start": day(at), "end": day(at), "available_at": day(at + 1), **TRUSTED}
        for (at, model, task), error in np.ndenumerate(errors)
    ]
    dated = {"available_at": day(0), **TRUSTED}
    fact = {"type": "outcome", "task": "revised", "case": {"site": "one"}}
    lines += [fact | {"id": "v0", "value": 0}, fact | {"id": "lone", "task": "lone", "value": 1} | dated]
    lines += [{"id": f"v{n}", "revises": f"v{n - 1}", "value": n, "reason": "late"} for n in range(1, sizes.revisions)]
    return toy.write_lines(path, lines)


def corpus(path, sizes):
    texts = [sample("t0", at, True)["doc"]["question"] for at in range(0, sizes.items, 4)]
    return toy.write_lines(path, [{"text": text} for text in texts])


def protocol(path, samples):
    matrix = {
        "positiveSamplesPerSchemeLanguage": samples,
        "negativeControlsPerLanguage": samples,
        "plannedPositiveGenerations": 4 * samples,
        "plannedNegativeControls": 2 * samples,
        "plannedAttackedEvaluations": 8 * samples,
    }
    path.write_text(json.dumps(toy.protocol(matrix=matrix)))
    return path
