"""What a run is given, and recording that before its first trial. Another manifest is another run."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct, field, structs

from ledger.core import Appended, Ledger, View
from ledger.errors import CheckFailed, Refused, listing, located, may_follow_paths
from ledger.records import Labels, Name, canonical_json
from ledger.store import digest_of
from ledger.studies.evidence import StudyEvidence, read_artifact
from ledger.studies.plans.design import Design
from ledger.studies.plans.documents import Document, converted, document_of
from ledger.studies.plans.matrix import Trial
from ledger.studies.records import Manifest
from ledger.studies.running.pins import Code
from ledger.tables import json_lines, read_text


class Corpora(Struct, frozen=True, forbid_unknown_fields=True):
    """Each is its documents, or the path of a file with one on each line."""

    generation: list[str] | str = []
    evaluation: list[str] | str = []


class Setup(Struct, kw_only=True, frozen=True, forbid_unknown_fields=True):
    """A manifest as the user writes it. `prompts` is one list, or a list for each language."""

    configuration: Any = None
    keys: dict[Name, Any] = {}
    prompts: list[str] | dict[Name, list[str]] = []
    seeds: Any = None
    versions: Labels = {}
    corpora: Corpora = Corpora()
    # Further files and folders whose change starts a new run.
    code: list[Name] = []
    synthetic: bool = False

    def prompt(self, trial: Trial) -> str | None:
        """The prompt for a trial, by its language and sample, or None if the study lists none."""
        prompts = self.prompts.get(trial.language or "", []) if isinstance(self.prompts, dict) else self.prompts
        return prompts[(trial.sample - 1) % len(prompts)] if prompts and trial.sample else None

    def seed(self, trial: Trial) -> int:
        """The same for a trial in whatever order it runs, and small enough for any generator."""
        return int(digest_of(canonical_json([self.seeds, trial.id]))[:8], 16) >> 1


class Identity(Struct, frozen=True):
    """What answers the trials. `words` may hold secrets, so they are kept with the configuration."""

    kind: str
    words: list[str] = []
    code: Code = field(default_factory=Code)


def setup_of(given: Setup | Document | None, *, synthetic: bool = False) -> Setup:
    is_path = isinstance(given, str | os.PathLike)
    name, folder = (str(given), Path(str(given)).parent) if is_path else ("manifest", Path())
    document = document_of(msgspec.to_builtins(given) if isinstance(given, Setup) else given or {})
    with located(name):
        setup = converted(document, Setup)
    names_paths = setup.code or any(isinstance(corpus, str) for corpus in structs.astuple(setup.corpora))
    if names_paths and not may_follow_paths.get():
        raise Refused(f"{name}: a server opens no path in a manifest. List the corpora's texts, and leave out `code`")
    code = [str(folder / path) for path in setup.code]
    corpora = Corpora(*(_documents(corpus, folder) for corpus in structs.astuple(setup.corpora)))
    return structs.replace(setup, corpora=corpora, code=code, synthetic=synthetic or setup.synthetic)


def _documents(corpus: list[str] | str, folder: Path) -> list[str]:
    if isinstance(corpus, list):
        return corpus
    with located(corpus):
        lines = read_text(folder / corpus).split("\n")
        if not corpus.lower().endswith((".jsonl", ".ndjson")):
            return [line for line in lines if line.strip()]
        texts = []
        for number, row in json_lines(lines):
            with located(f"line {number}: text"):
                texts.append(converted(row.get("text") if isinstance(row, dict) else row, str))
        return texts


def _count_overlaps(design: Design, setup: Setup) -> int | None:
    """Prompts count as part of the generation corpus."""
    prompts = setup.prompts
    if isinstance(prompts, Mapping):
        if lacking := [language for language in design.matrix.languages if not prompts.get(language)]:
            raise Refused(f"manifest: prompts: there are none for {listing(lacking)}")
        prompts = [prompt for each in prompts.values() for prompt in each]
    corpus, evaluation = list(setup.corpora.generation), list(setup.corpora.evaluation)
    if not evaluation or not (corpus or prompts):
        return None
    pairs = overlapping(corpus + prompts, evaluation)
    if pairs and design.protocol.reproducibility.generation_and_evaluation_corpora_separated:
        sources = [f"generation document {n + 1}" for n in range(len(corpus))]
        sources += [f"prompt {n + 1}" for n in range(len(prompts))]
        places = [f"evaluation document {found + 1} overlaps {sources[match]}" for found, match in pairs]
        raise CheckFailed(f"the protocol keeps the corpora separate, but {listing(places, 5, '; ')}. Nothing was run")
    return len(pairs)


def open_run(
    book: Ledger,
    evidence: StudyEvidence,
    design: Design,
    setup: Setup,
    subject: Identity,
    *,
    void_too: bool = False,
    reason: str | None = None,
) -> tuple[Manifest, Appended]:
    """The run with this manifest, recorded now if there is none. Call it in the transaction that read `evidence`.

    With `void_too` a void run is found as well, so that its results are not recorded again as another's.
    """
    prompts = canonical_json(setup.prompts) if setup.prompts else None
    corpora = structs.asdict(setup.corpora)
    private = {"configuration": [subject.words, setup.configuration], "keys": setup.keys or None}
    public = {
        "study": design.name,
        "subject": subject.kind,
        "code_digests": subject.code.digests,
        "schemes": tuple(design.matrix.schemes),
        "maximum_attempts": design.limits.maximum_attempts,
        "maximum_seconds": design.limits.maximum_runtime_seconds_per_sample,
        "seeds": setup.seeds,
        "versions": setup.versions,
        "prompts": prompts and digest_of(prompts),
        "corpora": {name: digest_of(canonical_json(texts)) for name, texts in corpora.items() if texts},
        "corpus_overlaps": _count_overlaps(design, setup),
        "synthetic": setup.synthetic,
    }
    view = book.view()
    for held in sorted(evidence.manifests, key=lambda held: bool(held.void)):
        same = (void_too or not held.void) and all(
            getattr(held.record, name) == value for name, value in public.items()
        )
        if same and all(_holds(view, getattr(held.record, name), private[name]) for name in private):
            return held.record, Appended.repeat(*view.events([held.position]))
    if prompts:
        book.put_artifact(prompts)
    digests = {
        name: book.put_artifact(canonical_json({"salt": os.urandom(16).hex(), "value": value}))
        for name, value in private.items()
        if value is not None
    }
    run = max((held.record.run for held in evidence.manifests), default=0) + 1
    line = {"type": "study_manifest", "run": run, "depends_on": [evidence.current.record.id], "reason": reason}
    appended = book.append(line | public | digests | {"unpinned": sorted(set(subject.code.unpinned))})
    return book.view().find(appended.id)[0].record, appended


def _holds(view: View, digest: str | None, value: object) -> bool:
    """An erased artifact holds nothing, so its run cannot be resumed."""
    if digest is None or value is None:
        return digest is None and value is None
    content = read_artifact(view, digest)
    return content is not None and canonical_json(msgspec.json.decode(content)["value"]) == canonical_json(value)


def overlapping(generation: Sequence[str], evaluation: Sequence[str]) -> list[tuple[int, int]]:
    """The indexes of each evaluation document and of a generation one that equals it or shares 13 tokens in a row."""
    from ledger.stats import DOCUMENT_BREAK, Tokens

    def ngrams(text: str) -> list[int]:
        return Tokens(text.replace(DOCUMENT_BREAK, " ")).ngrams()

    seen = {ngram: index for index, text in enumerate(generation) for ngram in ngrams(text)}
    matches = (next((seen[ngram] for ngram in ngrams(text) if ngram in seen), None) for text in evaluation)
    return [(index, match) for index, match in enumerate(matches) if match is not None]
