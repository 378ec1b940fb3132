"""Presets, reasoning, streams, headers and body fields."""

import json
import tomllib
from types import SimpleNamespace

import pytest

from evalsite.board.types import Setup, Weighting
from evalsite.board.visibility.rules import Visibility
from evalsite.config.loading import load_config
from evalsite.core.hashing import digest
from evalsite.errors import EvalsiteError
from evalsite.evaluate.jobs.model import Model
from evalsite.plugins.runner import make_runner
from evalsite.publishing.gate.secrets import secrets_of
from evalsite.site.recipes.recipes import Recipe
from evalsite.store.database import open_database
from runners import ModelUnusable
from runners.api.anthropic import read_message
from runners.api.chat_completions import read_completion
from runners.api.providers import providers
from tests.support.api import (
    adds,
    completion,
    completion_events,
    error,
    event_text,
    message,
    message_events,
    stream,
    sums,
)
from tests.support.needs import REPOSITORY

KEY = "canary-5b1e77d0c3"
WORKSPACES = "eu-central-1.maas.aliyuncs.com/compatible-mode/v1"
SUMS = {"kind": "number", "file": "sums.jsonl", "sampling": {"max_tokens": 100}}


def model_of(board, **keys):
    """It is never asked, so its address may be a real one."""
    if keys:
        board.configure(models={"m": keys})
    config = load_config(board.path)
    return Model(config.models["m"], make_runner(config.models["m"], config))


@pytest.mark.parametrize(
    ("keys", "variable"),
    [
        ({"provider": "deepseek"}, "DEEPSEEK_API_KEY"),
        ({"runner": "anthropic"}, "ANTHROPIC_API_KEY"),
        ({"base_url": "https://api.moonshot.ai/v1"}, "MOONSHOT_API_KEY"),
        ({"base_url": f"https://w.{WORKSPACES}"}, "DASHSCOPE_API_KEY"),
        ({"provider": "azure", "base_url": "https://a.openai.azure.com"}, "AZURE_OPENAI_API_KEY"),
        ({"provider": "gemini", "api_key_env": "OWN_KEY"}, "OWN_KEY"),
        ({"provider": "ollama"}, None),
        ({"provider": "openai", "headers": {"authorization": "Bearer x"}}, None),
        ({"provider": "openai", "base_url": "https://gateway.example/v1"}, None),
        ({"provider": "openai", "base_url": "http://api.openai.com/v1"}, None),
        ({"base_url": "https://api.openai.com.gateway.example/v1"}, None),
        ({"base_url": ["https://api.openai.com/v1", "https://gateway.example/v1"]}, None),
        ({"base_url": "https://a.openai.azure.com/openai/v1"}, None),
        ({"runner": "anthropic", "base_url": "https://gateway.example"}, None),
    ],
    ids=str,
)
def test_a_providers_key_is_wanted_for_its_own_hosts_alone(board, monkeypatch, keys, variable):
    for provider in providers().values():
        monkeypatch.delenv(provider.key_variable or "OWN_KEY", raising=False)
    runner = model_of(board, **keys).runner
    if variable:
        with pytest.raises(ModelUnusable, match=f"export {variable}="):
            runner.check_setup()
    else:
        runner.check_setup()


@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        ({"provider": "antropic"}, "Did you mean 'anthropic'?"),
        ({"provider": "gemini", "runner": "vllm"}, "reached with the runner openai"),
        ({"provider": "azure"}, "`base_url`, such as https://NAME.openai.azure.com"),
        ({"base_url": []}, "base_url must be an address, or a list"),
        ({"base_url": ["http://a/v1", "b:8000"]}, "base_url number 2 must be an address"),
        ({"reasoning": "hihg"}, "one of the efforts minimal, low"),
        ({"reasoning": 0}, "reasoning must be true, false, a number"),
        ({"reasoning": 4000}, "`reasoning` must be true or false or an effort"),
        ({"provider": "baidu", "reasoning": "high"}, "for baidu, `reasoning` must be true."),
        (
            {"provider": "anthropic", "reasoning": 2000, "sampling": {"max_tokens": 2000}},
            "must exceed the budget of 2000",
        ),
        ({"provider": "anthropic", "sampling": {"seed": 1}}, "has no seed. Remove it"),
        ({"provider": "anthropic", "sampling": {"temperature": 0}}, 'version = "2023-06-01"'),
        ({"body": {"max_completion_tokens": 9}}, "sampling = { max_tokens = ... }"),
        ({"body": {"model": "other"}}, "must not set 'model'"),
        ({"body": {"n": 4}}, "`repeats`"),
        ({"body": {"stream": True}}, "Set `stream`"),
        (
            {"base_url": "http://a/v1", "reasoning": "low", "body": {"reasoning_effort": "high"}},
            "`reasoning` sets 'reasoning_effort', and so does `body`",
        ),
        (
            {"provider": "anthropic", "reasoning": True, "body": {"thinking": {"type": "x"}}},
            "'thinking.type'",
        ),
        ({"body": {"sources": [{"api_key": KEY}]}}, "body is published, so 'sources.api_key'"),
        ({"body": {"hook": f"https://{KEY}.example"}}, "body is published"),
        ({"headers": {"X-Key": f"{KEY}\nHost: other"}}, "one line of ASCII text"),
        ({"headers": {"X-Key": {"env": KEY}}}, "not the key itself"),
        ({"headers": {f"X-Key: {KEY}": ""}}, "plain names"),
        ({"headers": {"Content-Length": "1"}}, "must not set Content-Length"),
        ({"errors": {"blocked": [1]}}, "Choose from: throttled"),
        ({"errors": {"filtered": [""]}}, "a list of codes and phrases"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_entry_is_explained(board, keys, expected):
    with pytest.raises(EvalsiteError) as raised:
        model_of(board, **keys)
    assert expected in str(raised.value)
    assert KEY not in str(raised.value)


def test_what_each_provider_is_sent_and_how_the_site_shows_it(board, api):
    on = {"thinking": {"type": "enabled"}}
    streamed = {"stream": True, "stream_options": {"include_usage": True}}
    unset = {"temperature": "default"}
    routed = {
        "provider": {"sort": "price", "allow_fallbacks": False},
        "plugins": [{"id": "context-compression", "enabled": False}],
    }
    high = {"max_tokens": 32100, "reasoning_effort": "high"}
    shown_high = unset | {"max_tokens": 32100, "reasoning": "high"}
    cases = {
        "glm": (
            {"provider": "zhipu"},
            {"temperature": 0, "max_tokens": 100, "do_sample": False},
            {},
        ),
        "glm-high": ({"provider": "zhipu", "reasoning": "high"}, on | high, shown_high),
        "kimi-high": ({"provider": "moonshot", "reasoning": "high"}, high, shown_high),
        "minimax-high": ({"provider": "minimax", "reasoning": "high"}, high, shown_high),
        "gemini-3.6-flash": ({"provider": "gemini"}, {"temperature": 0, "max_tokens": 100}, unset),
        "plain": ({}, {"temperature": 0, "max_tokens": 100}, {}),
        "always": (
            {"reasoning": True},
            {"max_tokens": 16100},
            unset | {"max_tokens": 16100, "reasoning": True},
        ),
        "own": (
            {"provider": "gemini", "reasoning": "low", "sampling": {"temperature": 0}},
            {"temperature": 0, "max_tokens": 8100, "reasoning_effort": "low"},
            {"max_tokens": 8100, "reasoning": "low"},
        ),
        "off": (
            {"provider": "deepseek", "reasoning": False},
            {"temperature": 0, "max_tokens": 100, "thinking": {"type": "disabled"}},
            {"reasoning": False},
        ),
        "warm": (
            {"provider": "minimax"},
            {"temperature": 0.01, "max_tokens": 100},
            {"temperature": 0.01},
        ),
        "claude": ({"provider": "anthropic"}, {"max_tokens": 100}, unset),
        "doubao": (
            {"provider": "bytedance", "reasoning": True, "sampling": {"max_tokens": 900}},
            on | {"max_completion_tokens": 900},
            unset | {"max_tokens": 900, "reasoning": True},
        ),
        "qwen": (
            {"provider": "alibaba", "reasoning": 300, "sampling": {"max_tokens": 900}},
            streamed
            | {"max_completion_tokens": 900, "enable_thinking": True, "thinking_budget": 300},
            unset | {"max_tokens": 900, "reasoning": 300},
        ),
        "routed": (
            {"provider": "openrouter", "reasoning": 300, "body": {"reasoning": {"exclude": True}}},
            routed | {"max_tokens": 400, "reasoning": {"max_tokens": 300, "exclude": True}},
            unset | {"max_tokens": 400, "reasoning": 300, "body": {"reasoning": {"exclude": True}}},
        ),
    }
    api.models |= dict.fromkeys(cases, adds) | {"claude": lambda call: message(adds(call))}
    board.env |= {provider.key_variable or "OTHER": KEY for provider in providers().values()}
    board.write_rows("sums.jsonl", sums(1))
    models = {name: api.entry(**keys) for name, (keys, _, _) in cases.items()}
    board.configure(models=models, benchmarks={"sums": SUMS})
    board("run")
    results = {result["model"]: result for result in board.scores()}
    for name, (_, fields, departures) in cases.items():
        (call,) = api.calls_to(name)
        assert call.body == {"model": name, "messages": call.body["messages"], **fields}
        assert (results[name]["score"], results[name]["setup"]["departures"]) == (100, departures)
        assert KEY not in json.dumps(call.headers)


def test_a_judge_that_thinks_gets_a_budget_too_and_flags_suffice(board, api):
    api.models |= {"a": lambda call: message("Bergen"), "j": lambda call: message("B")}
    board.write("q.csv", "question,answer\nCapital of Norway?,Oslo\n")
    board.configure(benchmarks={"q": {"kind": "factual", "file": "q.csv"}})
    place = ["--provider", "anthropic", "--api-url", api.url]
    board("run", "-m", "a", *place, "--judge", "j", "--judge-set", "reasoning=2000")
    (call,) = api.calls_to("j")
    assert (call.path, call.body["max_tokens"]) == ("/v1/messages", 2048 + 2000)


def test_what_changes_replies_changes_the_identity_and_nothing_else_does(board):
    def known_by(**keys):
        model = model_of(board, model="x", **keys)
        return model.hash, model.config.settings_digest

    plain = known_by()
    same = {
        "base_url": "https://api.deepseek.com",
        "stream": True,
        "headers": {"X-Title": "Board"},
        "body": {},
    }
    assert known_by(**same) == plain
    changes = [{"reasoning": value} for value in (True, False, "low", "high")]
    changes += [{"body": {"verbosity": "low"}}, {"provider": "deepseek"}]
    hashes, digests = zip(plain, *(known_by(**keys) for keys in changes), strict=True)
    assert len(set(hashes)) == len(set(digests)) == 7


def test_the_presets_keep_the_hashes_of_paid_replies(board):
    """A change of these values makes users pay again, so it needs a better reason than taste."""
    efforts = ("minimal", "low", "medium", "high", "xhigh", "max", True)
    entries = [{"reasoning": effort} for effort in efforts]
    for name in ("openai", "anthropic", "gemini", "deepseek", "minimax", "alibaba", "iflytek"):
        entries += [{"provider": name}, {"provider": name, "reasoning": True}]
    models = [model_of(board, model="x", **keys) for keys in entries]
    sent = [[each.hash, each.sampling({"temperature": 0, "max_tokens": 9})] for each in models]
    assert digest(sent) == "17c50c3929339584cfe4978551fc544f"


def test_entries_from_before_a_preset_changed_keep_their_hashes_too(board):
    effort = {"reasoning": True, "body": {"reasoning_effort": "high"}}
    workspace = {"base_url": f"https://w.{WORKSPACES}"}
    entries = [{"provider": name} for name in ("moonshot", "zhipu", "openrouter", "ollama")]
    entries += [{"provider": name, **effort} for name in ("moonshot", "zhipu", "minimax")]
    entries += [
        {"provider": "moonshot", "reasoning": False},
        {"provider": "alibaba", "reasoning": 500},
        {"provider": "gemini", "model": "gemini-3.6-flash"},
        {"base_url": "http://localhost:11434/v1"},
        workspace,
        workspace | {"reasoning": "high"},
        workspace | {"reasoning": True, "sampling": {"max_tokens": 9000}},
        workspace | {"reasoning": True, "body": {"enable_thinking": True, "thinking_budget": 9}},
    ]
    models = [model_of(board, **{"model": "x"} | keys) for keys in entries]
    sent = [[each.hash, each.sampling({"temperature": 0, "max_tokens": 9})] for each in models]
    assert digest(sent) == "8cb4c4d126cd254e8d300e2fefa86a72"


@pytest.mark.parametrize("provider", providers())
def test_the_published_recipe_arrives_at_the_same_identity(board, provider):
    keys = {"provider": provider, "reasoning": True, "body": {"a": {"b": [1]}}}
    keys |= {"sampling": {"temperature": 1}, "headers": {"anthropic-version": "2023-06-01"}}
    model = model_of(board, base_url="https://gateway.example/v1", **keys)
    release = SimpleNamespace(board=SimpleNamespace(weighting=Weighting(dimensions={})))
    recipe = Recipe(release, "m", Setup(runner=model.config.entry.runner, identity=model.identity))
    assert "gateway" not in recipe.toml
    entry = tomllib.loads(recipe.toml)["models"]["m"]
    assert model_of(board, **entry).hash == model.hash


@pytest.mark.parametrize(
    ("read", "events"), [(read_completion, completion_events), (read_message, message_events)]
)
def test_a_stream_that_is_cut_anywhere_is_never_a_shorter_answer(read, events):
    answer = "是\u2028\n 7"
    text = event_text(events(answer, "Hm"))
    whole = read(text)
    assert (whole.text, whole.reasoning, whole.served_model) == (answer, "Hm", "served")
    assert (whole.prompt_tokens, whole.completion_tokens) == (11, 7)
    replies = {read(text[:end]) for end in range(len(text))}
    assert {reply and (reply.text, reply.reasoning) for reply in replies} == {None, (answer, "Hm")}
    assert read(event_text([*events(answer)[:4], "[DONE]"])) is None


def test_a_stream_that_broke_off_is_asked_for_again(sums_board, api):
    def breaks_once(call):
        events = completion_events(adds(call), "Hm")
        return stream(events[:-4] if len(api.calls) == 1 else events)

    board = sums_board(1, a=breaks_once, model={"stream": True})
    board("run")
    assert board.query("SELECT text, reasoning FROM reply") == [("Answer: 1000", "Hm")]
    assert len(api.calls) == 2


@pytest.mark.parametrize(
    "usage",
    [
        {"completion_tokens": 57, "completion_tokens_details": {"reasoning_tokens": 50}},
        {"completion_tokens": 7, "completion_tokens_details": {"reasoning_tokens": 50}},
        {"completion_tokens": 7, "total_tokens": 68},
    ],
)
def test_thinking_is_counted_once_wherever_it_is_reported(usage):
    body = completion("Yes") | {"usage": {"prompt_tokens": 11, **usage}}
    assert read_completion(json.dumps(body)).completion_tokens == 57


def test_secret_headers_are_sent_and_never_kept(sums_board, api, monkeypatch):
    def echoes(call):
        sent = f"{call.headers['X-Pass']} {call.headers['Authorization'].split()[1]}"
        return error(500, sent) if "is 1 " in call.prompt else f"{sent} Open Board {adds(call)}"

    headers = {
        "X-Pass": {"env": "PASS"},
        "Authorization": "Bearer written-canary-9",
        "X-Title": "Open Board",
        "HTTP-Referer": "https://board.lab.example/",
    }
    replicas = [api.url, f"{api.url}?key=replica-canary-3"]
    board = sums_board(2, a=echoes, model={"headers": headers, "base_url": replicas})
    assert "export PASS=" in board("run", status=2).stderr
    board.env["PASS"] = KEY
    done = board("run", status=1)
    assert api.calls[0].headers["X-Pass"] == KEY
    assert board.query("SELECT text FROM reply") == [
        ("[key removed] [key removed] Open Board Answer: 1000",)
    ]
    for secret in (KEY, "written-canary-9"):
        assert secret not in done.stdout + done.stderr
        assert set(board.files_containing(secret)) <= {board.path / "evalsite.toml"}

    def sought():
        config = load_config(board.path)
        with open_database(config.database) as database, database.snapshot():
            return {secret.text for secret in secrets_of(Visibility(database, config))}

    monkeypatch.setenv("PASS", KEY)
    assert {KEY, "written-canary-9", "replica-canary-3"} <= sought()
    assert not {"Open Board", "board.lab.example"} & sought()
    board.configure()
    assert KEY in sought()


def test_the_manual_lists_each_preset_as_it_is():
    manual = (REPOSITORY / "docs/reference/providers.md").read_text().splitlines()
    for name, provider in providers().items():
        row = next(line for line in manual if line.startswith(f"| `{name}` |"))
        for fact in filter(None, (provider.base_url, provider.key_variable, *provider.other_hosts)):
            assert f"`{fact}`" in row
