"""Results of lm-evaluation-harness up to 0.3, which have figures and no samples."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from evalsite.exchange.logs.fields import Json, as_number, short_hash
from evalsite.exchange.logs.lm_eval.origin import config_of
from evalsite.exchange.logs.lm_eval.scales import is_usually_lower_better, scoring_of
from evalsite.exchange.logs.logged_run import LoggedRun

# The file declares no order of metrics, so the score is the first of these that a task has.
_USUAL_SCORES = (
    *("acc", "multiple_choice_grade", "exact_match", "em", "exact", "mc2", "f1", "bleu"),
    *("bleu_acc", "pct_stereotype", "ppl", "word_perplexity"),
)


def is_format_0_3(content: Json) -> bool:
    """Later versions name each metric with its filter, after a comma."""
    keys = (key for figures in _tasks(content).values() for key in figures)
    return "configs" not in content and not any("," in key for key in keys)


def figure_runs(content: Json, blank: LoggedRun, wanted: Sequence[str]) -> Iterator[LoggedRun]:
    """A run for each task. `blank` has what they share."""
    config = config_of(content)
    for task, logged in _tasks(content).items():
        figures = {
            name: number
            for name, value in logged.items()
            if not name.endswith("_stderr") and (number := as_number(value)) is not None
        }
        others = sorted(figures, key=lambda name: (is_usually_lower_better(name), name))
        metric = next((m for m in (*wanted, *_USUAL_SCORES, *others) if m in figures), "none")
        version = (content.get("versions") or {}).get(task)
        description = (config.get("description_dict") or {}).get(task)
        yield replace(
            blank,
            task=task,
            task_version=None if version is None else str(version),
            metric=metric,
            printed=figures.get(metric),
            is_limited=bool(config.get("limit")),
            setup={
                "n_shot": config.get("num_fewshot"),
                "limit": config.get("limit"),
                "prompt": description and short_hash(description),
            },
            scoring=scoring_of(task, metric),
            lower_is_better=is_usually_lower_better(metric),
        )


def _tasks(content: Json) -> Json:
    """BigScience's fork has a task for each prompt, in a table of its own."""
    tasks: Json = content.get("table_results") or content["results"]
    return tasks
