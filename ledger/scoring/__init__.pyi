from .ancestry import Ancestry as Ancestry
from .calibration import Calibration as Calibration, calibration as calibration
from .classification import TRUTH as TRUTH, UNANSWERED as UNANSWERED, LabelScore as LabelScore
from .compare_forecasts import compare_forecasts as compare_forecasts
from .cutoffs import (
    DESCRIPTIONS as DESCRIPTIONS,
    REVEALED as REVEALED,
    as_claimed as as_claimed,
    microseconds as microseconds,
)
from .disclaimers import disclaimer_notes as disclaimer_notes
from .forecast_series import (
    Forecast as Forecast,
    Observed as Observed,
    Questions as Questions,
    forecasts_of as forecasts_of,
    most_revised as most_revised,
    observed as observed,
    spread_of as spread_of,
)
from .hold_out import check_models as check_models, held_out as held_out
from .leakage import (
    AUDITED as AUDITED,
    BACKFILL as BACKFILL,
    DANGLING as DANGLING,
    fitted_on_held as fitted_on_held,
    leakage_of as leakage_of,
    leaked as leaked,
)
from .leaks import Leak as Leak, leaks_in as leaks_in
from .like_with_like import (
    LEVELS as LEVELS,
    levels_given_since as levels_given_since,
    scenario_columns as scenario_columns,
    with_levels as with_levels,
)
from .metrics import (
    METRICS as METRICS,
    ON_A_SCALE as ON_A_SCALE,
    Rules as Rules,
    unscorable_unless as unscorable_unless,
    with_metrics as with_metrics,
)
from .options import (
    Eligible as Eligible,
    ForecastCompareOptions as ForecastCompareOptions,
    Grading as Grading,
    RankingOptions as RankingOptions,
    ScoreOptions as ScoreOptions,
    ScoringOptions as ScoringOptions,
    StandingOptions as StandingOptions,
)
from .pairs import (
    IS_LATE as IS_LATE,
    NOT_SCORED as NOT_SCORED,
    PREDICTION as PREDICTION,
    STATUS as STATUS,
    loaded_for as loaded_for,
    type_of_failure as type_of_failure,
    with_status as with_status,
)
from .place_names import location_names as location_names
from .rankings import (
    Place as Place,
    Ranking as Ranking,
    RankingScope as RankingScope,
    calibration_by_entrant as calibration_by_entrant,
    earlier_ranking as earlier_ranking,
    entrants as entrants,
    passes_between as passes_between,
    rankable_tasks as rankable_tasks,
    ranking as ranking,
    ranking_by as ranking_by,
    ranking_times as ranking_times,
)
from .releases import SAME_CUTOFF as SAME_CUTOFF, revelations as revelations
from .revisions import revised_type as revised_type, revisions as revisions
from .rounds import (
    DUE as DUE,
    ROUND as ROUND,
    ROUND_COLUMNS as ROUND_COLUMNS,
    ROUND_ORDER as ROUND_ORDER,
    TERMS as TERMS,
    check_deadlines as check_deadlines,
    tasks_of as tasks_of,
    with_rounds as with_rounds,
    with_terms as with_terms,
    with_unknown_deadlines as with_unknown_deadlines,
)
from .score import UNSCORED as UNSCORED, confusion as confusion, coverage_columns as coverage_columns, score as score
from .scored import HIGHER_IS_BETTER as HIGHER_IS_BETTER
from .standings import forecast_leaderboard as forecast_leaderboard
from .timeliness import (
    CHOICES as CHOICES,
    CLOCKS as CLOCKS,
    HINDSIGHT as HINDSIGHT,
    IN_DOUBT as IN_DOUBT,
    IS_UNTYPED as IS_UNTYPED,
    MISSED_DEADLINE as MISSED_DEADLINE,
    timing_columns as timing_columns,
    versions_to_score as versions_to_score,
    with_bound as with_bound,
    with_cutoffs as with_cutoffs,
    with_overdue as with_overdue,
)
from .truth import (
    CASE as CASE,
    IS_ORACLE as IS_ORACLE,
    OBSERVED as OBSERVED,
    OBSERVED_LABEL as OBSERVED_LABEL,
    PART as PART,
    QUESTION as QUESTION,
    REPORT as REPORT,
    WHOLE as WHOLE,
    Graders as Graders,
    answering as answering,
    as_shares as as_shares,
    both_series as both_series,
    candidates as candidates,
    chosen_outcomes as chosen_outcomes,
    preferred_providers as preferred_providers,
    with_wholes as with_wholes,
)
from .why import Cause as Cause, why as why
