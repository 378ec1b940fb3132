"""Finding lm-evaluation-harness's samples files, and turning samples into answers."""

import hashlib
import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from statistics import fmean
from string import ascii_uppercase
from typing import Any, NamedTuple

from rapidfuzz.distance import Prefix

from evalsite.core.grade import Grade
from evalsite.core.question import Question
from evalsite.errors import EvalsiteError
from evalsite.exchange.logs import fields
from evalsite.exchange.logs.fields import Json, short_hash
from evalsite.exchange.logs.files import json_lines, plain_name, read_head, read_json
from evalsite.exchange.logs.lm_eval.results import HarnessTask, ResultsFile, agree, timestamp_of
from evalsite.exchange.logs.logged_run import LoggedAnswer
from evalsite.util.files import shown_path
from runners import Message, Reply
from runners.conversation import user_message


@dataclass
class HarnessSample:
    """One question in an lm-eval samples file, which has a line for it under each filter."""

    line: dict[str, Any]
    values: dict[str, Any] = field(default_factory=dict)  # by "metric,filter"
    filtered: dict[str, Any] = field(default_factory=dict)  # by filter


class _Interaction(NamedTuple):
    context: Any
    reply: str
    extracted: str | None = None
    options: tuple[str, ...] = ()


class SampleFiles:
    """Finds and reads the samples files that belong to one lm-eval results file."""

    def __init__(self, results_file: Path, results: ResultsFile) -> None:
        self._file, self._results = results_file, results
        self._stamp = timestamp_of(results_file)

    def samples(self, task: HarnessTask) -> list[HarnessSample]:
        """A task's samples. Empty if the run logged none, or their file is gone."""
        name = f"samples_{task.name}_{self._stamp}.jsonl"
        if name in self._beside:
            return _read(self._beside[name], task)
        # Before 0.4.3 it is named after the model's arguments, and each run overwrites it.
        arguments = re.sub("[/=]", "__", str(self._results.config.get("model_args")))
        if earlier := self._beside.get(f"{arguments}_{task.name}.jsonl"):
            samples = _read(earlier, task)
            return samples if _gives_scores(samples, task) else []
        recorded = self._results.content.get("task_hashes", {}).get(task.name)
        return self._renamed(task, recorded) if recorded else []

    def _renamed(self, task: HarnessTask, recorded: str) -> list[HarnessSample]:
        """A task's samples from a renamed file, found by the hash that the results record."""
        files = [file for file, found in self._unclaimed.items() if found == recorded]
        read = {file: _read(file, task) for file in files}
        # The hash covers only the prompts, so the scores must tell different models' files apart.
        fitting = {file: each for file, each in read.items() if _gives_scores(each, task)}
        prefix = f"samples_{task.name}_"
        fitting = {f: each for f, each in fitting.items() if f.name.startswith(prefix)} or fitting
        if len({short_hash([s.line["resps"] for s in each]) for each in fitting.values()}) > 1:
            raise EvalsiteError(
                f"{shown_path(self._file)}: the samples of {task.name} could be those in "
                f"{' or '.join(file.name for file in fitting)}. Give each run a folder of its own, "
                "or the names that lm-eval gave the files."
            )
        return next(iter(fitting.values()), [])

    @cached_property
    def _beside(self) -> dict[str, Path]:
        found = self._file.parent.glob("*.jsonl*")
        # A link that leads nowhere is kept, to be refused as such. A plain file wins over its gzip.
        files = sorted((f for f in found if f.is_file() or not f.exists()), reverse=True)
        return {plain_name(file): file for file in files if plain_name(file).endswith(".jsonl")}

    @cached_property
    def _unclaimed(self) -> dict[Path, str]:
        """The samples files that no timestamp ties to another run, each with its task hash."""
        results = (f for f in self._file.parent.glob("*.json*") if plain_name(f).endswith(".json"))
        taken = set(map(timestamp_of, results)) - {self._stamp, None}
        return {
            file: _task_hash(file)
            for file in sorted(self._beside.values())
            if timestamp_of(file) in (None, self._stamp)
            or not (self._stamp or timestamp_of(file) in taken)
            if b'"doc_id"' in read_head(file)[:20]
        }


def _lines(file: Path) -> Iterable[Any]:
    """The rows of a samples file. Before 0.4.3 it is one JSON list, whatever its suffix."""
    return iter(read_json(file)) if read_head(file)[:1] == b"[" else json_lines(file)


def _task_hash(file: Path) -> str:
    whole = hashlib.sha256()
    for line in _lines(file):
        for key in ("doc_hash", "prompt_hash", "target_hash"):
            whole.update(line.get(key, "").encode())
    return whole.hexdigest()


def _gives_scores(samples: list[HarnessSample], task: HarnessTask) -> bool:
    """Whether the samples' means equal the scores that the results file has for the task."""
    for metric, score in task.scores.items():
        values = [sample.values[metric] for sample in samples if metric in sample.values]
        is_checked = task.declares_mean(metric) and all(isinstance(v, int | float) for v in values)
        if not values or (is_checked and not agree(fmean(values), score)):
            return False
    return True


def _read(file: Path, task: HarnessTask) -> list[HarnessSample]:
    pairs = [metric.rsplit(",", 1) for metric in task.metrics]
    filters = list(dict.fromkeys(filter_name for _, filter_name in pairs))
    samples: dict[int, HarnessSample] = {}
    seen: Counter[int] = Counter()
    for line in _lines(file):
        number = line["doc_id"]
        sample = samples.setdefault(number, HarnessSample(line))
        # Earlier versions name no filter, and write one after the other.
        filter_name = line.get("filter") or filters[seen[number] % len(filters)]
        seen[number] += 1
        sample.filtered[filter_name] = line["filtered_resps"]
        sample.values |= {
            f"{name},{of}": line[name] for name, of in pairs if of == filter_name and name in line
        }
    return list(samples.values())


def logged_answers(
    task: HarnessTask,
    samples: Sequence[HarnessSample],
    metric: str,
    measures: Sequence[str],
    *,
    is_subtask: bool,
) -> Iterator[LoggedAnswer]:
    """A task's samples as answers, graded by `metric`, with `measures` as secondary metrics."""
    for sample in samples:
        line, interaction = sample.line, _interaction(task, sample, metric)
        question = Question(
            id=f"{task.name}/{line['doc_id']}" if is_subtask else str(line["doc_id"]),
            text=_question_text(task, line["doc"]),
            reference=_reference(task, line, interaction.options),
            category=task.name if is_subtask else "all",
            options=interaction.options,
            withheld=fields.has_canary(line["doc"]),
            details={"doc": short_hash(line["doc"])},
        )
        numbers = fields.numbers_in(sample.values)
        measured = fields.given(numbers, measures)
        score, extracted = numbers.get(metric), interaction.extracted
        grade = None if score is None else Grade(score, extracted=extracted, measures=measured)
        prompt = _prompt(interaction.context)
        yield LoggedAnswer(question, prompt=prompt, turns=[Reply(interaction.reply)], grade=grade)


def _question_text(task: HarnessTask, doc: Any) -> str:
    """A question's text: the dataset fields named in the task's template, which is never run."""
    if not isinstance(doc, Mapping):
        return _as_text(doc)
    template = str(task.config.get("doc_to_text") or "")
    is_function = template.startswith("def ")
    code = template if is_function else " ".join(re.findall(r"\{[{%][^{}]*", template))
    words = [template, *re.findall(r"\w+", code)]
    named = {word: doc[word] for word in words if word in doc}
    is_text = any(isinstance(value, str) for value in named.values())
    shown = named if is_text else {name: doc[name] for name in sorted(doc)}
    if len(shown) == 1:
        return _as_text(*shown.values())
    return "\n".join(f"{name}: {_as_text(value)}" for name, value in shown.items())


def _as_text(value: Any) -> str:
    return fields.without_memory_addresses(fields.as_text(value))


def _reference(task: HarnessTask, line: Json, options: Sequence[str]) -> str:
    target, name = str(line["target"]), task.config.get("doc_to_target")
    # The log's target is always text, but only a number in the data is an option's position.
    is_text = isinstance(name, str) and isinstance(line["doc"].get(name), str) if options else True
    if not is_text and re.fullmatch(r"\d{1,9}|\[\d{1,9}(, \d{1,9})*\]", target):
        positions = [int(number) for number in re.findall(r"\d+", target)]
        if max(positions) < len(options):
            return ", ".join(map(_letter, positions))
    return _letter(options.index(target.strip())) if target.strip() in options else target


def _letter(position: int) -> str:
    before, last = divmod(position, len(ascii_uppercase))
    return (_letter(before - 1) if before else "") + ascii_uppercase[last]


def _prompt(context: Any) -> list[Message]:
    if isinstance(context, list) and len(context) == 1:
        context = context[0]
        with suppress(ValueError, TypeError, KeyError):
            return [fields.read_message(m["role"], m.get("content")) for m in json.loads(context)]
    return [user_message(_as_text(context))]


def _interaction(task: HarnessTask, sample: HarnessSample, metric: str) -> _Interaction:
    """A sample's prompt and reply. Log-likelihoods are written out as the reply's text."""
    arguments, responses = sample.line["arguments"], sample.line["resps"]
    if isinstance(arguments, Mapping):
        arguments = [list(request.values()) for request in arguments.values()]
    name, filter_name = metric.rsplit(",", 1)
    kind, first = task.config.get("output_type"), responses[0][0]
    if kind == "loglikelihood_rolling":
        return _Interaction(arguments[0][0], f"Log-likelihood of the text: {float(first):.4f}")
    if isinstance(first, str):
        replies = [str(reply) for request in responses for reply in request]
        if len(replies) > 1 and any(replies):
            replies = [f"Reply {n} of {len(replies)}:\n{r}" for n, r in enumerate(replies, 1)]
        extracted = sample.filtered.get(filter_name)
        text = "\n\n".join(filter(None, replies))
        return _Interaction(arguments[0][0], text, _as_text(extracted[0]) if extracted else None)
    if len(arguments) == 1:
        is_greedy = "yes" if str(first[1]) == "True" else "no"
        text = f"{arguments[0][1]}\n\nLog-likelihood: {float(first[0]):.4f}"
        return _Interaction(arguments[0][0], f"{text}\nThe likeliest continuation: {is_greedy}")
    return _choice(task, name, arguments, [float(request[0][0]) for request in responses])


def _choice(
    task: HarnessTask, metric: str, requests: Sequence[Any], likelihoods: list[float]
) -> _Interaction:
    """A multiple-choice sample as a transcript: the options' log-likelihoods and the choice."""
    contexts, texts = [request[0] for request in requests], [request[1] for request in requests]
    count = len(texts)
    if contexts[0] and not any(contexts[count // 2 :]):
        count //= 2  # for mutual information, each option is also asked without the context
    contexts, texts = contexts[:count], texts[:count]
    has_one_context = all(context == contexts[0] for context in contexts)
    if has_one_context:
        context, shown = contexts[0], [text.strip() for text in texts]
    else:
        # The options are mixed with the model's chat template, so they stay out of the question.
        contexts = [_as_text(each) for each in contexts]
        shared = Prefix.similarity(min(contexts), max(contexts))
        context = re.sub(r"(?<=\s)\S+\Z", "", contexts[0][:shared])
        shown = [each[len(context) :] + text for each, text in zip(contexts, texts, strict=True)]
    lines = [f"{_letter(n)}. {text}: {likelihoods[n]:.4f}" for n, text in enumerate(shown)]
    reply = "\n".join(["Log-likelihoods", *lines])
    is_comparable = has_one_context or metric == "acc"
    option_scores = _option_scores(task, metric, texts, likelihoods) if is_comparable else []
    chosen = _letter(option_scores.index(max(option_scores))) if option_scores else None
    reply += f"\n\nChosen by {metric}: {chosen}" if chosen else ""
    return _Interaction(context, reply, chosen, tuple(shown) if has_one_context else ())


def _option_scores(
    task: HarnessTask, metric: str, texts: Sequence[str], likelihoods: list[float]
) -> list[float]:
    """Each option's score under this metric, of which the highest is chosen. Empty if unknown."""
    if task.config.get("process_results"):
        return []
    own, alone = likelihoods[: len(texts)], likelihoods[len(texts) :]
    delimiter = task.config.get("target_delimiter", " ")
    if all(text.startswith(delimiter) for text in texts):  # under a chat template there is none
        texts = [text.removeprefix(delimiter) for text in texts]
    if metric in ("acc_norm", "acc_bytes") and all(texts):
        sizes = [len(t if metric == "acc_norm" else t.encode(errors="replace")) for t in texts]
        return [value / size for value, size in zip(own, sizes, strict=True)]
    if metric == "acc_mutual_info" and alone:
        return [value - base for value, base in zip(own, alone, strict=True)]
    return own if metric == "acc" else []
