"""Models' display names, and matching the models of two releases when ids have changed."""

from collections import Counter
from collections.abc import Collection, Mapping

from evalsite.board.types import Board, lead_table

# For each model of one release, the ids that it had before.
FormerIds = Mapping[str, Collection[str]]


def titles(board: Board) -> dict[str, str]:
    """The title of each model that has one, by id."""
    return {id: model.title for id, model in board.models.items() if model.title}


def former_ids(board: Board) -> dict[str, list[str]]:
    return {id: list(model.formerly) for id, model in board.models.items()}


def display_names(board: Board) -> dict[str, str]:
    """The name that the site's pages show for each model and judge, by id."""
    return board.judge_titles | distinct_names(dict.fromkeys(board.models) | titles(board))


def models_in_order(board: Board) -> list[str]:
    """All models' ids: those ranked in the site's opening table, then the rest by name."""
    ranked = [standing.model for standing in lead_table(board).standings if standing.rank_best]
    by_name = sorted(board.models, key=display_names(board).__getitem__)
    return list(dict.fromkeys([*ranked, *by_name]))


def distinct_names(titles: Mapping[str, str | None]) -> dict[str, str]:
    """Each model's title, or else its id. Names that would collide get the id appended."""
    names = {id: " ".join((title or "").split()) or id for id, title in titles.items()}
    uses = Counter(name.casefold() for name in names.values())
    return {
        id: f"{name} ({id})" if name != id and uses[name.casefold()] > 1 else name
        for id, name in names.items()
    }


def counterparts(ours: FormerIds, theirs: FormerIds) -> dict[str, str]:
    """Map each model id in one release (`ours`) to the same model's id in another (`theirs`).

    Models match by their id or a former id. Either release may be the older one.
    """
    found = {id: id for id in ours if id in theirs}
    unmatched = {id: {id, *former} for id, former in theirs.items() if id not in found}
    for id, former in ours.items():
        ids = {id, *former}
        if id not in found and (other := next((o for o in unmatched if unmatched[o] & ids), None)):
            found[id] = other
            del unmatched[other]
    return found
