from .answer import (
    Answer as Answer,
    Receipt as Receipt,
    Stale as Stale,
    Streamed as Streamed,
    aligned as aligned,
    flat_row as flat_row,
    selected as selected,
)
from .deliveries import Delivery as Delivery, deliver as deliver
from .file import LedgerFile as LedgerFile
from .ledger import RECORDS_AT_ONCE as RECORDS_AT_ONCE, Ledger as Ledger, append_chunks as append_chunks
from .read.counts import fact_counts as fact_counts
from .read.diff import (
    Change as Change,
    ChangeStep as ChangeStep,
    DiffOptions as DiffOptions,
    DiffSummary as DiffSummary,
    diff as diff,
    diff_summary as diff_summary,
    ends_of as ends_of,
    steps_of as steps_of,
)
from .read.lineage import (
    Lineage as Lineage,
    LineageOptions as LineageOptions,
    Relative as Relative,
    Step as Step,
    lineage as lineage,
)
from .read.log import (
    COLUMNS as COLUMNS,
    LogOptions as LogOptions,
    follow as follow,
    log as log,
    log_batches as log_batches,
    replay as replay,
)
from .read.moments import (
    decision_times as decision_times,
    last_admitted as last_admitted,
    times_current as times_current,
    transaction_ends as transaction_ends,
)
from .read.paging import (
    Slice as Slice,
    slice_of as slice_of,
    state_slice as state_slice,
    withdrawn_slice as withdrawn_slice,
)
from .read.sql import SqlAllowance as SqlAllowance, sql as sql, sql_allowance as sql_allowance
from .read.state import StateOptions as StateOptions, state as state
from .reimport import read_again as read_again, repeat_as as repeat_as, take_back as take_back
from .review import record_reviews as record_reviews
from .state_answer import State as State
from .view import View as View
from .write.entries import (
    Links as Links,
    Request as Request,
    differences as differences,
    request_in as request_in,
    request_of as request_of,
)
from .write.revivals import MISREAD as MISREAD, with_revival as with_revival
from .write.snapshots import Claim as Claim, Held as Held, Series as Series, snapshots_of as snapshots_of
from .write.spellings import dates_as_text as dates_as_text
from .write.writer import (
    MAX_EVENT_BYTES as MAX_EVENT_BYTES,
    Appended as Appended,
    Outdated as Outdated,
    SetAside as SetAside,
    StillVoid as StillVoid,
)
