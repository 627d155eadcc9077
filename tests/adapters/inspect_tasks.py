"""Run by the real Inspect's Python: evaluates synthetic tasks with its mock model, and prints what it found."""

import json
import sys

from inspect_ai import Epochs, Task, eval
from inspect_ai.dataset import Sample
from inspect_ai.scorer import Score, accuracy, frequency, includes, perplexity_per_token, scorer


@scorer(metrics=[accuracy(), frequency(), perplexity_per_token()])
def uneven():
    async def score(state, target):
        if state.sample_id == 5:
            return Score.unscored()
        likelihood = {"num_tokens": state.sample_id, "sum_log_probs": -1.5}
        return Score(value=["C", "I", "unsure"][(state.sample_id + state.epoch) % 3], metadata=likelihood)

    return score


samples = [Sample(input=f"question {item}", target="Default" if item < 2 else "other") for item in range(8)]
tasks = [
    Task(name="plain", dataset=samples, scorer=includes()),
    Task(name="uneven", dataset=samples, scorer=uneven(), epochs=Epochs(2, ["mean", "max"])),
]
logs = eval(tasks[: int(sys.argv[1])], model="mockllm/model", log_dir="logs", display="none")
loaded = sorted(name for name in sys.modules if name.partition(".")[0] in ("ledger", "ledger_adapters"))
if len(sys.argv) > 2:
    from ledger import Ledger, import_log

    with Ledger(sys.argv[2]) as book:
        for log in logs:
            import_log(book, log)
metrics = [metric for log in logs for score in log.results.scores for metric in score.metrics.values()]
values = [metric.value for metric in metrics if metric.name != "stderr"]
print(json.dumps({"statuses": [log.status for log in logs], "values": values, "loaded": loaded}))
