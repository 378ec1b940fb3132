"""Tools on the local runners: what reaches the template, and what is refused."""

import asyncio
import json
from importlib.util import find_spec
from itertools import pairwise

import pytest

from runners import Reply, Request, Unsupported
from runners.conversation import as_message, user_message
from runners.local.think_tags import SpecialTokens
from runners.local.tools.template import for_template
from runners.openai_form import read_tools, tool_call
from tests.support.engines.checkpoints import (
    TEMPLATE,
    local_runner,
    small_model_folder,
    stub_checkpoint,
)
from tests.support.engines.stand_in_vllm import recorded, stand_in_vllm
from tests.support.engines.weather import TOOLS_TEMPLATE, WEATHER, check_calls, weather_benchmark
from tests.support.needs import SMALL_MODEL

needs_transformers = pytest.mark.skipif(not find_spec("transformers"), reason="needs transformers")

TOOLS = for_template(read_tools([WEATHER]))
ASKING = [user_message("Weather?")]
CALLS = [tool_call("a", "weather", '{"city": '), tool_call("b", "weather", {"city": "北京"})]
EPISODE = [
    *ASKING,
    as_message(Reply("", tool_calls=CALLS, provider_data={"reasoning": "Hm."})),
    *({"role": "tool", "content": f"result {id}", "tool_call_id": id} for id in "ab"),
]
HERMES = "<tool_call>{{ call.function | tojson }}</tool_call>"
KIMI = (
    "<|tool_calls_section_begin|><|tool_call_begin|>{{ call.id }}<|tool_call_argument_begin|>"
    "{{ call.function.arguments | tojson }}<|tool_call_end|>"
)


def template(call, calls="m.tool_calls", tools="{{ tools | tojson }}"):
    return (
        tools + "{% for m in messages %}|{{ m.reasoning_content }}{{ m.tool_call_id }} "
        "{{ m.content }}{% for call in (" + calls + " if m.tool_calls else []) %}" + call
    ) + "{% endfor %}{% endfor %}"


@pytest.fixture(scope="module")
def calling():
    """Makes the transformers worker's handling of tools, for a template."""
    from transformers import AutoTokenizer

    from runners.local.transformers.worker.tools import ToolCalling

    tokenizer = AutoTokenizer.from_pretrained(small_model_folder())

    def make(text, response_template=None):
        def render(messages, tools):
            return tokenizer.apply_chat_template(
                messages, tools, chat_template=text, tokenize=False
            )

        tokenizer.response_template = response_template
        return ToolCalling(tokenizer, SpecialTokens(tokenizer.all_special_tokens), render)

    return make


@pytest.mark.slow
@needs_transformers
@pytest.mark.parametrize(
    ("text", "shown"),
    [
        (template(HERMES), '|Hm. <tool_call>{"name": "weather", "arguments": {}}</tool_call><tool'),
        (template(HERMES, "m.tool_calls[:1]"), 'result a| <tool_call>{"name": "weather", "argu'),
        (template(HERMES), '"北京"}}</tool_call>|call00000 result a|call00001 result b'),
        (template(KIMI), "|functions.weather:0 result a|functions.weather:1 result b"),
    ],
)
def test_earlier_calls_take_the_shape_that_the_template_needs(calling, text, shown):
    assert shown in calling(text).prompt(EPISODE, TOOLS)


@pytest.mark.slow
@needs_transformers
@pytest.mark.parametrize(
    ("text", "messages", "cause"),
    [
        (TEMPLATE, ASKING, "does not show it tools. Set `chat_template`"),
        (template("<call {{ call.function.arguments }}>"), ASKING, "does not know the format"),
        (template("", tools='{{ tools }} <tool_call>{"name"'), EPISODE, "earlier calls"),
        (
            template(HERMES, tools="{{ tools if messages[0].role == 'user' }}"),
            [{"role": "system", "content": "Be brief."}, *ASKING],
            "this question's tools",
        ),
    ],
)
def test_a_model_is_not_asked_about_what_it_would_not_see(calling, text, messages, cause):
    with pytest.raises(Unsupported, match=cause):
        calling(text).prompt(messages, TOOLS)


@pytest.mark.slow
@needs_transformers
def test_a_checkpoint_may_describe_its_own_format(calling):
    call = {"open": "<do>", "close": "</do>", "content": "json", "repeats": True}
    fields = {"thinking": {"open": "<hm>", "close": "</hm>"}, "tool_calls": call, "content": {}}
    model = calling(template("?"), {"start_anchor": "|", "fields": fields})
    model.prompt(ASKING, TOOLS)
    written = '<do>{"name": "weather", "arguments": {"city": "Oslo"}}</do>'
    reply = model.read("|<hm>", TOOLS, Reply(f"{written}?</hm>So.{written}"))
    assert (reply.text, reply.reasoning) == ("So.", f"{written}?")
    assert reply.tool_calls == [tool_call("", "weather", {"city": "Oslo"})]
    assert model.read("|", TOOLS, Reply("<do>{</do><|im_start|>")) == Reply("<do>{</do>")


@pytest.mark.slow
@needs_transformers
def test_a_real_call_under_transformers_reaches_the_site(board):
    small_model_folder()
    (board.path / "tools.jinja").write_text(TOOLS_TEMPLATE)
    entry = {"runner": "transformers", "model": SMALL_MODEL, "chat_template": "tools.jinja"}
    board.configure(models={"m": entry}, benchmarks={"weather": weather_benchmark(board)})
    board("run", "-m", "m", "--max-tokens", 12)
    board("build")
    check_calls(board, "m")


def ask_vllm(root, request, engine, **config):
    """The stand-in vLLM's reply, its command line, and the chat request that it got."""
    (stub_checkpoint(root / "model") / "config.json").write_text(json.dumps(config))
    vllm = stand_in_vllm(root)
    runner = local_runner("vllm", root, "model", executable=str(vllm), engine=engine)
    assert runner.identity().get("engine", {}) == engine

    async def ask():
        try:
            await runner.start()
            return await runner.ask(request)
        finally:
            await runner.stop()

    reply = asyncio.run(ask())
    start, *_, chat = recorded(vllm)
    return reply, start["arguments"], chat


def response(content, tokens=1, **message):
    """What vLLM sends for a template that asks for Hermes's format and opens the thinking."""
    choice = {"message": {"content": content, **message}, "finish_reason": "stop"}
    prompt = 'Probe purpose weather <tool_call>{"name": ...} <think>'
    return {"choices": [choice], "usage": {"completion_tokens": tokens}, "prompt_text": prompt}


OFFERING = Request(ASKING, {"temperature": 0, "max_tokens": 16}, tools=TOOLS)
WRITTEN = '<tool_call>{"name": "weather", "arguments": {}}</tool_call>'
PARSED = [{"function": {"name": "weather", "arguments": "{}"}}]
PARSER, THINKING = {"tool_call_parser": "jamba"}, {"reasoning_parser": "qwen3"}


@pytest.mark.parametrize(
    ("model_type", "engine", "sent", "parser"),
    [
        ("qwen3", {}, response(f"Hm.</think>{WRITTEN}"), None),
        ("qwen3", THINKING, response(WRITTEN, reasoning="Hm."), None),
        ("qwen3", PARSER | THINKING, response(None, reasoning="Hm.", tool_calls=PARSED), "jamba"),
        ("gpt_oss", {}, response(None, reasoning="Hm.", tool_calls=PARSED), "openai"),
    ],
)
def test_vllm_parses_only_for_gpt_oss_or_when_told_to(tmp_path, model_type, engine, sent, parser):
    reply, flags, chat = ask_vllm(tmp_path, OFFERING, engine, model_type=model_type, response=sent)
    assert dict(pairwise(flags)).get("--tool-call-parser") == parser
    assert ("--enable-auto-tool-choice" in flags) == bool(parser)
    assert (chat["tools"], chat["tool_choice"]) == (TOOLS, "auto" if parser else "none")
    assert (reply.text, reply.tool_calls) == ("", [tool_call("", "weather", {})])
    assert reply.provider_data == {"reasoning": "Hm."}


def test_vllms_parser_hides_neither_truncation_nor_a_call_in_the_thinking(tmp_path):
    cut_off = response("</think>", tokens=16, tool_calls=PARSED)
    assert ask_vllm(tmp_path / "a", OFFERING, PARSER, response=cut_off)[0].finish_reason == "length"
    with pytest.raises(Unsupported, match=r"Set `engine\.reasoning_parser`"):
        ask_vllm(tmp_path / "b", OFFERING, PARSER, response=response("Maybe", tool_calls=PARSED))
