from .alias import alias as alias
from .amend_items import amend_items as amend_items, unamended_notes as unamended_notes
from .amendments.fixes import apply_fixes as apply_fixes
from .cells import (
    Cell as Cell,
    grouped as grouped,
    held_cells as held_cells,
    model_and_task as model_and_task,
    result_history as result_history,
    run_cells as run_cells,
    under_protocol as under_protocol,
)
from .comparison.arrivals import (
    Names as Names,
    ever_arrived as ever_arrived,
    is_dated_before as is_dated_before,
    own_time as own_time,
)
from .comparison.claims import (
    Claim as Claim,
    Tested as Tested,
    loose_cell as loose_cell,
    tested_claims as tested_claims,
)
from .comparison.compare import (
    CompareOptions as CompareOptions,
    compare as compare,
    record_contrasts as record_contrasts,
)
from .comparison.paired_tests import PairedTest as PairedTest
from .comparison.run_summary import markdown_summary as markdown_summary, summary_table as summary_table
from .comparison.verdicts import Judge as Judge, Judgement as Judgement
from .corpora.contamination import HIT_FREE_SUBSETS as HIT_FREE_SUBSETS, contamination as contamination
from .corpora.scans import (
    hits_and_findings as hits_and_findings,
    import_hits as import_hits,
    scan_corpus as scan_corpus,
)
from .directions import Directions as Directions, set_direction as set_direction
from .estimates import value_of as value_of
from .item_tables import TRUTH as TRUTH, first_column as first_column
from .items import (
    ITEM_COLUMNS as ITEM_COLUMNS,
    Aggregation as Aggregation,
    Items as Items,
    ItemText as ItemText,
    Label as Label,
    content_hash as content_hash,
    label_text as label_text,
    strings_in as strings_in,
)
from .known_metrics import known_direction as known_direction
from .listing.item_choice import ItemOptions as ItemOptions
from .listing.item_listing import Item as Item, ItemRows as ItemRows, item_listing as item_listing
from .listing.transcripts import (
    Attempt as Attempt,
    ItemKey as ItemKey,
    KeptFiles as KeptFiles,
    ReadTranscripts as ReadTranscripts,
    Transcript as Transcript,
)
from .models import Models as Models
from .protocols import DEFAULT_PROTOCOL as DEFAULT_PROTOCOL, PROTOCOLS as PROTOCOLS, protocol_named as protocol_named
from .records import (
    Alias as Alias,
    Commit as Commit,
    Contrast as Contrast,
    Document as Document,
    Family as Family,
    Fix as Fix,
    Language as Language,
    Repeat as Repeat,
    Suite as Suite,
    SuiteTask as SuiteTask,
    TaskId as TaskId,
    Unit as Unit,
)
from .result import (
    CELL_FIELDS as CELL_FIELDS,
    Kind as Kind,
    Reference as Reference,
    Result as Result,
    State as State,
    is_metric as is_metric,
    metric_label as metric_label,
    step_of as step_of,
)
from .run_index import log_of as log_of
from .run_list import RunRow as RunRow, runs as runs
from .settings import (
    MODEL_SETTINGS as MODEL_SETTINGS,
    TASK_SETTINGS as TASK_SETTINGS,
    names_setup as names_setup,
    safe_settings as safe_settings,
    settings_text as settings_text,
    telling_parts as telling_parts,
)
from .setups import asked_text as asked_text, setup_differences as setup_differences
from .standings.best import contest_of as contest_of
from .standings.curve import CurvePoint as CurvePoint, curve as curve
from .standings.grid import Grid as Grid, setup_label as setup_label, short_number as short_number
from .standings.leaderboard import Standing as Standing, leaderboard as leaderboard
from .standings.sheets import Sheet as Sheet, sheets_of as sheets_of
from .suites.aggregates import aggregate_of as aggregate_of, aggregates as aggregates
from .suites.declare import declare_suite as declare_suite, suite_named as suite_named
from .suites.members import choices_among as choices_among, is_named_by as is_named_by
from .textless import text_removers as text_removers
from .variants import Variant as Variant, labels_of as labels_of, model_label as model_label, step_in as step_in
from .write.overwrites import Overwrite as Overwrite
from .write.reruns import supersede_reason as supersede_reason, take_cells as take_cells
from .write.run import CheckedRun as CheckedRun, Reported as Reported, agrees as agrees, record_result as record_result
