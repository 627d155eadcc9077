from . import behaviour as behaviour, benchmarks as benchmarks, studies as studies
from .backup import mirror as mirror, recover as recover, redact as redact
from .comparisons import compare as compare, leaderboard as leaderboard
from .core import (
    Answer as Answer,
    Appended as Appended,
    Ledger as Ledger,
    Receipt as Receipt,
    View as View,
    diff as diff,
    lineage as lineage,
    log as log,
    replay as replay,
    sql as sql,
)
from .errors import (
    BadUsage as BadUsage,
    CheckFailed as CheckFailed,
    Conflict as Conflict,
    LedgerError as LedgerError,
    Refused as Refused,
    Unavailable as Unavailable,
)
from .exchange import (
    PartlyRefused as PartlyRefused,
    check as check,
    export as export,
    import_files as import_files,
    import_frame as import_frame,
    import_log as import_log,
    list_items as list_items,
    reproduce as reproduce,
    stale as stale,
    validate as validate,
    would_make_stale as would_make_stale,
)
from .integrity import (
    checkpoint as checkpoint,
    keygen as keygen,
    prove as prove,
    prove_consistency as prove_consistency,
    review as review,
    verify as verify,
)
from .records import (
    Custom as Custom,
    Model as Model,
    Oracle as Oracle,
    Outcome as Outcome,
    Prediction as Prediction,
    Record as Record,
    Source as Source,
    Task as Task,
    Window as Window,
)
from .scoring import (
    calibration as calibration,
    confusion as confusion,
    revisions as revisions,
    score as score,
    why as why,
)
from .web import Remote as Remote
