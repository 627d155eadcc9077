"""The models of a view: what each is called there, after aliases, and which of them a name selects."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from functools import cached_property
from typing import TypeVar

from msgspec.structs import replace

from ledger.asof import Conditions
from ledger.benchmarks.records import Alias, Contrast, Scan
from ledger.benchmarks.result import Result, step_of
from ledger.benchmarks.variants import DEFAULT, Variant, labels_of, model_label, scope_of, selected
from ledger.core import State, View
from ledger.errors import Refused, listing, suggestion

Named = TypeVar("Named", Result, Contrast, Scan)


class Models:
    """The names in one view."""

    def __init__(self, view: View) -> None:
        self._view, self._all = view, view.state(Result)
        self._is_all_read = False
        found = sorted(view.state(Alias).found, key=lambda pair: (pair[1].available, pair[1].position))
        self.aliases: dict[Variant, Alias] = {Variant.of(event.record): event.record for event, _ in found}
        self._age = {scope: at for at, scope in enumerate(self.aliases)}
        self._trails: dict[Variant, list[Variant]] = {}
        self._selections: dict[str, set[Variant]] = {}

    def results(self, conditions: Conditions | None = None) -> State[Result]:
        """The results as they are stored. All of them are read only once, since labels need them too."""
        self._is_all_read |= not conditions
        return self._view.state(Result, conditions) if conditions else self._all

    def results_with(self, conditions: Conditions) -> State[Result]:
        """The results that meet the conditions, and all the others too if those have been read anyway."""
        return self._all if self._is_all_read else self.results(conditions)

    def stored_as(self, names: Sequence[str]) -> Conditions:
        """Conditions that hold of all results of the models that these names or labels may select."""
        if self.aliases or not names:
            return {}
        return {"model": [name[:at] for name in names for at, mark in enumerate(f"{name}@") if mark in "@+"]}

    def current(self, one: Variant) -> Variant:
        """A variant as this view calls it."""
        return self._trail(one)[-1] if self.aliases else one

    def _trail(self, start: Variant) -> list[Variant]:
        """Its names in turn. Where aliases lead in a circle, the name that was given last holds."""
        if start not in self._trails:
            trail, ages = [start], []
            while scope := self._alias_for(trail[-1]):
                following = under_alias(self.aliases[scope], trail[-1])
                ages.append(self._age[scope])
                if following in trail:
                    last = max(range(trail.index(following), len(ages)), key=ages.__getitem__)
                    trail.append([*trail, following][last + 1])
                    break
                trail.append(following)
            self._trails[start] = trail
        return self._trails[start]

    def is_overruled(self, scope: Variant) -> bool:
        """Whether its alias leads into a circle, and so not to the name that it gives."""
        trail = self._trail(scope)
        return trail[-1] in trail[:-1] and trail[-1] != trail[1]

    def _alias_for(self, one: Variant) -> Variant | None:
        """The narrowest alias that changes its name."""
        variants, revisions = (one.variant or DEFAULT, None), (one.revision, None)
        scopes = (Variant(one.model, revision, variant) for variant in variants for revision in revisions)
        return next(
            (each for each in scopes if each in self.aliases and under_alias(self.aliases[each], one) != one), None
        )

    def renamed(self, record: Named) -> Named:
        """A record under the names of this view. It is for showing: its fingerprint is the stored record's."""
        if self.aliases:
            now = self.current(Variant.of(record))
            record = replace(record, model=now.model, revision=now.revision)
            if isinstance(record, Contrast):
                ref = self.current(record.sides[1])
                record = replace(record, model_ref=ref.model, revision_ref=ref.revision)
        if isinstance(record, Result) and record.step is None and (step := step_of(record.revision)) is not None:
            record = replace(record, step=step)
        return record

    @cached_property
    def _former(self) -> dict[Variant, set[Variant]]:
        """Each variant with all its names. Without aliases, only those of the models that have several."""
        found = defaultdict(set)
        for one in _variants(self._all) if self.aliases else _with_siblings(_variants(self._of_varied_models())):
            found[self.current(one)].update(self._trail(one))
        return dict(found)

    def _of_varied_models(self) -> Iterable[Result]:
        if self._is_all_read:
            return self._all
        models = self._view.may_vary(Result, "variant", within="model")
        return self._view.state(Result, {"model": models}) if models else ()

    def names_of(self, one: Variant) -> set[Variant]:
        """Every name that a variant has or had."""
        return {one, *self._former.get(self.current(one), ())} if self.aliases else {one}

    def is_named(self, name: str, one: Variant) -> bool:
        """Whether a typed name, present or former, selects this variant."""
        now = self.current(one)
        if now not in self._former:
            return bool(selected(name, self._trail(one)))
        if name not in self._selections:
            self._selections[name] = set(map(self.current, selected(name, set().union(*self._former.values()))))
        return now in self._selections[name]

    def labels(self, shown: Iterable[Variant]) -> dict[Variant, str]:
        """A label for each. It tells a variant from all that the view admits, so it means the same in every answer."""
        shown = list(shown)
        # A suite's aggregate has only the settings that its members share, which may be those of no result.
        others = _with_siblings({one for one in shown if one.variant})
        return labels_of(shown, _with_siblings({*self._former, *others}))

    def require(self, name: str, among: Iterable[Variant]) -> list[Variant]:
        """Those that a name selects, which must be some."""
        among = sorted(set(among), key=lambda one: one.order)
        if found := [one for one in among if self.is_named(name, one)]:
            return found
        known = {model_label(one.model, one.revision if "@" in name else None) for one in among}
        known |= set(self.labels(among).values()) if "+" in name else set()
        raise Refused(f"no result here is of the model {name!r}. {suggestion(name, sorted(known))}")

    def scope(self, name: str, among: Iterable[Variant]) -> Variant:
        """What a name says of those that it selects, to be stored. It must say the same of all."""
        found = selected(name, among)
        scopes = {scope_of(name, one) for one in found}
        if len(scopes) > 1:
            raise Refused(f"{name} could mean several models: name one of {listing(list(labels_of(found).values()))}")
        return scopes.pop()


def _variants(results: Iterable[Result]) -> set[Variant]:
    # A placeholder that names no variant stands for any.
    return {Variant.of(result) for result in results if result.variant or not result.is_placeholder}


def _with_siblings(variants: Collection[Variant]) -> list[Variant]:
    """Those of the models that were run in several ways."""
    ways = Counter(model for model, _ in {(one.model, one.variant) for one in variants})
    return [one for one in variants if ways[one.model] > 1]


def under_alias(alias: Alias, one: Variant) -> Variant:
    given, own = alias.new_revision, one.revision
    if not given or (own and (given in own.split("+") or step_of(own) == step_of(given) is not None)):
        return one._replace(model=alias.name)
    return Variant(alias.name, f"{given}+{own}" if own else given, one.variant)


def renamer(view: View) -> Callable[[Named], Named] | None:
    """What `state` and `diff` rename records with, if the view has an alias."""
    models = Models(view)
    return models.renamed if models.aliases else None
