"""Groups of tasks. A results file does not say how a group weights its members, so the value has to show it."""

from collections.abc import Iterator, Mapping

from ledger.kit import Items, Reported, agrees

from .task import group_settings

Shares = dict[str, float]


class Groups:
    """The groups of one metric and filter. `reports` has each task and group that reports it."""

    def __init__(self, members: Mapping[str, list[str]], reports: Mapping[str, Reported], sound: set[str]) -> None:
        self._members, self._reports, self._sound = members, reports, sound

    def leaves(self, name: str, above: tuple[str, ...] = ()) -> list[str]:
        if not self._members.get(name):
            return [name] if name in self._reports else []
        inner = (member for member in self._members[name] if member not in (name, *above))
        return list(dict.fromkeys(leaf for member in inner for leaf in self.leaves(member, (name, *above))))

    def fill(self, name: str) -> bool:
        """Give a group its counts, and its items if its members have theirs. False if they give another value."""
        report, leaves = self._reports[name], sorted(self.leaves(name))
        parts = [self._reports[leaf] for leaf in leaves]
        report.fields["subtasks"] = leaves
        asked = {leaf: self._reports[leaf].fields["task_settings"] for leaf in leaves}
        report.fields["task_settings"] = group_settings(report.fields["task_settings"], asked)
        for count in ("n_scored", "n_selected", "n_population"):
            counts = [part.fields.get(count) for part in parts]
            report.fields[count] = sum(filter(None, counts)) if counts and all(counts) else None
        for field in ("limit", "shots", "unit"):
            given = {part.fields[field] for part in parts if part.fields.get(field) is not None}
            if given and (field == "limit" or len(given) == 1):
                report.fields[field] = max(given)
        if not leaves or not report.fields["n_scored"]:
            return True
        shares = self._shares(name)
        if shares and self._sound.issuperset(leaves):
            members = {leaf: items for leaf in leaves if (items := self._reports[leaf].items)}
            report.items = Items.joined(members, None if shares == self._by_size(leaves) else shares)
        return shares is not None

    def _by_size(self, leaves: list[str]) -> Shares:
        return _normalised({leaf: self._reports[leaf].fields["n_scored"] for leaf in leaves})

    def _shares(self, name: str) -> Shares | None:
        for shares in self._weightings(name):
            value = sum(share * self._reports[leaf].fields["value"] for leaf, share in shares.items())
            if name not in self._reports or agrees(self._reports[name].fields["value"], value):
                return shares
        return None

    def _weightings(self, name: str) -> Iterator[Shares]:
        leaves = sorted(self.leaves(name))
        yield self._by_size(leaves)
        yield _normalised(dict.fromkeys(leaves, 1))
        inner = [self._shares(member) or {} for member in self._members.get(name, ()) if self.leaves(member)]
        sizes = [sum(self._reports[leaf].fields["n_scored"] for leaf in shares) for shares in inner]
        for weights in (sizes, [1] * len(inner)) if all(inner) else ():
            pairs = zip(weights, inner, strict=True)
            yield _normalised({leaf: weight * share for weight, shares in pairs for leaf, share in shares.items()})


def _normalised(weights: Mapping[str, float]) -> Shares:
    total = sum(weights.values())
    return {name: weight / total for name, weight in weights.items()}
