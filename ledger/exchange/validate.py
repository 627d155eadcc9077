"""Checking a file against its format, with no ledger."""

import os
from pathlib import Path

from ledger.errors import BadUsage, Refused, Unavailable
from ledger.exchange.adapter import Validated, able_to, adapter_named
from ledger.exchange.import_ import format_of
from ledger.integrity import Certificates, certificate_files


def validate(
    path: str | os.PathLike[str],
    *files: str | os.PathLike[str],
    format: str | None = None,
    tsa_cert: Certificates = None,
) -> Validated:
    """Every problem in a file or folder, or only in these `files` of a hub. None means that it is valid.

    With `tsa_cert`, an export's timestamps must pass that certificate, and `notes` says by when its events existed.
    """
    path = Path(path)
    if not path.exists():
        raise Unavailable(f"{path}: there is no such file or folder")
    name = format or format_of(path, "validate")
    if name is None:
        formats = ", ".join(able_to("validate"))
        raise Refused(f"{path}: this is in no format that ledger validates. Name one with --as: {formats}")
    adapter = adapter_named(name, "validate")
    if files and not adapter.validates_files:
        raise BadUsage(f"the {name} format is checked whole, so give one path")
    certificates = certificate_files(tsa_cert)
    if certificates and adapter.outside_time is None:
        raise BadUsage(f"the {name} format holds no timestamps. Check the proof of its publication with `ledger check`")
    assert adapter.validate is not None
    problems = Validated(adapter.validate(path, *map(Path, files)))
    return problems if problems or adapter.outside_time is None else adapter.outside_time(path, certificates)
