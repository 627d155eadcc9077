from . import write as write
from .dates import (
    COMPACT as COMPACT,
    ISO_DAY as ISO_DAY,
    compact_day as compact_day,
    dated_name as dated_name,
    has_date as has_date,
)
from .expansion import Allowance as Allowance, reading_columnar as reading_columnar
from .fit import fitted_lines as fitted_lines, folded_text as folded_text, natural_width as natural_width
from .frames import frame_of as frame_of, frame_of_stream as frame_of_stream, write_parquet as write_parquet
from .json_reader import (
    MAX_DEPTH as MAX_DEPTH,
    json_lines as json_lines,
    json_rows as json_rows,
    parse_json as parse_json,
    refuse_deep as refuse_deep,
)
from .markup import (
    Bold as Bold,
    latex_table as latex_table,
    latex_text as latex_text,
    markdown_table as markdown_table,
    markdown_text as markdown_text,
)
from .options import (
    MISSING_WORDS as MISSING_WORDS,
    Decimal as Decimal,
    Missing as Missing,
    TableOptions as TableOptions,
)
from .read import Table as Table, read_table as read_table, table_of as table_of
from .spelling import (
    bare_day as bare_day,
    by_number as by_number,
    label_readings as label_readings,
    may_be_odd as may_be_odd,
    plain_label as plain_label,
    plain_text as plain_text,
    twin_notes as twin_notes,
)
from .text import decode as decode, read_bytes as read_bytes, read_text as read_text
from .totals import sums_the_rest as sums_the_rest, total_words as total_words
from .wrapped import write_wrapped as write_wrapped
from .write import (
    Rows as Rows,
    cell_text as cell_text,
    json_row as json_row,
    json_text as json_text,
    printable as printable,
    readable as readable,
    spreadsheet_text as spreadsheet_text,
    write_csv as write_csv,
    write_json as write_json,
    write_table as write_table,
)
