"""The commands that show results: `scores`, `answers` and `compare`."""

from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING

import click

from evalsite.cli import completion, options
from evalsite.cli.output.terminal import (
    NO_RESULTS,
    number,
    print_csv,
    print_json,
    print_table,
    say,
    signed,
)
from evalsite.core.grade import STATUSES
from evalsite.util.text import excerpt, numbered_lines, rounded

if TYPE_CHECKING:
    from evalsite.board.compute.comparison import Difference
    from evalsite.board.releases.view import Transcript


@click.command()
@options.models
@options.benchmarks
@options.level
@options.release
@click.option("--all", "outdated", is_flag=True, help="Add the outdated results.")
@options.database
@options.output_format("table", "json", "csv")
@click.pass_obj
def scores(
    directory: Path,
    models: list[str],
    benchmarks: list[str],
    level: str,
    release: str | None,
    outdated: bool,
    db: Path | None,
    output_format: str,
) -> None:
    """Show the scores and ranks."""
    from evalsite.board.selection import read_board
    from evalsite.cli.output.scores import print_scores

    config = options.load_config(directory, db)
    board = read_board(config, models, benchmarks, release=release, outdated=outdated)
    print_scores(config, board, level, output_format, is_selected=bool(models or benchmarks))


@click.command()
@options.models
@options.benchmarks
@options.statuses(f"Only answers with this status: {', '.join(STATUSES)}.")
@options.ids("This question, in full.")
@options.database
@options.output_format("table", "jsonl")
@click.pass_obj
def answers(
    directory: Path,
    models: list[str],
    benchmarks: list[str],
    statuses: list[str],
    ids: list[str],
    db: Path | None,
    output_format: str,
) -> None:
    """Show single answers and their transcripts."""
    from evalsite.board.selection import read_answers

    config, found, rows = options.load_config(directory, db), 0, []
    for answer in read_answers(config, models, benchmarks, statuses=statuses, ids=ids):
        found += 1
        if output_format == "jsonl":
            print_json(answer.model_dump())
        elif ids:
            say(_in_full(answer))
        else:
            rows.append(_in_brief(answer))
    if rows:
        header = ["Model", "Benchmark", "Id", "Status", "Score", "Reference", "Read as", "Reply"]
        print_table(header, rows, {"Score"})
    if not found:
        click.echo("No answers match.", err=True)


def _in_brief(answer: "Transcript") -> list[str]:
    from evalsite.grading.conversation import call_text

    calls = map(call_text, answer.tool_calls)
    reply = answer.reply or " ".join(f"{logprob:.2f}" for logprob in answer.logprobs)
    return [
        answer.model,
        answer.benchmark,
        answer.id + (f" #{answer.repeat}" if answer.repeat else ""),
        answer.status,
        "-" if answer.score is None else f"{answer.score:g}",
        excerpt(answer.reference, 20),
        excerpt(_read_as(answer), 20),
        excerpt(answer.error or " ".join([*calls, reply]).strip(), 60),
    ]


def _read_as(answer: "Transcript") -> str:
    is_brief = answer.extracted and "\n" not in answer.extracted.strip()
    return (answer.extracted if is_brief else answer.label or answer.extracted) or ""


def _in_full(answer: "Transcript") -> str:
    from evalsite.board.results.readable import readable_arguments, tools_text

    lines = [f"=== {answer.model} on {answer.benchmark}, question {answer.id} ({answer.category})"]
    if answer.tools:
        lines += ["--- tools", tools_text(answer.tools)]
    for at, turn in enumerate(answer.transcript):
        is_given = turn.role == "assistant" and at < answer.given_turns
        role: str = "assistant, given" if is_given else turn.role
        if turn.reasoning:
            lines += [f"--- {role}, reasoning", turn.reasoning]
        if turn.role == "tool" and (behind := answer.call_behind(turn)):
            role += f", result of {behind['name']} ({behind['id']})"
        if answer.logprobs and at == len(answer.transcript) - 1:
            lines.append("--- log-probabilities")
            lines += [f"{logprob:9.3f}  {option}" for option, logprob in answer.scored_options]
        elif turn.content or not turn.tool_calls:
            lines += [f"--- {role}", turn.content]
        for call in turn.tool_calls:
            arguments = readable_arguments(call)
            mark = "" if arguments else ", with arguments that are not a valid JSON object"
            lines.append(f"--- {role}, calls {call['name']} ({call['id']}){mark}")
            lines.append(arguments or call["arguments"])
    if answer.baseline_reply:
        lines += ["--- the baseline's reply", answer.baseline_reply]
    lines.append("---")
    if answer.criteria and answer.shown_reference == answer.reference:
        lines.append(f"Criteria: {numbered_lines(answer.criteria)}")
    if answer.json_schema:
        lines.append(f"Schema: {answer.json_schema}")
    for field in ("reference", "status", "score", "label", "extracted", "rule", "reasons", "error"):
        if (value := getattr(answer, field)) is not None:
            lines.append(f"{field.capitalize()}: {format(value, 'g' if field == 'score' else '')}")
    return "\n".join(lines) + "\n"


@click.command()
@click.argument("a", shell_complete=completion.models)
@click.argument("b", shell_complete=completion.models)
@options.benchmarks
@options.release
@options.database
@options.output_format("table", "json", "csv")
@click.pass_obj
def compare(
    directory: Path,
    a: str,
    b: str,
    benchmarks: list[str],
    release: str | None,
    db: Path | None,
    output_format: str,
) -> None:
    """Show the paired difference of two models: A minus B.

    JSON also lists the questions on which each did better. A sweep's name stands for each of its
    checkpoints.
    """
    from evalsite.board.selection import read_differences

    found = read_differences(options.load_config(directory, db), a, b, benchmarks, release=release)
    if output_format == "json":
        print_json([each.model_dump() for each in found], indent=2)
    elif output_format == "csv":
        print_csv([each.model_dump(exclude={"scale"}) | _wins(each) for each in found])
    else:
        numbers = ["A", "B", "A - B", "p", "A better", "B better"]
        header = ["Table", *numbers[:3], "95% interval", *numbers[3:], "Verdict"]
        for (first, second), of_pair in groupby(found, key=lambda each: (each.a, each.b)):
            say(f"A is {first}, and B is {second}.")
            print_table(header, map(_cells, of_pair), numbers)
    if not found:
        click.echo(NO_RESULTS, err=True)


def _wins(found: "Difference") -> dict[str, int | None]:
    sides = {"a_better": found.a_better, "b_better": found.b_better}
    return {name: None if ids is None else len(ids) for name, ids in sides.items()}


def _cells(found: "Difference") -> list[str]:
    decimals, p_value = found.scale.decimals, found.p_value
    ends = [signed(end, decimals) for end in (found.low, found.high) if end is not None]
    return [
        f"{found.name} (dimension)" if found.level == "dimension" else found.name,
        number(found.score_a, decimals),
        number(found.score_b, decimals),
        signed(found.difference, decimals),
        " to ".join(ends),
        "-" if p_value is None else "<0.001" if p_value < 0.001 else rounded(p_value, 3),
        *("" if count is None else f"{count:,}" for count in _wins(found).values()),
        _verdict(found),
    ]


def _verdict(found: "Difference") -> str:
    from evalsite.stats.ranks import SIGNIFICANCE

    if found.difference is None or found.p_value is None:
        return f"not comparable ({found.incomparable_reason})"
    ahead = f"{found.a if found.difference > 0 else found.b} is ahead"
    if found.differs:
        return ahead
    if found.p_value <= SIGNIFICANCE:
        return f"{ahead} as a pair, but not under the table's correction for all pairs"
    return "cannot be told apart"
