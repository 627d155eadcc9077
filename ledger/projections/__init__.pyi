from . import batch as batch, catch_up as catch_up, index as index, names as names, sql_views as sql_views
from .batch import Additions as Additions, IndexBatch as IndexBatch, Rows as Rows
from .catch_up import COLUMNS as COLUMNS, ROWS as ROWS, TREE as TREE
from .columns import (
    PROVENANCE as PROVENANCE,
    Layout as Layout,
    Row as Row,
    content_fields as content_fields,
    key_row as key_row,
    label_column as label_column,
    version_row as version_row,
)
from .flatten import GATES as GATES, fixed_schema as fixed_schema, frame_of_versions as frame_of_versions
from .index import VERSION_COLUMNS as VERSION_COLUMNS, WITH_VERSIONS as WITH_VERSIONS, Index as Index, by_key as by_key
from .segment_frames import frames_by_type as frames_by_type
from .segments import Part as Part, Segments as Segments
from .spellings import (
    TYPED_NAMES as TYPED_NAMES,
    Typed as Typed,
    any_may_be_odd as any_may_be_odd,
    meaning_of as meaning_of,
    typed_texts as typed_texts,
)
from .versions import (
    WEAKNESSES as WEAKNESSES,
    Version as Version,
    in_order as in_order,
    predecessor as predecessor,
    version_of as version_of,
)
