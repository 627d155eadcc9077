from .admission import Horizon as Horizon, parse_trust as parse_trust, weak_clock_note as weak_clock_note
from .codes import coded as coded, columns_coded_by as columns_coded_by, distinct as distinct, joined as joined
from .comparisons import Comparison as Comparison, Comparisons as Comparisons, text_of as text_of
from .lookup import (
    are_few as are_few,
    current_record as current_record,
    find_histories as find_histories,
    held_combinations as held_combinations,
    held_values as held_values,
    with_held_spellings as with_held_spellings,
)
from .nearest import nearest_notes as nearest_notes
from .ordered import meeting as meeting
from .timeline import (
    ADMITTED as ADMITTED,
    IS_LAST as IS_LAST,
    STANDS as STANDS,
    WEAK as WEAK,
    Timeline as Timeline,
    last_of_each_fact as last_of_each_fact,
    narrowed as narrowed,
)
from .validity import (
    LOW_BITS as LOW_BITS,
    Integers as Integers,
    last_admitted as last_admitted,
    packed as packed,
    unpacked as unpacked,
    valid_until as valid_until,
)
from .where import (
    Conditions as Conditions,
    StoredWhere as StoredWhere,
    Where as Where,
    WhereOptions as WhereOptions,
    check_fields as check_fields,
    clauses_of as clauses_of,
    conditions_of as conditions_of,
    matches as matches,
    parse_where as parse_where,
)
