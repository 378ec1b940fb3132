"""Reading tool calls from local models' replies, and finding out what a template does."""

import json
import os
import random
import subprocess
from pathlib import Path

import pytest

from runners import Reply
from runners.conversation import arguments_of
from runners.local.think_tags import SpecialTokens
from runners.local.tools.formats import FORMATS
from runners.local.tools.reading import with_calls
from runners.local.tools.template import ToolSupport, for_template
from tests.support.engines import vllm_parsers
from tests.support.engines.checkpoints import small_model_folder
from tests.support.engines.vllm import require_vllm

BY_NAME = {each.name: each for each in FORMATS}
PROPERTIES = {
    "city": {"type": "string"},
    "zip": {"type": "string"},
    "days": {"anyOf": [{"type": "integer"}, {"type": "null"}]},
    "metric": {"type": "boolean"},
    "hours": {"type": "array", "items": {"type": "integer"}},
}
TOOLS = for_template(
    [
        {"function": {"name": "weather", "parameters": {"properties": PROPERTIES}}},
        {"function": {"name": "now"}},
    ]
)
VALUES = {"city": "北京, a: b", "zip": "100", "days": 2, "metric": True, "hours": [6, 18]}
JSON = json.dumps(VALUES, ensure_ascii=False)
PYTHON = "weather({})".format(", ".join(f"{key}={value!r}" for key, value in VALUES.items()))
OBJECTS = [f'{{"name": "weather", "arguments": {JSON}}}', '{"name": "now", "arguments": {}}']
BOTH, INVALID = [("weather", VALUES), ("now", {})], [("weather", None)]


def tags(form):
    """VALUES, each written with `form`."""
    return "".join(
        form.format(key=key, value=value, is_text=json.dumps(isinstance(VALUES[key], str)))
        for key, value in (VALUES | {"metric": "true"}).items()
    )


def xml(tag):
    arguments = tags("<parameter={key}>\n{value}\n</parameter>\n")
    calls = (f"<function=weather>\n{arguments}</function>", "<function=now>\n</function>")
    return "\n".join(f"<{tag}>\n{call}\n</{tag}>" for call in calls)


def dsml(wrapper, space=""):
    mark = f"｜DSML｜{space}"
    form = f'<{mark}parameter name="{{key}}" string="{{is_text}}">{{value}}</{mark}parameter>\n'
    return (
        f'<{mark}{wrapper}>\n<{mark}invoke name="weather">\n{tags(form)}</{mark}invoke>\n'
        f'<{mark}invoke name="now">\n</{mark}invoke>\n</{mark}{wrapper}>'
    )


def deepseek(*calls):
    written = "\n".join(f"<｜tool▁call▁begin｜>{call}<｜tool▁call▁end｜>" for call in calls)
    return f"<｜tool▁calls▁begin｜>{written}<｜tool▁calls▁end｜>"


def kimi(**calls):
    written = "".join(
        f"<|tool_call_begin|>functions.{name}:0<|tool_call_argument_begin|>{text}<|tool_call_end|>"
        for name, text in calls.items()
    )
    return f"<|tool_calls_section_begin|>{written}<|tool_calls_section_end|>"


# Each format's way to make the calls BOTH.
WELL_FORMED = [
    ("hermes", "\n".join(f"<tool_call>\n{each}\n</tool_call>" for each in OBJECTS)),
    ("qwen3_xml", xml("tool_call")),
    ("seed_oss", xml("seed:tool_call")),
    (
        "glm47",
        "<tool_call>weather\n"
        + tags("<arg_key>{key}</arg_key>\n<arg_value>{value}</arg_value>\n")
        + "</tool_call><tool_call>now</tool_call>",
    ),
    (
        "minimax_m2",
        '<minimax:tool_call>\n<invoke name="weather">\n'
        + tags('<parameter name="{key}">{value}</parameter>\n')
        + '</invoke>\n<invoke name="now">\n</invoke>\n</minimax:tool_call>',
    ),
    ("deepseek_v32", dsml("function_calls")),
    ("deepseek_v4", dsml("tool_calls")),
    ("deepseek_v41", dsml("calls", " ")),
    (
        "deepseek_v3",
        deepseek(
            f"function<｜tool▁sep｜>weather\n```json\n{JSON}\n```",
            "function<｜tool▁sep｜>now\n```json\n{}\n```",
        ),
    ),
    ("deepseek_v31", deepseek(f"weather<｜tool▁sep｜>{JSON}", "now<｜tool▁sep｜>{}")),
    ("kimi_k2", kimi(weather=JSON, now="{}")),
    (
        "openai",
        f"<|channel|>commentary to=functions.weather <|constrain|>json<|message|>{JSON}<|call|>"
        "<|start|>assistant to=functions.now<|channel|>commentary json<|message|>{}",
    ),
    (
        "gemma4",
        '<|tool_call>call:weather{city:<|"|>北京, a: b<|"|>,zip:<|"|>100<|"|>,days:2,metric:true,'
        "hours:[6,18]}<tool_call|><|tool_call>call:now{}<tool_call|>",
    ),
    ("mistral", f"[TOOL_CALLS] [{', '.join(OBJECTS)}]"),
    ("granite", f"<|tool_call|>[{', '.join(OBJECTS)}]"),
    ("olmo3", f"<function_calls>{PYTHON}\nnow()</function_calls>"),
    ("lfm2", f"<|tool_call_start|>[{PYTHON}, now()]<|tool_call_end|>"),
    ("pythonic", f"[{PYTHON.replace('True', 'true')}, now()]"),
    ("llama3_json", "; ".join(OBJECTS).replace("arguments", "parameters")),
]
CASES = [
    *((name, text, BOTH) for name, text in WELL_FORMED),
    *((name, "It is sunny.", []) for name in BY_NAME),
    ("hermes", f"Let me look.\n<tool_call>{OBJECTS[1]}", BOTH[1:]),
    ("hermes", '<tool_call>{"name": "weather", "arguments": {"city": }}</tool_call>', []),
    ("hermes", '<tool_call>{"name": "now"}</tool_call>', []),
    ("hermes", '<tool_call>{"name": "weather", "arguments": [1]}</tool_call>', INVALID),
    ("hermes", OBJECTS[0], []),
    (
        "qwen3_xml",
        "<tool_call><function=weather><parameter=days>\nsoon\n</parameter><parameter=city>\n"
        "  a\n\n</parameter><parameter=metric>False</parameter></function></tool_call>",
        [("weather", {"days": "soon", "city": "  a\n", "metric": False})],
    ),
    ("deepseek_v31", deepseek('weather<｜tool▁sep｜>{"city": }'), INVALID),
    ("llama3_json", f"<|python_tag|>{OBJECTS[0]}", BOTH[:1]),
    ("llama3_json", '{"name": "Ada", "born": 1815}', []),
    ("pythonic", "[weather(city=Paris)]", []),
    ("pythonic", "[weather(city=open('x'))]", []),
    ("pythonic", "In Python:\n[print(end='')]\nThat is all.", []),
]
# vLLM reads these only with the family's own tokenizer.
NEED_A_TOKENIZER = [
    ("mistral", f"[TOOL_CALLS]weather[ARGS]{JSON}[TOOL_CALLS]now{{}}", BOTH),
    ("mistral", '[TOOL_CALLS]weather[ARGS]{"city": }', INVALID),
]


def read(name, text, prompt="", finish_reason="stop"):
    special = SpecialTokens(["<|end|>", "<|python_tag|>"])
    return with_calls(Reply(text, finish_reason), prompt, BY_NAME[name], TOOLS, special)


def named(calls):
    return [(call["name"], arguments_of(call)) for call in calls]


@pytest.mark.parametrize(("name", "text", "calls"), CASES + NEED_A_TOKENIZER)
def test_calls_are_read(name, text, calls):
    reply = read(name, text)
    assert named(reply.tool_calls if reply else []) == calls


@pytest.mark.xdist_group("engines")
@pytest.mark.slow
def test_vllms_parsers_read_the_same_calls(tmp_path):
    require_vllm()
    cases = [case for case in CASES if case[0] != "openai"]  # it parses gpt-oss's from token ids
    tokens = ["<|python_tag|>", "[TOOL_CALLS]", "<|tool_call_start|>", "<|tool_call_end|>"]
    tokens += [f"<｜tool▁{what}▁{end}｜>" for what in ("call", "calls") for end in ("begin", "end")]
    given = {"tools": TOOLS, "tokens": tokens, "cases": [case[:2] for case in cases]}
    python, found = Path(os.environ["EVALSITE_VLLM"]).with_name("python"), tmp_path / "calls.json"
    command = [python, "-P", vllm_parsers.__file__, small_model_folder(), found]
    subprocess.run(command, input=json.dumps(given), text=True, check=True)
    theirs = zip(cases, json.loads(found.read_text()), strict=True)
    assert [(case, calls) for case, calls in theirs if named(calls) != case[2]] == []


@pytest.mark.parametrize(("name", "text"), WELL_FORMED)
def test_a_template_is_known_by_the_call_that_it_writes(name, text):
    for old, new in {"weather": "probetool", "city": "probekey"}.items():
        text = text.replace(old, new)
    prompt = f"Probe question<|assistant|>\n{text}<|end|>Probe result"
    assert ToolSupport.shown_by("Probe purpose", prompt, "").format.name == name


CALL = f"<tool_call>{OBJECTS[1]}</tool_call>"
QUOTING = '<tool_call>{"name": "weather", "arguments": {"city": "<think>"}}</tool_call>'


@pytest.mark.parametrize(
    ("name", "prompt", "text", "parts"),
    [
        (
            "hermes",
            "",
            f"<think>{QUOTING}?</think>One moment.{CALL}",
            ("One moment.", QUOTING + "?"),
        ),
        ("hermes", "<think>\n", f"Hm.</think>\n{CALL}<|end|>", ("", "Hm.")),
        ("hermes", "<think></think>", QUOTING, ("", None)),
        ("hermes", "", f"<think>{CALL}</think>No need.", None),
        ("hermes", "", f"Well. <think>{CALL}", None),
        ("hermes", "<think>\n", f"Perhaps {CALL}", None),
        ("mistral", "", "[THINK]Hm.[/THINK][TOOL_CALLS]now[ARGS]{}", ("", "Hm.")),
        ("llama3_json", "", f"<|python_tag|>{OBJECTS[1]}", ("", None)),
        (
            "openai",
            "<|start|>assistant",
            "<|channel|>analysis<|message|>Use to=functions.x.<|end|><|start|>assistant"
            "<|channel|>commentary to=functions.now <|constrain|>json<|message|>{}",
            ("", "Use to=functions.x."),
        ),
    ],
)
def test_a_call_inside_the_thinking_is_no_call(name, prompt, text, parts):
    reply = read(name, text, prompt)
    assert (reply and (reply.text, reply.reasoning)) == parts
    assert not reply or len(reply.tool_calls) == 1
    assert read(name, text, prompt, "length") is None


def test_no_damaged_call_raises():
    draw = random.Random(0)
    for name, text in WELL_FORMED * 100:
        start, end = sorted(draw.sample(range(len(text) + 1), 2))
        noise = draw.choice(["", "\0", "[" * 2000, "\ud83d", "**", "{", "1e999", "-" * 9000])
        reply = read(name, text[:start] + noise + text[end:])
        assert reply is None or all(call["name"] for call in reply.tool_calls)
