"""What a document says beside its figures: ids, tasks, models and commits, from the suite or from documents."""

from collections import Counter
from collections.abc import Iterable
from typing import Any

from ledger.kit import Document, Result, Variant, labels_of, listing, model_label

from .schema import Part
from .selection import Selection

_TASK_FIELDS = ("task_id", "family", "language", "split")


class Header:
    """`whole` is the imported document whose results these are exactly, if there is one. It then speaks for itself."""

    def __init__(self, selection: Selection) -> None:
        self.selection = selection
        fingerprints = {cell.fingerprint for cell in selection.cells if cell.stored.protocol == selection.protocol}
        exact = [document for document in selection.documents if set(document.results) == fingerprints]
        is_renamed = any(Variant.of(cell.result) != Variant.of(cell.stored) for cell in selection.cells)
        self.whole = exact[-1] if exact and len(fingerprints) == len(selection.cells) and not is_renamed else None
        self.documents = [self.whole] if self.whole else self._contributing(fingerprints)
        self._model_ids = labels_of(Variant.of(cell.result) for cell in selection.cells)
        if self.whole:
            self.models, self.tasks = list(self.whole.models), list(self.whole.tasks)
            return
        self.models = sorted((self._model(model) for model in self._model_ids), key=lambda model: model["model_id"])
        keys = dict.fromkeys(self._task_key(cell.result) for cell in selection.cells)
        self._tasks = {key: self._task(*key) for key in keys}
        self.tasks = sorted(self._tasks.values(), key=lambda task: task["task_id"] or "")
        for task_id, uses in Counter(task["task_id"] for task in self.tasks).items():
            if task_id and uses > 1:
                names = listing([task["task"] for task in self.tasks if task["task_id"] == task_id])
                selection.missing.append(f"a task_id for each of {names}, which all claim {task_id}")

    def _contributing(self, fingerprints: set[str]) -> list[Document]:
        """Those that hold one of the results, or whose run gave one that has been corrected since."""
        documents = self.selection.documents
        listed = {fingerprint for document in documents for fingerprint in document.results}
        runs = {cell.result.run for cell in self.selection.cells if cell.fingerprint not in listed}
        return [each for each in documents if each.run in runs or fingerprints.intersection(each.results)] or documents

    def _settled(self, place: str, field: str, defined: object, said: Iterable[Part], *, needed: bool = True) -> Any:
        """A field as the suite defines it, or else the value that the documents agree on."""
        if (value := getattr(defined, field, None)) is not None and not self.whole:
            return value
        values = list(dict.fromkeys(part[field] for part in said if part.get(field) is not None))
        if len(values) > 1:
            self.selection.missing.append(f"{place}{field}, on which documents disagree: {listing(values, 4)}")
        elif needed and not values:
            self.selection.missing.append(place + field)
        return values[0] if values else None

    def provenance_field(self, name: str, *, needed: bool = True) -> Any:
        said = (document.provenance for document in self.documents)
        return self._settled("", name, self.selection.suite, said, needed=needed)

    def model_id(self, variant: Variant) -> str:
        return self._model_ids.get(variant, variant.model)

    def task_id(self, result: Result) -> str:
        return str((result.claims or {})["task_id"] if self.whole else self._tasks[self._task_key(result)]["task_id"])

    @staticmethod
    def _task_key(result: Result) -> tuple[str, str | None]:
        """A document that uses one name for several tasks has their ids as their setups."""
        return result.task, result.setup if result.claims else None

    def _task(self, name: str, own_id: str | None) -> Part:
        defined = None if own_id else self.selection.suite_tasks.get(name)
        listed = (task for document in self.documents for task in document.tasks)
        said = [task for task in listed if task["task"] == name and own_id in (None, task["task_id"])]
        settled = {field: self._settled(f"tasks[{name}].", field, defined, said) for field in _TASK_FIELDS}
        return {"task_id": settled["task_id"], "task": name} | settled

    def _model(self, variant: Variant) -> Part:
        name, revision, model_id = variant.model, variant.revision, self.model_id(variant)
        # A suite or a document may use a name that the model had before an alias.
        names = sorted(self.selection.models.names_of(variant), key=lambda one: (one != variant, one.order))
        by_name = {model.model: model for model in self.selection.suite.models}
        typed = [model_id, *(each for one in names for each in (model_label(one.model, one.revision), one.model))]
        defined = next(filter(None, map(by_name.get, typed)), None)
        listed = (model for document in self.documents for model in document.models)
        said = [model for model in listed if Variant(model["model_id"], model["revision"]) in names]
        repo = self._settled(f"models[{name}].", "repo", defined, said, needed=False) or name
        weights = self._settled(f"models[{name}].", "weights_sha256", defined, said, needed=False)
        return {"model_id": model_id, "repo": repo, "revision": revision, "weights_sha256": weights}
