"""Rules for results imported from other tools: which protocol is ranked, and why others are not.

Logs arrive in any order and evalsite.toml does not say how they were made, so the rule for our own
runs (the last one under today's settings) does not apply.
"""

from collections.abc import Sequence

from evalsite.board.types import PROTOCOL_DIGITS, ReportedTable
from evalsite.config.board import Config
from evalsite.core.bilingual import bilingual
from evalsite.errors import EvalsiteError
from evalsite.store.results.records import Run
from evalsite.util.board_files import CONFIG_NAME
from evalsite.util.grouping import grouped

# The metric of a run that stopped before its log named one.
UNNAMED_METRIC = "score"

_COVERAGES = ["unknown", "part", "whole"]
# Stored runs have these words of `grading_text` before their metric's name. Never reword them.
_BEFORE_METRIC = "Its name for the score is "


def grading_text(tool: str, metric: str) -> str:
    """The methodology text of an imported result, which names the grading tool and its metric."""
    return bilingual(
        "The answers were graded by {tool}, and not again here. Its name for the score is "
        "{metric}.",
        "作答由 {tool} 评分，本站未重新评分。该工具称此得分为 {metric}。",
        tool=tool,
        metric=metric,
    )


def metric_of(run: Run) -> str:
    """The name that the other tool gives to an imported run's score.

    It is parsed from the text that `grading_text` wrote, the only place that stores it unhashed.
    """
    text: str = run.row.description["methodology"]["grading"]
    return text.partition(_BEFORE_METRIC)[2].removesuffix(".")


def has_reduced_scores(run: Run) -> bool:
    """Whether an imported run's repeats each hold a score made from all, as by Inspect's `max`."""
    environment = run.row.description["methodology"]["environment"]
    return run.is_imported and "epochs_reducer" in environment.get("settings", ())


def score_table_title(benchmark: str, metric: str) -> str:
    """The title of a reported table made from logs that have a score and no answers."""
    return f"{benchmark}: {metric}"


def metric_of_table(table: ReportedTable) -> str:
    """The tool's name for the score of a table made from logs. Only its title stores that."""
    return table.title.removeprefix(score_table_title(table.benchmark, ""))


def has_written_replies(run: Run) -> bool:
    """Whether an imported run's replies are a model's text, and not a list of log-likelihoods."""
    settings = run.row.description["methodology"]["environment"].get("settings", {})
    return run.row.runner != "lm-eval" or settings.get("output_type") == "generate_until"


def leading_import(runs: Sequence[Run], config: Config) -> Run:
    """The imported run that defines a table: of the configured protocol, else the most complete."""
    name = runs[0].benchmark
    _check_spelling(name, config)
    by_protocol = grouped((run.row.protocol[:PROTOCOL_DIGITS], run) for run in runs)
    chosen = name in config.imported and config.imported[name].protocol
    if chosen and chosen not in by_protocol:
        raise EvalsiteError(
            f'{CONFIG_NAME}, [benchmarks."{name}"]: no result on the board has the protocol '
            f"{chosen!r}. Choose from: {', '.join(by_protocol)}."
        )
    alike = by_protocol[chosen] if chosen else max(by_protocol.values(), key=_preference)
    return max(alike, key=_descriptiveness)


def why_not_ranked(run: Run, leading: Run) -> str | None:
    """Why an imported run is not comparable with `leading`. None if it only lacks answers."""
    own, other = run.row.settings_digests, leading.row.settings_digests
    if own["version"] != other["version"]:
        return bilingual("imported with another version of the task", "导入结果所用的任务版本不同")
    if metric_of(run) != metric_of(leading):
        if metric_of(run) == UNNAMED_METRIC and not _is_complete(run):
            return None
        return bilingual(
            "imported with another metric: {metric}",
            "导入结果所用的指标不同：{metric}",
            metric=metric_of(run),
        )
    if own["grader"] != other["grader"]:
        return bilingual("imported with scores on another scale", "导入结果的得分范围不同")
    if own["setup"] != other["setup"]:
        settings = ", ".join(_differing_settings(run, leading))
        return bilingual(
            "imported with other settings of the task: {settings:text}",
            "导入结果所用的任务设置不同：{settings}",
            settings=settings,
        )
    return (
        bilingual("imported with other questions", "导入结果所用的题目不同")
        if _coverage(run)
        else None
    )


def _preference(alike: Sequence[Run]) -> tuple[int, int, int, str]:
    """Sort key for a protocol's runs: covering the whole task, then most models, then newest."""
    return (
        max(map(_coverage, alike)),
        len({run.model for run in alike if _is_complete(run)}),
        len({run.model for run in alike}),
        max(run.row.started_at for run in alike),
    )


def _descriptiveness(run: Run) -> tuple[bool, bool, int, str]:
    # Category weights cannot be inferred from a log in which all categories scored the same.
    """Sort key for choosing which imported run's description a table uses: the highest wins."""
    has_weights = bool(run.row.description["scoring"]["tree"])
    return _is_complete(run), has_weights, _coverage(run), run.row.started_at


def _check_spelling(name: str, config: Config) -> None:
    """Reject an entry that misspells an imported benchmark, as it could leave a closed set open."""
    for entry in () if name in config.imported else config.imported:
        if _letters(entry) == _letters(name):
            raise EvalsiteError(
                f'{CONFIG_NAME} has [benchmarks."{entry}"], and the imported benchmark is {name}. '
                "Correct the entry's name, or give each an entry."
            )


def _letters(name: str) -> str:
    return "".join(filter(str.isalnum, name.casefold()))


def _differing_settings(*runs: Run) -> list[str]:
    first, second = (
        run.row.description["methodology"]["environment"].get("settings", {}) for run in runs
    )
    return sorted(key for key in {*first, *second} if first.get(key) != second.get(key))


def _coverage(run: Run) -> int:
    return _COVERAGES.index(run.row.description["imported"]["coverage"])


def _is_complete(run: Run) -> bool:
    return bool(run.row.description["imported"]["complete"])
