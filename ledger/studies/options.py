"""The options that the reads of a study share."""

from typing import Annotated, Any

from msgspec import Meta

from ledger.asof import WhereOptions
from ledger.options import about

_TsaCert = Annotated[
    Any,
    about(
        "A timestamp authority's certificate, or its root's, to verify the time of registration.", "FILE", kind="file"
    ),
]


class _Named(WhereOptions, frozen=True):
    study: Annotated[
        str | None, about("A study's name, or the id of any of its versions, if there are several.", argument=True)
    ] = None


class StudyOptions(_Named, frozen=True, kw_only=True):
    run: Annotated[
        Annotated[int, Meta(ge=1, le=2**31)] | None, about("Which run. By default, the one last worked on.")
    ] = None


class TimedOptions(StudyOptions, frozen=True, kw_only=True):
    tsa_cert: _TsaCert = None


class CertificateOptions(WhereOptions, frozen=True, kw_only=True):
    tsa_cert: _TsaCert = None
