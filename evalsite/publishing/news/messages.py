"""Logging what the next release changes, briefly enough to be read at each build."""

import logging
from collections.abc import Iterable, Iterator, Sequence

from evalsite.board.releases.releases import Release
from evalsite.board.visibility.rules import retractions
from evalsite.config.board import Config
from evalsite.publishing.news.types import LeftOut, News, ScoreMove, StillPublished
from evalsite.util.board_files import CONFIG_NAME
from evalsite.util.grouping import grouped
from evalsite.util.text import counted, first_few, printable, rounded, short_list

_MOST_LINES = 5
_STEEP = 0.2  # of a benchmark's scale
_ONLY_DETAILS = "No score moves. It differs only in details, such as a title, a date or a method."
_REMEDIES = {
    "no graded answer": "`evalsite run` tries again",
    "unlisted": f"each needs an entry in {CONFIG_NAME}",
    "never run": "`evalsite run` makes their results",
}
_STILL_HELD = {
    "private": "name and any scores",
    "closed": "questions' ids and any corrected keys, in data files",
}

log = logging.getLogger(__name__)


def log_news(news: News) -> None:
    """Log the news: what needs the maintainer's attention as warnings, and the rest as info."""
    steep = [move for move in news.moves if move.share <= -_STEEP]
    changes = list(_changes(news)) or [_ONLY_DETAILS] * bool(news.draft and not steep)
    for heading, lines in ((_heading(news), changes), ("Left out:", list(_left_out(news)))):
        if lines:
            log.info("%s", _block(heading, lines))
    if steep:
        heading = f"{counted(len(steep), 'score falls', 'scores fall')} steeply in {news.draft}:"
        log.warning("%s", _block(heading, _bounded(list(map(_move, steep)))))
    for benchmark, file in news.edited.items():
        log.warning(
            "%s was edited since %s was run, and the site shows the questions as they were asked. "
            "`evalsite run` brings it up to date.",
            printable(file),
            printable(benchmark),
        )
    if news.held:
        remedy = (
            f"To take one off the site, retract it in {CONFIG_NAME}: a [[notices]] table with "
            'release = "NAME", retracted = true and a text.'
        )
        heading = "frozen releases still hold what is no longer public:"
        log.warning("%s", _block(heading, [*_held(news.held), remedy]))


def log_warnings(config: Config, releases: Sequence[Release]) -> None:
    """Warn of trial, unranked, outdated and failed results in the last unretracted release."""
    shown = [each for each in releases if each.name not in retractions(config)]
    for table in shown[-1].board.benchmarks if shown else ():
        if table.limit:
            message = "%s has only a trial run (--limit %s). A release keeps it for good."
            log.warning(message, table.name, table.limit)
        for result in table.results:
            subject = f"{result.model} on {table.name}"
            if reason := result.unranked_reason:
                log.warning("%s is shown unranked (%s).", subject, reason)
            elif result.differs_from_entry:
                log.warning(
                    "%s was run with other settings than its entry has now. "
                    "`evalsite run` brings it up to date.",
                    subject,
                )
            if result.counted_wrong and not table.is_composite:
                failed = counted(result.counted_wrong, "failed request")
                log.warning("%s has %s counted wrong.", subject, failed)


def advice_on_entries(news: News) -> str:
    """TOML for the unlisted models and benchmarks, ready to paste into evalsite.toml."""
    heading = f"# To put what is unlisted on the site, add this to {CONFIG_NAME}:"
    return news.entries and f"\n{heading}\n\n{news.entries}"


def _heading(news: News) -> str:
    if news.since:
        return f"What {news.draft} changes since {news.since}:"
    return f"What {news.draft} makes public:"


def _changes(news: News) -> Iterator[str]:
    # What comes is permanent, so these lists are never cut short.
    for title, names in (
        ("New models", news.models_came),
        ("New benchmarks", news.benchmarks_came),
        ("Questions or replies that become public", news.texts_came),
        ("Judges that become public", news.judges_named),
        ("Renamed", [f"{old} to {new}" for new, old in news.models_renamed.items()]),
        ("Models that leave", news.models_went),
        ("Benchmarks that leave", news.benchmarks_went),
        ("Questions or replies that leave", news.texts_went),
    ):
        if names:
            yield f"{title}: {', '.join(names)}"
    if news.results_came:
        yield f"New results of the other models: {news.results_came:,}"
    if moves := [move for move in news.moves if move.share > -_STEEP]:
        yield "Moves:"
        yield from (f"  {line}" for line in _bounded(list(map(_move, moves))))
    if news.reweighted:
        yield f"Scores that rest on other parts or weights: {', '.join(news.reweighted)}"
    lost = grouped(((e.benchmark or "overall", e.reason), e.model) for e in news.ranks_lost)
    if lost:
        yield "Ranks lost:"
        lines = [
            f"{table}: {short_list(models)} ({reason})" for (table, reason), models in lost.items()
        ]
        yield from (f"  {line}" for line in _bounded(lines))


def _move(move: ScoreMove) -> str:
    old, new = (rounded(score, move.scale.decimals) for score in (move.old, move.new))
    return f"{move.model} on {move.benchmark}: from {old} to {new} ({', '.join(move.causes)})"


def _left_out(news: News) -> Iterator[str]:
    def subject(each: LeftOut) -> str:
        if each.model and each.benchmark:
            return f"{each.model} on {each.benchmark}"
        return each.model or f"the benchmark {each.benchmark}"

    for reason, names in grouped((e.reason, subject(e)) for e in news.left_out).items():
        yield f"{reason.capitalize()}: {short_list(names)} ({_REMEDIES[reason]})"


def _held(held: Sequence[StillPublished]) -> Iterator[str]:
    things = (((e.kind, e.state, *e.releases), e.name) for e in held if e.kind != "release")
    for (kind, state, *releases), names in grouped(things).items():
        what = f"the {state} {_with_noun(kind, names)}"
        yield f"{', '.join(releases)}: {what} ({_STILL_HELD[state]})"
    for each in (each for each in held if each.kind == "release"):
        parts = ["its scores, in data/changes.json"] if each.scores else []
        for noun, names in (("model", each.models), ("benchmark", each.benchmarks)):
            parts += [f"its {_with_noun(noun, names)}"] if names else []
        yield f"{', '.join(each.releases)}: of the retracted {each.name}, {'; '.join(parts)}"


def _with_noun(noun: str, names: Sequence[str]) -> str:
    return f"{noun}{'s' if names[1:] else ''} {short_list(names)}"


def _bounded(lines: list[str]) -> list[str]:
    return first_few(lines, _MOST_LINES, ": see `evalsite diff`")


def _block(heading: str, lines: Iterable[str]) -> str:
    return printable("\n  ".join([heading, *lines]))
