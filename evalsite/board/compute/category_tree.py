"""A benchmark's tree of categories, and the weight that it gives each category in the score."""

from collections.abc import Collection, Iterator, Mapping

from evalsite.core.description import Group


def category_weights(group: Group, present: Collection[str]) -> dict[str, float]:
    """The weight of each `present` category in a group's score. The weights add up to 1."""
    members = []
    for member in group.members:
        if isinstance(member, Group):
            members.append((group.weights.get(member.name, 1), category_weights(member, present)))
        elif member in present:
            members.append((group.weights.get(member, 1), {member: 1.0}))
    # A member that has no questions leaves its weight to the others.
    total = sum(weight for weight, inner in members if inner)
    return {name: w * weight / total for weight, inner in members for name, w in inner.items()}


def subgroups(tree: Group | None, present: Collection[str]) -> Iterator[Group]:
    """Yield the groups below the root that contain a `present` category, parents first."""
    for member in tree.members if tree else ():
        if isinstance(member, Group) and category_weights(member, present):
            yield member
            yield from subgroups(member, present)


def group_scores(tree: Group | None, categories: Mapping[str, float]) -> dict[str, float]:
    return {group.name: add_up(group, categories) for group in subgroups(tree, categories)}


def add_up(tree: Group, categories: Mapping[str, float]) -> float:
    """A group's score: the weighted mean of its categories' scores."""
    weights = category_weights(tree, categories)
    return round(sum(categories[name] * weight for name, weight in weights.items()), 13)
