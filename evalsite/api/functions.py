"""The public Python functions. Each does what the command of the same name does.

They import what they need when called, which keeps `import evalsite` and `evalsite --help` quick.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import partial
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
    """Evaluate models on benchmarks, asking and grading only what is not stored yet.

    Args:
        models: Model ids. Default: all in evalsite.toml.
        benchmarks: Names of benchmarks or suites. Default: all in evalsite.toml.
        limit: Make a trial run on a seeded sample of this many questions per benchmark.
        repeats: How often to ask each question.
        settings: Keys of a `[models.ID]` entry. They override the entry, or replace a missing one.
        judge: The id of the model that judges answers or hosts games.
        judge_settings: Like `settings`, for the judge.
        again: Ask again although replies are stored.
        ids: With `again`, only these questions.
        statuses: With `again`, only answers with these statuses, such as "truncated".
        dry_run: Ask nothing, and only fill in the report's `estimate`.
        max_cost: Stop before this run spends more, in the site's currency.
        confirm: Called with the estimate before a large spend. Returns whether to go on.
        gpus: The GPUs for local models, such as "0-3", [0, 1] or "all".
        shard: Do only part `i` of `n` of the questions, as "i/n" or (i, n), from 0.
        db: A database to use in place of the board's results.db.
        directory: The board's folder.

    Returns:
        The run's report. An incomplete run does not raise, so check `complete`.
    """
    from evalsite.config.loading import load_config
    from evalsite.evaluate.loop import dry_run_report, evaluate
    from evalsite.evaluate.plan.options import RunOptions, Shard, read_again
    from evalsite.evaluate.plan.planning import plan_jobs
    from evalsite.evaluate.plan.retired import find_retired
    from evalsite.evaluate.plan.selection import choose_benchmarks, choose_judge, choose_models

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
    """Each model's current score on each benchmark, in each dimension or overall.

    Args:
        models: Only these models. Default: all.
        benchmarks: Only these benchmarks. Default: all.
        level: "benchmark" gives `Result`s. "dimension" and "overall" give `Summary`s.
        release: Read the scores that are frozen in this release.
        outdated: Include results that were run with other questions or settings than today's.
        db: A database to use in place of the board's results.db.
        directory: The board's folder.
    """
    from evalsite.board.selection import read_board, summaries_at
    from evalsite.config.loading import load_config

    if level not in ("benchmark", "dimension", "overall"):
        raise EvalsiteError(f'the level is {level!r}. Give "benchmark", "dimension" or "overall".')
    config, selected = load_config(directory, db), (_listed(models), _listed(benchmarks))
    board = read_board(config, *selected, release=release, outdated=outdated)
    return board.results() if level == "benchmark" else summaries_at(board, level)


def build(*, private: bool = False, directory: Folder = ".") -> Build:
    """Write the site to site/public/: every release, and today's results as a draft.

    Args:
        private: Write a preview that includes private models to site/preview/ instead.
        directory: The board's folder.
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
    """Freeze the draft from the last `build` as a release, and upload the site.

    Args:
        remote: The git remote or address, in place of that under `[publish]`.
        branch: The git branch, in place of that under `[publish]`.
        keep_published: If an earlier release has other numbers at the target than here, leave the
            target's copy and go on. Without this, such a clash raises `CheckFailed`.
        lift_takedowns: Show again what was removed from the published site, if this board's
            settings now allow it. Without this, a publish that would do so raises `CheckFailed`.
        offline: For a `command` target, trust the local copy of the last upload. Use it if the live
            site cannot be read, and nothing was ever published there from another folder.
        dry_run: Check everything, but freeze and upload nothing.
        directory: The board's folder.

    Returns:
        The release's name, the target, whether anything was uploaded, and what changes for readers.
    """
    from evalsite.config.loading import load_config
    from evalsite.publishing.targets.choosing import open_target
    from evalsite.publishing.upload.sending import publish_site

    config = load_config(directory)
    opened = partial(open_target, config, remote, branch, offline)
    return publish_site(
        config, opened, keep_published=keep_published, lift=lift_takedowns, dry_run=dry_run
    )


def _joined(numbers: str | int | Sequence[int], between: str) -> str:
    if isinstance(numbers, Sequence) and not isinstance(numbers, str):
        return between.join(map(str, numbers))
    return str(numbers)


def _listed(names: Names) -> list[str]:
    return [names] if isinstance(names, str) else list(names)
