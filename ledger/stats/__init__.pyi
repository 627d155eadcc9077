from . import scores as scores
from .blocks import FEWEST_ROUNDS as FEWEST_ROUNDS
from .bootstrap import (
    Interval as Interval,
    bootstrap as bootstrap,
    percentile_interval as percentile_interval,
    resampled_sums as resampled_sums,
    unit_sums as unit_sums,
)
from .by_round import Paired as Paired, paired_by_round as paired_by_round, standings_by_round as standings_by_round
from .draws import REPLICATES as REPLICATES, Counts as Counts
from .holm import holm as holm
from .metrics import METRICS as METRICS, label_counts as label_counts
from .permutation import paired_p_values as paired_p_values
from .proportions import exact_interval as exact_interval
from .roc import Roc as Roc
from .scores import (
    Floats as Floats,
    Scores as Scores,
    linked_to as linked_to,
    log_skills as log_skills,
    pair_totals as pair_totals,
)
from .student import two_sided_p as two_sided_p
from .tokens import (
    DOCUMENT_BREAK as DOCUMENT_BREAK,
    NGRAM_LENGTH as NGRAM_LENGTH,
    Hashes as Hashes,
    Places as Places,
    Tokens as Tokens,
)
