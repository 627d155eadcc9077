from . import chain as chain, schema as schema
from .artifacts import (
    MAX_ARTIFACT_BYTES as MAX_ARTIFACT_BYTES,
    ArtifactStore as ArtifactStore,
    Compressed as Compressed,
    Gone as Gone,
    digest_of as digest_of,
    missed_artifacts as missed_artifacts,
)
from .database import (
    DEFAULT_TIMEOUT as DEFAULT_TIMEOUT,
    Busy as Busy,
    Damaged as Damaged,
    Database as Database,
    NotALedger as NotALedger,
)
from .events import (
    BATCH as BATCH,
    BODY_BYTES as BODY_BYTES,
    BODY_TEXT as BODY_TEXT,
    EventStore as EventStore,
    Head as Head,
    StoredEvent as StoredEvent,
    json_list as json_list,
    newer_format as newer_format,
)
from .forks import after_fork as after_fork
from .private_copy import private_copy as private_copy
from .salvage import Pages as Pages
from .schema import FORMAT as FORMAT
