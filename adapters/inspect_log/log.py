"""The form of a log, and reading a `.eval` archive as the one object that a JSON log is."""

import io
import struct
import zipfile
import zlib
from typing import Any

import zstandard
from msgspec import Struct

from ledger import Refused
from ledger.kit import Allowance, Compressed, decode, located, parse_json

from ..large_json import Rows, log_object
from ..result_runs import shaped

Object = dict[str, Any] | None
_ZSTANDARD = 93
_LOCAL_HEADER = struct.Struct("<26xHH")
# A sample's transcript can be megabytes, and is not needed.
_SAMPLE_FIELDS = (
    *("id", "epoch", "input", "choices", "target", "scores", "score", "metadata"),
    *("invalidation", "completed_at"),
)


# These name the parts that are read, so that one of the wrong form is refused with its JSON path.


class Dataset(Struct):
    samples: float | None = None
    sample_ids: list[Any] | None = None


class Config(Struct):
    limit: float | list[float] | None = None
    epochs: float | None = None
    epochs_reducer: list[str] | None = None


class Spec(Struct):
    task: str
    model: str
    dataset: Dataset | None = None
    config: Config | None = None
    task_args: Object = None
    task_args_passed: Object = None
    model_args: Object = None
    model_generate_config: Object = None
    model_roles: Object = None


class Metric(Struct):
    params: Object = None
    options: Object = None


class Score(Struct):
    name: str
    metrics: dict[str, Metric]
    scorer: str | None = None
    reducer: str | None = None


class Reduced(Struct):
    sample_id: str | float


class Reduction(Struct):
    scorer: str
    samples: list[Reduced]


class Results(Struct):
    scores: list[Score] | None = None
    total_samples: float | None = None
    completed_samples: float | None = None
    sample_reductions: list[Reduction] | None = None


class Sample(Struct):
    id: str | float
    epoch: float | None = None
    input: str | list[dict[str, Any]] | None = None
    scores: dict[str, dict[str, Any]] | None = None
    choices: list[Any] | None = None
    score: Object = None
    metadata: Object = None


class Log(Struct):
    eval: Spec
    results: Results | None = None
    samples: list[Sample] | None = None
    reductions: list[Reduction] | None = None
    plan: Object = None
    stats: Object = None


def is_index(document: dict[str, Any]) -> bool:
    """Whether it is one of the files in which `eval_set` or the viewer lists a folder's tasks or logs."""
    by_file = bool(document) and all(name.endswith((".eval", ".json")) for name in document)
    return by_file or ("eval" not in document and {"eval_set_id", "tasks"} <= document.keys())


def read_log(content: bytes) -> tuple[dict[str, Any], Compressed]:
    """The log, and its file, which need then no longer be in memory whole."""
    log = _read_archive(content) if content.startswith(b"PK") else log_object(content)
    if isinstance(rows := log.get("samples"), Rows):
        log["samples"] = []
        for at, sample in enumerate(rows):
            with located(f"samples[{at}]"):
                log["samples"].append(_without_transcript(shaped(sample, Sample)))
    return log, Compressed.of(content)


def _read_archive(content: bytes) -> dict[str, Any]:
    allowance = Allowance(len(content))
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            # Of members with one name, the last counts.
            members = {member.filename: member for member in archive.infolist()}

            def load(name: str, shape: type[object]) -> Any:
                with located(name):
                    text = decode(member_bytes(archive, members[name], content, allowance))
                    return shaped(parse_json(text, non_finite=True), shape)

            header = next((name for name in ("header.json", "_journal/start.json") if name in members), None)
            if header is None:
                raise Refused("this archive has no header.json, so it is not an Inspect log")
            samples = (load(name, Sample) for name in members if name.startswith("samples/") and name.endswith(".json"))
            return {
                **load(header, Log),
                "samples": list(map(_without_transcript, samples)),
                "reductions": load("reductions.json", list[Reduction]) if "reductions.json" in members else None,
            }
    except (zipfile.BadZipFile, struct.error, RuntimeError) as error:
        raise Refused(f"the archive is damaged or cut short: {error}") from None


def _without_transcript(sample: dict[str, Any]) -> dict[str, Any]:
    scorings = [event for event in sample.get("events") or () if event.get("event") in ("score", "score_edit")]
    for score in (*(sample.get("scores") or {}).values(), *(event.get("score") for event in scorings)):
        # It often repeats the model's whole answer.
        if isinstance(score, dict) and "explanation" in score:
            score["explanation"] = None
    return {name: sample.get(name) for name in _SAMPLE_FIELDS} | {"events": scorings}


def member_bytes(archive: zipfile.ZipFile, member: zipfile.ZipInfo, content: bytes, allowance: Allowance) -> bytes:
    if member.compress_type != _ZSTANDARD:
        with archive.open(member) as stream:
            return allowance.read(stream)
    # Python's zipfile reads Zstandard only from 3.14.
    start = member.header_offset + _LOCAL_HEADER.size + sum(_LOCAL_HEADER.unpack_from(content, member.header_offset))
    packed = content[start : start + member.compress_size]
    data = allowance.read(zstandard.ZstdDecompressor().stream_reader(packed, read_across_frames=True))
    if zlib.crc32(data) != member.CRC:
        raise zipfile.BadZipFile(f"{member.filename} does not match its checksum")
    return data
