"""The Python functions. Each does what the command of its name does.

They import what they need when called, which keeps `import evalsite` and `evalsite --help` quick.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from os import PathLike
from typing import TYPE_CHECKING, Any, Literal, overload

from evalsite.errors import CheckFailed, EvalsiteError

if TYPE_CHECKING:
    from evalsite.api.result_types import Build, Estimate, Publication, Result, RunReport, Summary

Names = str | Sequence[str]
Folder = str | PathLike[str]


def run(
    models: Names = (),
    benchmarks: Names = (),
    *,
    limit: int | None = None,
    repeats: int | None = None,
    settings: Mapping[str, Any] | None = None,
    judge: str | None = None,
    judge_settings: Mapping[str, Any] | None = None,
    again: bool = False,
    ids: Names = (),
    statuses: Names = (),
    dry_run: bool = False,
    max_cost: float | None = None,
    confirm: Callable[[Estimate], bool] | None = None,
    gpus: str | int | Sequence[int] | None = None,
    shard: str | tuple[int, int] | None = None,
    db: Folder | None = None,
    directory: Folder = ".",
) -> RunReport:
    """Ask and grade what is missing; by default, for all configured models and benchmarks.

    `settings` and `judge_settings` are keys of a `[models.ID]` entry. They are laid over the
    entry, or stand in for one. An incomplete run does not raise: see the report's `complete`.
    `again` asks afresh, for all answers or for those with the given `ids` and `statuses`.
    A dry run only fills the report's `estimate`. `confirm` is asked before a large spend.
    """
    from evalsite.config.loading import load_config
    from evalsite.evaluate.loop import dry_run_report, evaluate
    from evalsite.evaluate.plan.planning import RunOptions, plan_jobs
    from evalsite.evaluate.plan.retired import find_retired
    from evalsite.evaluate.plan.selection import choose_benchmarks, choose_judge, choose_models
    from evalsite.evaluate.plan.shard import Shard
    from evalsite.evaluate.reuse.asking_again import read_again

    for name, number in (("limit", limit), ("repeats", repeats)):
        if number is not None and number < 1:
            raise EvalsiteError(f"{name} is {number}. Give 1 or more.")
    if max_cost is not None and not max_cost >= 0:
        raise EvalsiteError(f"the most to spend is {max_cost}. Give 0 or more.")
    share = Shard() if shard is None else Shard.read(_joined(shard, "/"))
    pool = None if gpus is None else _joined(gpus, ",")
    is_narrowed = bool(models or benchmarks)
    afresh = read_again(again, _listed(ids), _listed(statuses), is_narrowed=is_narrowed)
    options = RunOptions(repeats, share, pool, max_cost, afresh)
    config = load_config(directory, db)
    only_asks = settings or afresh or share.count > 1
    retired = [] if only_asks else find_retired(config, _listed(models))
    kept = {name for each in retired for name in each.names}
    candidates = choose_models(config, _listed(models), settings or {}, kept)
    asked = {model.id for model in candidates}
    retired = [each for each in retired if each.run.model not in asked]
    named_judge = choose_judge(config, judge, judge_settings or {}, settings or {})
    chosen = choose_benchmarks(config, _listed(benchmarks), named_judge)
    jobs = plan_jobs(config, candidates, chosen, limit, retired, dry_run=dry_run)
    if not jobs:
        raise EvalsiteError(
            "no model can be asked, and stored replies complete no result of this run. Give a "
            "model `evaluate = true`, or put back its weights or its file of replies."
        )
    if dry_run:
        return dry_run_report(config, jobs, options)
    if confirm and max_cost is None:
        estimate = dry_run_report(config, jobs, options).estimate
        if estimate and (estimate.is_large or estimate.renamed) and not confirm(estimate):
            raise CheckFailed("nothing was asked. Try --limit, or set a limit with --max-cost.")
    return evaluate(config, jobs, options)


@overload
def scores(
    models: Names = (),
    benchmarks: Names = (),
    *,
    level: Literal["benchmark"] = "benchmark",
    release: str | None = None,
    outdated: bool = False,
    db: Folder | None = None,
    directory: Folder = ".",
) -> list[Result]: ...


@overload
def scores(
    models: Names = (),
    benchmarks: Names = (),
    *,
    level: Literal["dimension", "overall"],
    release: str | None = None,
    outdated: bool = False,
    db: Folder | None = None,
    directory: Folder = ".",
) -> list[Summary]: ...


def scores(
    models: Names = (),
    benchmarks: Names = (),
    *,
    level: str = "benchmark",
    release: str | None = None,
    outdated: bool = False,
    db: Folder | None = None,
    directory: Folder = ".",
) -> list[Result] | list[Summary]:
    """Each model's current result on each benchmark. `outdated` adds the others, as --all does.

    At the `level` "dimension" or "overall", its standing in those tables.
    """
    from evalsite.board.selection import read_board, summaries_at
    from evalsite.config.loading import load_config

    if level not in ("benchmark", "dimension", "overall"):
        raise EvalsiteError(f'the level is {level!r}. Give "benchmark", "dimension" or "overall".')
    board = read_board(
        load_config(directory, db),
        _listed(models),
        _listed(benchmarks),
        release=release,
        outdated=outdated,
    )
    return board.results() if level == "benchmark" else summaries_at(board, level)


def build(*, private: bool = False, directory: Folder = ".") -> Build:
    """Write the site to site/public/: every release, and today's results as a draft.

    `private` writes a preview with private models to site/preview/ instead.
    """
    from evalsite.config.loading import load_config
    from evalsite.publishing.build.building import build_preview, build_site

    return (build_preview if private else build_site)(load_config(directory))


def publish(
    *,
    remote: str | None = None,
    branch: str | None = None,
    keep_published: bool = False,
    lift_takedowns: bool = False,
    offline: bool = False,
    dry_run: bool = False,
    directory: Folder = ".",
) -> Publication:
    """Freeze the draft that was built as a release, and upload the site."""
    from evalsite.config.loading import load_config
    from evalsite.publishing.upload.sending import publish_site

    return publish_site(
        load_config(directory),
        remote=remote,
        branch=branch,
        keep_published=keep_published,
        lift_takedowns=lift_takedowns,
        offline=offline,
        dry_run=dry_run,
    )


def _joined(numbers: str | int | Sequence[int], between: str) -> str:
    """As the command line has them."""
    if isinstance(numbers, Sequence) and not isinstance(numbers, str):
        return between.join(map(str, numbers))
    return str(numbers)


def _listed(names: Names) -> list[str]:
    return [names] if isinstance(names, str) else list(names)
