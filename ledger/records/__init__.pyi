from . import clocks as clocks
from .base import (
    CLOCK_FIELDS as CLOCK_FIELDS,
    UNINHERITED_FIELDS as UNINHERITED_FIELDS,
    Basis as Basis,
    Contender as Contender,
    Count as Count,
    Digest as Digest,
    Fields as Fields,
    Labels as Labels,
    Name as Name,
    Number as Number,
    Origin as Origin,
    Record as Record,
    T as T,
    holds_any_json as holds_any_json,
    own_fields as own_fields,
    per_class as per_class,
)
from .clock_setting import ClockSetting as ClockSetting
from .clocks import (
    BEFORE_TIME as BEFORE_TIME,
    DAY as DAY,
    END_OF_TIME as END_OF_TIME,
    SECOND as SECOND,
    SKEW_ALLOWANCE as SKEW_ALLOWANCE,
    Time as Time,
    bounds as bounds,
    is_time as is_time,
    now as now,
    query_time as query_time,
    record_time as record_time,
    shortest as shortest,
    timestamp as timestamp,
    written as written,
)
from .custom import Custom as Custom
from .event import (
    Event as Event,
    Identity as Identity,
    Operation as Operation,
    decode_event as decode_event,
    decode_events as decode_events,
    encode_event as encode_event,
)
from .evidence import check_period as check_period, check_times as check_times, membership_hash as membership_hash
from .keys import (
    Shape as Shape,
    canonical_json as canonical_json,
    describe_key as describe_key,
    have_same_key as have_same_key,
    key_from_fields as key_from_fields,
    key_of as key_of,
    shape_of as shape_of,
    shape_tag as shape_tag,
    values_in as values_in,
)
from .model import Model as Model
from .outcome import Oracle as Oracle, Outcome as Outcome
from .packing import Packed as Packed
from .parse import (
    RecordLike as RecordLike,
    converted as converted,
    fields_of as fields_of,
    parse_record as parse_record,
    refuse_non_finite as refuse_non_finite,
    revised_fields as revised_fields,
)
from .prediction import (
    PAYLOAD_FIELD as PAYLOAD_FIELD,
    OutputType as OutputType,
    Prediction as Prediction,
    thresholds_in_order as thresholds_in_order,
)
from .registry import record_class as record_class, record_types as record_types
from .review import Review as Review, ReviewSignature as ReviewSignature
from .source import Snapshot as Snapshot, Source as Source
from .task import Task as Task
from .window import Window as Window
