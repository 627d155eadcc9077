"""Which model a result is of, the short label that tells it from the others, and what a typed name selects."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable
from typing import NamedTuple, Protocol

from ledger.benchmarks.result import is_model, step_of
from ledger.benchmarks.settings import has_parts, parts_of, telling_parts

# Names the variant that has nothing more than its siblings share.
DEFAULT = "default"


class OfModel(Protocol):
    @property
    def model(self) -> str: ...
    @property
    def revision(self) -> str | None: ...
    @property
    def variant(self) -> str | None: ...


class Variant(NamedTuple):
    """One model, at one revision, run in one way."""

    model: str
    revision: str | None = None
    variant: str | None = None

    @classmethod
    def of(cls, record: OfModel) -> "Variant":
        """The variant that a result, contrast or scan is of."""
        return cls(record.model, record.revision, record.variant)

    @property
    def order(self) -> tuple[str, int, str, str]:
        """What it sorts by. Checkpoints go by their numbers."""
        return self.model, step_in(self.revision) or 0, self.revision or "", self.variant or ""

    def covers(self, other: "Variant") -> bool:
        """Whether it stands for `other`, where a revision or variant that it leaves unsaid matches any."""
        same_weights = self.model == other.model and self.revision in (None, other.revision)
        return same_weights and self.variant in (None, other.variant or DEFAULT)


def step_in(revision: str | None) -> int | None:
    """The step that a revision names, or that it is, as where a step was given beside the revision 1000."""
    return int(revision) if revision and revision.isdecimal() and len(revision) < 16 else step_of(revision)


def model_label(model: str, revision: str | None) -> str:
    """A model's name, as `name@revision` where it has a revision."""
    return f"{model}@{revision}" if revision else model


def labels_of(shown: Iterable[Variant], others: Iterable[Variant] = ()) -> dict[Variant, str]:
    """A name for each, which gives a revision only where the model has several, and only the settings that differ."""
    distinct = dict.fromkeys(shown)
    revisions = Counter(model for model, _ in {one[:2] for one in (*distinct, *others)})
    labels = {}
    for (model, revision), siblings in _families(others or distinct).items():
        for variant, parts in telling_parts(siblings).items():
            labels[Variant(model, revision, variant)] = f"+{parts or DEFAULT}" if len(siblings) > 1 else ""
    return {
        one: model_label(one.model, one.revision if revisions[one.model] > 1 else None) + labels.get(one, "")
        for one in distinct
    }


def _families(variants: Iterable[Variant]) -> dict[tuple[str, str | None], set[str | None]]:
    found = defaultdict(set)
    for model, revision, variant in variants:
        found[model, revision].add(variant)
    return found


def settings_typed(name: str, model: str, revision: str | None) -> str | None:
    """What follows the model and its revision in a name: empty for nothing, and None if it is another's name."""
    ends = [len(name), *(at for at in reversed(range(len(name))) if name[at] == "+" and name[at + 1 :])]
    return next((name[end + 1 :] for end in ends if is_model(name[:end], model, revision)), None)


def selected(name: str, variants: Iterable[Variant]) -> list[Variant]:
    """Those that a name stands for. A model's name alone selects every variant, and a label only its own."""
    found = []
    for (model, revision), siblings in _families(one for one in variants if name.startswith(one.model)).items():
        typed = settings_typed(name, model, revision)
        if typed is not None:
            found += [Variant(model, revision, variant) for variant in _with_settings(typed, siblings)]
    # The label of a variant that has no revision gives none, and does not mean any.
    unrevised = [one for one in found if one.revision is None and name != one.model]
    return sorted(unrevised or found, key=lambda one: one.order)


def _with_settings(typed: str, siblings: Collection[str | None]) -> Collection[str | None]:
    if not typed:
        return siblings
    fitting = [variant for variant in siblings if has_parts(variant, typed)]
    return plainest(fitting) or fitting or (plainest(siblings) if typed == DEFAULT else [])


def plainest(variants: Collection[str | None]) -> list[str | None]:
    """The variant whose settings all the others have too, if there is one."""
    return [one for one in variants if all(set(parts_of(one)) <= set(parts_of(other)) for other in variants)]


def scope_of(name: str, one: Variant) -> Variant:
    """As much of a variant as a name that selects it says. It `covers` all that the name stands for."""
    typed = settings_typed(name, one.model, one.revision)
    has_revision = name.startswith(f"{one.model}@")
    return Variant(one.model, one.revision if has_revision else None, (one.variant or DEFAULT) if typed else None)
