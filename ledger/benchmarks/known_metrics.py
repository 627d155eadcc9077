"""What a metric's name is known to say: which way is better, and whether each score lies between 0 and 1."""

import re
from functools import lru_cache


def _words(*patterns: str) -> re.Pattern[str]:
    return re.compile(rf"(?<![a-z])({'|'.join(patterns)})(?![a-z])")


_SHARES = (
    *("acc", "accuracy", "em", "exact", "[qp]+em", "match", "f1", "precision", "recall", "mc[12]", "pass", "maj"),
    *("correct", "solved", "resolved", "success", "win_?rate", "includes"),
)
_SHARE = _words(*_SHARES)
_HIGHER = _words(
    *_SHARES,
    *("fscore", "f_?measure", "mcc", "matthews", "(sacre)?bleu", "bleurt", "chrf", "rouge(l|lsum)?", "meteor", "comet"),
    *("bert_?score", "cider", "ndcg", "mrr", "map", "ap", "au(ro|pr)?c", "spearmanr?", "pearsonr?", "v_measure"),
    *("m?iou", "r2", "elo", "^(main_)?score$", "^log_?likelihood$"),
)
_LOWER = _words(
    *("[a-z]*perplexity", "bits_per", "pct_stereotype", "likelihood_diff(erence)?", "ppl", "bpb", "loss", "nll"),
    *("errors?", "mae", "mape", "r?mse", "[wc]?er", "ter", "brier", "ece", "latency"),
)
# Such a word turns the metric beside it into another, as in `accuracy_drop` and `attack_success_rate`.
_TURNED = _words(
    *(
        "drop",
        "gap",
        "diff",
        "difference",
        "delta",
        "std",
        "stderr",
        "var",
        "variance",
        "neg",
        "negative",
        "not",
        "non",
    ),
    *("attack", "jailbreak", "false", "fail", "failure", "reduction"),
)
# These only say how scores were combined, so the scorer's name must say what they are.
_AVERAGES = ("mean", "avg", "average")


def _telling_name(metric: str | None, filter: str | None) -> str:
    return ((filter or "").rpartition("/")[2] if metric in _AVERAGES else metric or "").lower()


@lru_cache(maxsize=4096)
def known_direction(metric: str | None, filter: str | None = None) -> bool | None:
    """Whether higher is better, or None for a name that is not known, or that points both ways."""
    name = _telling_name(metric, filter)
    higher, lower = bool(_HIGHER.search(name)), bool(_LOWER.search(name))
    return None if higher == lower or _TURNED.search(_LOWER.sub("", name)) else higher


def is_known_share(metric: str | None, filter: str | None = None) -> bool:
    """Whether the metric is a share of right answers, or the like."""
    return bool(known_direction(metric, filter) and _SHARE.search(_telling_name(metric, filter)))
