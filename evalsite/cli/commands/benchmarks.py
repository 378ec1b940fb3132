"""Commands about benchmarks: `benchmarks`, `prepare`, `preview`, `prompts` and `refresh`."""

import json
import logging
import os
from pathlib import Path

import click

from evalsite.cli import completion, options
from evalsite.cli.output.terminal import command_for, print_csv, print_json, print_table, say
from evalsite.errors import EvalsiteError
from evalsite.util.board_files import CONFIG_NAME
from evalsite.util.text import excerpt

_FIRST_FEW = 3
_USUAL_SHARE = 0.5

log = logging.getLogger(__name__)


@click.command()
@click.pass_obj
def benchmarks(directory: Path) -> None:
    """List the configured, built-in and installed benchmarks."""
    from evalsite.benchmarks.registry import built_ins_by_dimension
    from evalsite.evaluate.plan.selection import choose_benchmarks
    from evalsite.plugins.loading import BENCHMARK

    config = options.load_config(directory)
    kinds = {entry.kind for entry in config.benchmarks.values()}
    installed = [name for name in BENCHMARK.installed() if name not in kinds]
    rows = []
    for name in dict.fromkeys([*config.benchmarks, *built_ins_by_dimension(), *installed]):
        try:
            (chosen,) = choose_benchmarks(config, [name], download=False)
            benchmark = chosen.benchmark
            measures = benchmark.methodology().measures
        except EvalsiteError as error:  # one broken plugin must not hide the rest
            log.warning("%s cannot be used. %s", name, error)
            continue
        rows.append(
            [
                benchmark.name,
                benchmark.entry.dimension or benchmark.dimension or "",
                benchmark.entry.kind or "built-in",
                "yes" if benchmark.name in config.benchmarks else "no",
                chosen.judge.id if chosen.judge else "none" if benchmark.wants_judge() else "",
                excerpt(measures.split(". ")[0].rstrip("."), 100),
            ]
        )
    print_table(["Name", "Dimension", "Kind", "Configured", "Judge or host", "Measures"], rows)


@click.command()
@click.argument("names", metavar="[BENCHMARK]...", nargs=-1, shell_complete=completion.benchmarks)
@options.models
@click.pass_obj
def prepare(directory: Path, names: list[str], models: list[str]) -> None:
    """Download data and weights, and build environments, ahead of a run.

    By default for all configured benchmarks and models; otherwise for those that are named. A
    benchmark includes its judge. What is already there is not done again.
    """
    from evalsite.evaluate.plan.screening import prepare_benchmark
    from evalsite.evaluate.plan.selection import choose_benchmarks, choose_models
    from evalsite.plugins.runner import make_runner
    from runners import ModelUnusable

    config = options.load_config(directory)
    if not (names or models or config.benchmarks):
        raise click.UsageError("Name a benchmark; `evalsite benchmarks` lists them.")
    wanted = []
    if models or (not names and any(model.entry.evaluate for model in config.models.values())):
        wanted = choose_models(config, models, {})
    for chosen in choose_benchmarks(config, names) if names or not models else ():
        say(f"{chosen.benchmark.name} is ready: {prepare_benchmark(chosen.questions)}.")
        wanted += filter(None, [chosen.judge])
    for model in {model.id: model for model in wanted}.values():
        if (runner := make_runner(model, config)).local:
            try:
                runner.prepare()
            except ModelUnusable as error:
                raise EvalsiteError(f"{model.id}: {error}") from None
            say(f"{model.id} is ready: its weights are on this machine.")


@click.command()
@options.benchmarks
@options.limit
@options.output_format("jsonl", "csv")
@click.pass_obj
def prompts(directory: Path, benchmarks: list[str], limit: int | None, output_format: str) -> None:
    """Print the prompts, for a model that has only a chat page.

    Fill in each `reply`, and `tool_calls` where a row offers tools. Then name the file in a model
    with runner = "replay".
    """
    from evalsite.evaluate.id_tracking.reply_files import record_printed_ids
    from evalsite.evaluate.plan.protocol import define_protocol
    from evalsite.evaluate.plan.selection import choose_benchmarks
    from runners.replay import cells_to_fill

    config = options.load_config(directory)
    selected = choose_benchmarks(config, benchmarks)
    rows = [
        {"benchmark": chosen.benchmark.name, "id": posed.question.id}
        | cells_to_fill(posed.prompt, posed.tools)
        for chosen in selected
        for posed in define_protocol(chosen.questions, limit, judge=None)[0].questions
    ]
    # A built-in's rows never move.
    for questions in (each.questions for each in selected if each.benchmark.entry.kind):
        record_printed_ids(config, questions)
    if output_format == "csv":
        print_csv(rows)
    else:
        for row in rows:
            print_json(row)


@click.command()
@click.argument(
    "name",
    metavar="[BENCHMARK|FILE]",
    required=False,
    shell_complete=completion.benchmarks_or_files,
)
@options.ids("Show this question.")
@options.option(
    "--kind KIND", "The kind of a file's rows that name none.", complete=completion.kinds
)
@options.option("--encoding NAME", "That file's encoding, where the guess is wrong.")
@click.pass_obj
def preview(
    directory: Path, name: str | None, ids: list[str], kind: str | None, encoding: str | None
) -> None:
    """Show how questions were read, and exactly what a model will be sent.

    By default for all configured benchmarks. It needs no model. For a file, it also
    prints the entry that puts the file on the board.
    """
    from evalsite.benchmarks.registry import MIXED
    from evalsite.cli.output import previewing
    from evalsite.evaluate.plan.selection import choose_benchmarks
    from evalsite.tabular.reader import TABLE_SUFFIX

    config = options.load_config(directory)
    is_file = name and name not in config.benchmarks and TABLE_SUFFIX.search(name)
    if name is not None and (kind is not None or is_file) and name not in config.benchmarks:
        previewing.print_file(Path(name), kind or MIXED, encoding, config, ids or _FIRST_FEW)
    elif kind is not None:
        raise click.UsageError("--kind goes with the path of a file.")
    elif encoding is not None:
        raise click.UsageError("--encoding goes with the path of a file.")
    elif name is None and not config.benchmarks:
        raise EvalsiteError(f"{CONFIG_NAME} lists no benchmark. Name one, or a file with --kind.")
    else:
        chosen = choose_benchmarks(config, [name] if name else [])
        if ids and len(chosen) > 1:
            raise click.UsageError("--id needs one benchmark. Name it.")
        for each in chosen:
            previewing.print_benchmark(each.questions, ids or _FIRST_FEW)


@click.command()
@click.argument("benchmark", shell_complete=completion.benchmarks)
@options.option(
    "--pool FILE",
    "New questions to draw from.  [default: those of the benchmark that were never asked]",
    type=options.PATH,
)
@options.option(
    "--retire SHARE",
    f"How much of each category to replace.  [default: {_USUAL_SHARE}]",
    type=click.FloatRange(0, 1, min_open=True),
)
@options.option(
    "--hardest N",
    "Instead, keep the N questions that the stored models most often fail.",
    type=options.POSITIVE,
)
@options.seed
@options.output(
    "FILE", "The new edition.  [default: NAME-edition-N.jsonl, beside the present file]"
)
@click.pass_obj
def refresh(
    directory: Path,
    benchmark: str,
    pool: Path | None,
    retire: float | None,
    hardest: int | None,
    seed: int,
    output: Path | None,
) -> None:
    """Make the next edition of a question set.

    It writes a new file, and says which line of evalsite.toml puts that in use.
    """
    from evalsite.refresh.edition import keep_hardest, renew

    if hardest and (pool or retire):
        raise click.UsageError("--hardest draws nothing new. Leave out --pool and --retire.")
    config = options.load_config(directory)
    if hardest:
        made = keep_hardest(config, benchmark, hardest, seed, output)
    else:
        made = renew(config, benchmark, pool, retire or _USUAL_SHARE, seed, output)
    path = Path(os.path.relpath(made.path, config.root)).as_posix()
    lines = [
        f"Wrote {path}: {made.summary}.",
        f"In the entry of {made.benchmark} in {CONFIG_NAME}, set:",
        f"  {made.key} = {json.dumps(path, ensure_ascii=False)}",
        *(f"  and remove {key}" for key in made.outdated_keys),
        f"Next: {command_for(directory, 'run')}",
    ]
    say("\n".join(lines))
