"""Makes the logs in inspect/ with the real tool and scripted models. No request leaves Python.

Run it with a Python that has inspect-ai==0.3.298: `python tests/peer_logs/make_inspect.py`.
"""

import asyncio
import gzip
import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
import zipfile
from collections import Counter
from pathlib import Path
from random import Random

import inspect_ai
from inspect_ai import Epochs, Task, task, task_with
from inspect_ai.agent import AgentSubmit, react
from inspect_ai.dataset import MemoryDataset, Sample
from inspect_ai.log import (
    HeadlineMetric,
    ProvenanceData,
    invalidate_samples,
    read_eval_log,
    write_eval_log,
)
from inspect_ai.model import (
    ChatMessageAssistant,
    ChatMessageUser,
    ContentImage,
    ContentReasoning,
    ContentText,
    ModelAPI,
    ModelOutput,
    ModelUsage,
    get_model,
    modelapi,
)
from inspect_ai.model._call_tools import parse_tool_call
from inspect_ai.scorer import (
    SampleScore,
    Score,
    accuracy,
    aggregate,
    choice,
    grouped,
    includes,
    match,
    mean,
    metric,
    model_graded_qa,
    scorer,
    stderr,
)
from inspect_ai.solver import generate, multiple_choice, system_message, use_tools
from inspect_ai.tool import tool

LOGS = Path(__file__).resolve().parent / "inspect"
KEY = "sk-" + "planted0" * 4
FOLDER = "/home/planted/private"
SERVER = "https://planted.example/v1"
PIXEL = "data:image/gif;base64,R0lGODlhAQABAAAAACH5BAEKAAEALAAAAAABAAEAAAICTAEAOw=="
LONG_SYSTEM = "You add whole numbers, and you write nothing but the result. " * 3
# These are kept compressed, to save room.
AS_JSON = {"sums-weak", "sums-tolerated", "epochs-mean", "epochs-max-error", "scorers-error"}
AS_JSON |= {"grouped-error", "choices-weak", "judged-silent", "no-mean"}
PAIRS = [(11, 1), (12, 2), (13, 3), (14, 4)]


@modelapi(name="scripted")
class Scripted(ModelAPI):
    """`good` misses the last sum. `weak` misses the last two, and the second at every other try."""

    def __init__(self, model_name, base_url=None, api_key=None, config=None, **_):
        super().__init__(model_name, base_url, api_key, [], config)
        self.tries = Counter()

    async def generate(self, input, tools, tool_choice, config):
        output = await self.output(input, tools)
        output.usage = ModelUsage(
            input_tokens=10 * len(input), input_tokens_cache_read=5, output_tokens=3
        )
        return output

    async def output(self, messages, tools):
        name, trouble = self.model_name, os.environ["TROUBLE"]
        asked = [message.text for message in messages if message.role == "user"][-1]
        if name == "judge":
            given, wanted = re.findall(r"\d+", asked)
            verdict = "GRADE: C" if given == wanted else "GRADE: I"
            silent = wanted == "16" and trouble == "judge"
            return ModelOutput.from_content(name, "Who knows." if silent else verdict)
        left, right = map(int, re.search(r"(\d+) plus (\d+)", asked).groups())
        self.tries[right] += 1
        if right == 3 and trouble == "error":
            raise RuntimeError(f"{SERVER} refused the key {KEY} from {FOLDER}/keys.txt")
        if right == 3 and trouble == "kill":
            await asyncio.sleep(1)
            os._exit(0)
        if right == 3 and trouble == "interrupt":
            signal.raise_signal(signal.SIGINT)
            await asyncio.sleep(30)
        wrong = right == 4 or (name == "weak" and right == 3)
        wrong |= name == "weak" and right == 2 and self.tries[right] % 2 == 0
        result = left + right + wrong
        if name == "clumsy":
            return clumsy(messages, left, right)
        if tools and (messages[-1].role != "tool" or right == 4):
            return ModelOutput.for_tool_call(name, "add", {"left": left, "right": right})
        if option := re.search(rf"([A-Z])\) {result}", asked):
            return ModelOutput.from_content(name, f"Counting gives it.\nANSWER: {option[1]}")
        content = [ContentReasoning(reasoning=f"Start at {left}."), ContentText(text=str(result))]
        return ModelOutput.from_content(name, content, "max_tokens" if right == 4 else "stop")


def clumsy(messages, left, right):
    """Makes two calls at once, of which one is not JSON, and then submits the other's result."""
    if messages[-1].role == "tool":
        return ModelOutput.for_tool_call("clumsy", "submit", {"answer": messages[-2].text})
    output = ModelOutput.from_content("clumsy", "Let me see.", "tool_calls")
    written = [f'{{"left": {left}, "right": {right}}}', '{"left": eleven']
    output.message.tool_calls = [parse_tool_call(f"c{n}", "add", a) for n, a in enumerate(written)]
    return output


def samples(**fields):
    return [
        Sample(
            **{
                "id": f"s{right}",
                "input": f"Give {left} plus {right}.",
                "target": str(left + right),
                "metadata": {"size": "small" if right == 1 else "large", "page": right // 3},
            }
            | {name: make(left, right) for name, make in fields.items()}
        )
        for left, right in PAIRS
    ]


@task
def sums(notes=f"{FOLDER}/notes.txt", api_key=KEY):
    steps = [system_message(LONG_SYSTEM), generate()]
    return Task(dataset=samples(), solver=steps, scorer=match(location="exact"), version=2)


def variant(name, **changes):
    return task_with(sums(), name=name, **changes)


def choices(name, shuffle_data=None, **options):
    dataset = MemoryDataset(
        samples(
            id=lambda *_: None,
            choices=lambda left, right: [str(left + right + off) for off in (0, 1, 2)],
            target=lambda *_: "A",
        )
    )
    if shuffle_data:
        dataset.shuffle(shuffle_data)
        dataset.shuffle_choices(shuffle_data)
    template = "{question}\n{choices}\nEnd with ANSWER: and a letter."
    steps = multiple_choice(template=template, **options)
    return variant(name, dataset=dataset, solver=steps, scorer=choice())


def judged():
    judge = get_model("scripted/judge", base_url=SERVER, note=KEY)
    wording = {"template": "Is {answer} {criterion}? {instructions}", "instructions": "Grade it."}
    return variant("judged", scorer=model_graded_qa(model=judge, **wording))


@task
def by_size():
    metrics = [grouped(accuracy(), "size", all="groups"), stderr(cluster="page")]
    return Task(dataset=samples(), scorer=match(), metrics=metrics, name="grouped")


@metric
def worst():
    def lowest(scores: list[SampleScore]):
        return min(each.score.as_float() for each in scores)

    return lowest


def scorer_of(name, values, metrics):
    async def score(state, target):
        return Score(value=values[int(state.sample_id[1:]) - 1])

    return scorer(name=name, metrics=metrics)(lambda: score)()


def scorers():
    parts = [{"right": "C", "steps": 2}, {"right": "I", "steps": 5}] * 2
    return variant(
        "scorers",
        scorer=[
            scorer_of("letters", ["C", "P", "N", "I"], [accuracy()]),
            scorer_of("words", ["Yes", "no", "0.25", "unheard of"], [accuracy()]),
            scorer_of("plain", [True, False, 0.75, 1], [worst(), mean()]),
            scorer_of("parts", parts, {"r*": [accuracy()], "steps": [mean()]}),
            scorer_of("picked", parts, [aggregate("steps", mean())]),
            scorer_of("gaps", [1, 0, float("nan"), 1], [mean()]),
            scorer_of("lists", [[1, 0]] * 4, [mean()]),
        ],
        headline_metric=HeadlineMetric(scorer="parts", score="right"),
    )


@tool
def add():
    async def execute(left: int, right: int):
        """Add two numbers.

        Args:
            left: One number.
            right: The other.
        """
        return left + right

    return execute


def agent():
    def conversation(left, right):
        pictures = [ContentImage(image=PIXEL)]
        return [
            ChatMessageUser(content="Give 1 and 1."),
            ChatMessageAssistant(content="2"),
            ChatMessageUser(content=[ContentText(text=f"Give {left} plus {right}."), *pictures]),
        ]

    def metadata(left, right):
        return {"source": {"canary_string": "keep out"}} if right == 2 else {}

    dataset = samples(input=conversation, metadata=metadata)
    return variant("agent", dataset=dataset, solver=[use_tools(add()), generate()], message_limit=7)


def reacting():
    steps = react(prompt=None, tools=[add()], submit=AgentSubmit(description=LONG_SYSTEM))
    return variant("react", solver=steps, scorer=includes())


def run(name, chosen, model="good", trouble="", **options):
    os.environ["TROUBLE"] = trouble
    logs = inspect_ai.eval(
        chosen,
        model=f"scripted/{model}",
        model_base_url=SERVER,
        model_args={"note": KEY, "cache": FOLDER},
        temperature=0.5,
        max_connections=2,
        max_samples=1,
        log_dir=name,
        log_format="json" if name in AS_JSON else "eval",
        display="none",
        **options,
    )
    if not trouble and logs[0].status != "success":
        raise SystemExit(f"{name}: {logs[0].error.message}")
    return logs


def in_child(name):
    """These two end the process that runs them."""
    subprocess.run([sys.executable, __file__, name], check=True, timeout=120)


def make_all():
    run("sums-good", sums())
    run("sums-weak", sums(), "weak")
    failed = run("sums-error", sums(), "flaky", "error")
    run("sums-tolerated", sums(), "flaky", "error", fail_on_error=False, score_on_error=True)
    in_child("kill")
    in_child("interrupt")
    run("sums-limit", sums(), limit=2)
    run("sums-ids", sums(), sample_id=["s1", "s4"])
    run("sums-no-samples", sums(), log_samples=False)
    run("sums-no-score", sums(), score=False)
    os.environ["TROUBLE"] = ""
    inspect_ai.eval_retry(failed, log_dir="sums-retried", display="none")

    good = read_eval_log(next(Path("sums-good").iterdir()))
    rescored = inspect_ai.score(good, includes(), action="append", display="none")
    write_eval_log(rescored, "sums-rescored/log.eval")
    doubt = ProvenanceData(author="maintainer", reason="The answer had leaked.")
    write_eval_log(
        invalidate_samples(good, [good.samples[0].uuid], doubt), "sums-invalidated/log.eval"
    )

    run("epochs-mean", variant("epochs", epochs=2), "weak")
    best = Epochs(2, ["max", "mean", "pass_at_2"])
    run("epochs-max", variant("best", epochs=best), "weak")
    run("epochs-max-error", variant("best", epochs=best), "flaky", "error")
    run("scorers", scorers())
    run("scorers-error", scorers(), "flaky", "error")
    run("no-mean", variant("no_mean", scorer=scorer_of("low", [3, 2, 5, 4], [worst()])))
    run("grouped", by_size(), "weak")
    run("grouped-error", by_size(), "flaky", "error")
    run("choices-good", choices("choices", shuffle_data=1))
    run("choices-weak", choices("choices", shuffle_data=5), "weak")
    run("choices-by-solver", choices("choices_by_solver", shuffle=Random(3)))
    run("judged-good", judged())
    run("judged-silent", judged(), "weak", "judge")
    run("agent", agent())
    run("react", reacting(), "clumsy", limit=2)


def without_tracebacks():
    """They would name this machine's folders, and quote Inspect's source."""
    trace = f'File "{FOLDER}/task.py", line 1'
    for module in ("inspect_ai.log._log", "inspect_ai.model._model"):
        sys.modules[module].format_traceback = lambda *_: (trace, trace)
    # So would the message of a cancellation, which goes on to describe the task that made it.
    logs = sys.modules["inspect_ai.log._log"]
    logs.exception_message = lambda error: repr(error).partition(" by <Task")[0]


def keep(scratch):
    shutil.rmtree(LOGS, ignore_errors=True)
    LOGS.mkdir()
    local = [str(scratch), sys.prefix, str(LOGS.parents[2]), "site-packages"]
    for made in sorted([*scratch.glob("*/*.eval"), *scratch.glob("*/*.json")]):
        name, content = made.parent.name + made.suffix, made.read_bytes()
        if made.suffix == ".json":
            name, content, text = f"{name}.gz", gzip.compress(content), content.decode()
        else:
            with zipfile.ZipFile(made) as archive:
                text = "".join(archive.read(member).decode() for member in archive.infolist())
        if found := [path for path in local if path in text]:
            raise SystemExit(f"{made} names {found}")
        (LOGS / name).write_bytes(content)


def main(step=None):
    without_tracebacks()
    if step == "all":
        make_all()
    elif step:
        run(f"sums-{step}", sums(), "flaky", step, log_buffer=1)
    else:
        with tempfile.TemporaryDirectory() as folder:
            # A log names the task's file and its repository, so a copy runs outside this one.
            shutil.copy(__file__, Path(folder, "tasks.py"))
            variables = os.environ | {"XDG_DATA_HOME": str(Path(folder, ".state", "data"))}
            subprocess.run(
                [sys.executable, "tasks.py", "all"], cwd=folder, env=variables, check=True
            )
            keep(Path(folder))


if __name__ == "__main__":
    main(*sys.argv[1:])
