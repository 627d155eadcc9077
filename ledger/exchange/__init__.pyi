from .adapter import (
    Adapter as Adapter,
    NoOptions as NoOptions,
    Problem as Problem,
    Validated as Validated,
    able_to as able_to,
    adapters as adapters,
    lazy as lazy,
)
from .append import (
    append_lines as append_lines,
    one_record as one_record,
    superseding as superseding,
    typed_changes as typed_changes,
    with_zone as with_zone,
)
from .check import check as check
from .commits import File as File, Line as Line
from .export import export as export, write_draft as write_draft
from .figures import keyed as keyed
from .git import (
    UPSTREAMS as UPSTREAMS,
    Blobs as Blobs,
    clone_of as clone_of,
    current_branch as current_branch,
    git as git,
    published_commits as published_commits,
    repository_name as repository_name,
    upstream_names as upstream_names,
)
from .hidden import is_hidden as is_hidden
from .import_ import (
    PLAIN_TABLE as PLAIN_TABLE,
    PartlyRefused as PartlyRefused,
    PathLike as PathLike,
    import_files as import_files,
    import_frame as import_frame,
    recognised as recognised,
)
from .import_log import import_log as import_log
from .job import STILL_VOID as STILL_VOID, Finding as Finding, ImportJob as ImportJob, ImportReport as ImportReport
from .list_items import list_items as list_items
from .output import whole_output as whole_output
from .reproduce import reproduce as reproduce
from .runs import ReadRun as ReadRun, Then as Then
from .stale import stale as stale, try_correction as try_correction, would_make_stale as would_make_stale
from .tracked import Beside as Beside, tracked_results as tracked_results
from .validate import validate as validate
