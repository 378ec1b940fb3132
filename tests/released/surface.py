"""The public names and the stored texts, a line each.

To pin new ones: python -m tests.released.surface
"""

from inspect import get_annotations, isclass, isfunction, signature
from pathlib import Path
from typing import get_args

import click
from pydantic import BaseModel

import evalsite
from evalsite.benchmarks.registry import BUILT_IN, KINDS, SUITES, benchmark_class
from evalsite.cli import main
from evalsite.config.benchmarks import _IMPORTED_KEYS, ImportedEntry
from evalsite.config.loading import _ConfigFile
from evalsite.config.schema import BenchmarkEntry, ModelEntry
from evalsite.core.bilingual import PLACEHOLDER
from evalsite.site.i18n.declarations import declarations
from runners import RUNNERS, runner_class
from runners.api.providers import providers

PINNED = Path(__file__).with_name("surface.txt")
# The rest of these types is private. docs/guides/plugins.md and docs/reference/python.md describe
# what is here.
MEMBERS = {
    "Answer": "text finish_reason outcome tool_calls logprobs",
    "Benchmark": "tool_definitions continuations_to_score "
    "questions grade title dimension transcripts content_note Entry prompt sampling "
    "scoring judge_use attempt grader methodology prepare check_ready close forfeit_measures",
    "Build": "folder release is_draft news",
    "Chat": "say ask tools give_result",
    "Estimate": "cost currency demands",
    "Grade": "score status label extracted reasons measures",
    "Judge": "verdict",
    "Mean": "name title measure factor bounds by_category is_detail",
    "MeasureRatio": "name title numerator denominator factor by_category is_detail",
    "Message": "role content tool_calls tool_call_id provider_data",
    "Methodology": "measures grading formula sources departures",
    "Publication": "release target uploaded retracted latest news",
    "Question": "id text reference category language options cluster tags sources withheld details",
    "Reply": "text finish_reason reasoning prompt_tokens completion_tokens served_model latency "
    "tool_calls provider_data logprobs",
    "Request": "messages sampling tools continuations",
    "Runner": "ask Settings access identity check_setup check_service start stop "
    "takes_tools score_continuations",
    "RunReport": "complete answers graded results replies judge_replies cost currency "
    "cost_is_exact stopped_by_max_cost estimate",
    "Scale": "low high factor",
    "Scoring": "scale metrics vote",
    "Source": "title credit licence url",
    "Summary": "model dimension score low high complete parts",
    "ToolCall": "id name arguments",
}
PRIVATE_PARAMETERS = ("self", "shown")


def surface():
    return {*_commands(main, "evalsite"), *_settings(), *_python(), *_texts()}


def pinned():
    return set(PINNED.read_text(encoding="utf-8").splitlines())


def _commands(command, line):
    yield line
    arguments = [each for each in command.params if isinstance(each, click.Argument)]
    for place, argument in enumerate(arguments, 1):
        yield f"{line} ARGUMENT_{place}" + "..." * (argument.nargs == -1)
    for option in (each for each in command.params if isinstance(each, click.Option)):
        values = getattr(option.type, "choices", ["" if option.is_flag else "VALUE"])
        for flag in (*option.opts, *option.secondary_opts):
            yield from (f"{line} {flag} {value}".strip() for value in values)
    for name, below in getattr(command, "commands", {}).items():
        yield from _commands(below, f"{line} {name}")


def _settings():
    shared = set(_keys(BenchmarkEntry))
    tables = {"": _keys(_ConfigFile), "models.ID.": _keys(ModelEntry), "benchmarks.NAME.": shared}
    tables["benchmarks.IMPORTED."] = set(_keys(ImportedEntry)) & set(_IMPORTED_KEYS)
    for name in RUNNERS:
        tables[f"runner {name}: "] = _keys(runner_class(name).Settings)
    for name in (*BUILT_IN, *KINDS):
        tables[f"kind {name}: "] = set(_keys(benchmark_class("any", name).Entry)) - shared
    for prefix, keys in tables.items():
        yield from (f"setting {prefix}{key}" for key in keys)
    yield from (f"setting kind {name}" for name in (*BUILT_IN, *KINDS, *SUITES))
    yield from (f"setting provider {name}" for name in providers())


def _keys(annotation):
    if isclass(annotation) and issubclass(annotation, BaseModel):
        for name, field in annotation.model_fields.items():
            yield (key := field.alias or name)
            yield from (f"{key}.{below}" for below in _keys(field.annotation))
    for part in get_args(annotation):
        yield from _keys(part)


def _python():
    for name in evalsite.__all__:
        public = getattr(evalsite, name)
        yield from _with_parameters(f"python evalsite.{name}", public)
        declared = {key for kind in getattr(public, "__mro__", ()) for key in get_annotations(kind)}
        for member in MEMBERS.get(name, "").split():
            if member in declared or hasattr(public, member):
                found = getattr(public, member, None)
                yield from _with_parameters(f"python evalsite.{name}.{member}", found)


def _texts():
    """Frozen releases and stored grades hold these, so each must keep a translation."""
    return (f"text {each.scope}: {PLACEHOLDER.sub('{}', each.english)}" for each in declarations())


def _with_parameters(line, public):
    yield line
    if isfunction(public):
        for place, parameter in enumerate(signature(public).parameters.values()):
            how = "keyword" if parameter.kind is parameter.KEYWORD_ONLY else place
            if parameter.name not in PRIVATE_PARAMETERS:
                yield f"{line}({how}: {parameter.name})"


if __name__ == "__main__":
    PINNED.write_text(
        "".join(f"{line}\n" for line in sorted(pinned() | surface())), encoding="utf-8"
    )
