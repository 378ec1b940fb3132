"""A benchmark with a tool, on which SmolLM2-135M makes real calls."""

from playwright.sync_api import expect

from tests.support.browser import chromium, reader, served
from tests.support.engines.checkpoints import THINKING_TEMPLATE

# With tools, it shows two solved examples, without which so small a model makes no call.
TOOLS_TEMPLATE = (
    "{% if tools %}<|im_start|>system\n{{ tools[0].function.name }}: "
    "{{ tools[0].function.description }}<|im_end|>\n{% for city in ['Oslo', 'Lima'] %}"
    "<|im_start|>user\nWeather in {{ city }}?<|im_end|>\n<|im_start|>assistant\n"
    '[weather(city="{{ city }}")]<|im_end|>\n{% endfor %}{% endif %}'
) + THINKING_TEMPLATE.replace(
    "{{ m.content }}",
    "{{ m.content }}{% for call in m.tool_calls or [] %}[{{ call.function.name }}("
    "{% for key, value in call.function.arguments.items() %}{{ key }}={{ value | tojson }}"
    "{% endfor %})]{% endfor %}",
)
WEATHER = {
    "name": "weather",
    "description": "Today's weather in a city",
    "parameters": {"type": "object", "properties": {"city": {"type": "string"}}},
}
_INVALID_CALL = {"id": "x", "function": {"name": "weather", "arguments": '{"city": '}}
_AFTER_AN_INVALID_CALL = [
    {"role": "user", "content": "Weather in Bern?"},
    {"role": "assistant", "tool_calls": [_INVALID_CALL]},
    {"role": "tool", "tool_call_id": "x", "content": "error"},
    {"role": "user", "content": "Weather in Berlin?"},
]


def weather_benchmark(board):
    """Write the questions, and return the benchmark's entry."""
    # The key names another city, so that "Paris" among arguments can only be the model's.
    key = {"tools": [WEATHER], "answer": [{"name": "weather", "arguments": {"city": "Quito"}}]}
    rows = [{"question": "Weather in Paris?"}, {"messages": _AFTER_AN_INVALID_CALL}]
    board.write_rows("weather.jsonl", [row | key for row in rows])
    return {"kind": "tools", "file": "weather.jsonl"}


def check_calls(board, model):
    """The model's calls are graded, and on a page of the built site."""
    first, second = board.answers("-m", model, "-b", "weather")
    assert (first["reply"], first["label"]) == ("", "wrong_arguments")
    assert [call["arguments"] for call in first["tool_calls"]] == ['{"city": "Paris"}']
    assert [call["name"] for call in second["tool_calls"]] == ["weather"]
    site = board.path / "site/public"
    with chromium() as browser, served(site) as address, reader(browser, address) as page:
        page.goto("latest/transcripts/weather/")
        expect(page.locator(".call", has_text='"city": "Paris"')).to_contain_text("Calls weather")
