"""The sums as a task of Inspect's."""

from inspect_ai import Task, task
from inspect_ai.dataset import FieldSpec, json_dataset
from inspect_ai.scorer import match
from inspect_ai.solver import generate


@task
def sums(file):
    questions = json_dataset(file, FieldSpec(input="question", target="answer"))
    return Task(dataset=questions, solver=generate(), scorer=match("exact"))
