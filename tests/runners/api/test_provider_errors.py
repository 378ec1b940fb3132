"""Each provider's error shapes, and what a run makes of them.

Sources: docs/reference/providers.md.
"""

import json

import pytest
from aiohttp import web

from runners.api.providers import providers
from runners.http.api_errors import classify
from tests.support.api import adds, error, event_text, message, message_events, sums


def usual(text, **fields):
    return {"error": {"message": text, **fields}}


def anthropic(kind, text):
    return {"type": "error", "error": {"type": kind, "message": text}}


def typed(kind, **metadata):
    return usual("Provider returned error", code=400, metadata={"error_type": kind, **metadata})


def gemini(code, status, text):
    return [usual(text, code=code, status=status)]


def minimax(code, text):
    return {"choices": None, "base_resp": {"status_code": code, "status_msg": text}}


def iflytek(code):
    return {"code": code, "message": "错误", "sid": "cha000"}


def mid_stream(failure):
    return event_text([{"choices": [{"delta": {"content": "Answer: 1"}}]}, failure, "[DONE]"])


INVALID = "invalid_request_error"
TOO_LARGE = "Request too large for m in organization o on tokens per min (TPM): Limit 30000"
NOT_FINISHED = "Could not finish the message because max_tokens or model output limit was reached."
SHAPES = {
    "openai": [
        ("throttled", 429, usual("Rate limit reached for m", code="rate_limit_exceeded")),
        ("bad_request", 429, usual(TOO_LARGE, type="tokens", code="rate_limit_exceeded")),
        ("no_credit", 429, usual("You exceeded your current quota", type="insufficient_quota")),
        ("no_credit", 429, usual("Limit reached.", code="project_spend_limit_exceeded")),
        ("bad_key", 401, usual("Incorrect API key provided", code="invalid_api_key")),
        ("too_long", 400, usual("Too long.", code="context_length_exceeded")),
        ("filtered", 400, usual("Invalid prompt: it was flagged.", code="invalid_prompt")),
        ("filtered", 400, usual("Flagged for possible risk.", code="cyber_policy")),
        ("filtered", 200, mid_stream(usual("Not allowed.", code="bio_policy"))),
        ("cut_off", 400, usual(NOT_FINISHED, type=INVALID)),
        ("temporary", 500, usual("The server had an error", type="server_error")),
    ],
    "anthropic": [
        ("throttled", 529, anthropic("overloaded_error", "Overloaded")),
        ("throttled", 429, anthropic("rate_limit_error", "Too many requests")),
        (
            "throttled",
            200,
            event_text([*message_events("1")[:-2], anthropic("overloaded_error", "")]),
        ),
        ("temporary", 200, event_text([*message_events("1")[:-2], anthropic("api_error", "Oh")])),
        ("temporary", 200, event_text(message_events("My credit balance is low")[:-1])),
        ("temporary", 200, message("My credit balance is low", "pause_turn")),
        ("no_credit", 400, anthropic(INVALID, "Your credit balance is too low")),
        ("no_credit", 429, anthropic("rate_limit_error", "enforced_spend_limit_reached")),
        (
            "no_credit",
            429,
            usual(
                "Paused.",
                type="rate_limit_error",
                details={"error_code": "enforced_spend_limit_reached"},
            ),
        ),
        (
            "no_credit",
            400,
            anthropic(INVALID, "You have reached your specified workspace API usage limits."),
        ),
        ("bad_key", 401, anthropic("authentication_error", "invalid x-api-key")),
        ("not_found", 404, anthropic("not_found_error", "model: m")),
        ("too_long", 400, anthropic(INVALID, "prompt is too long: 200251 tokens > 200000 maximum")),
        ("too_long", 413, anthropic("request_too_large", "Request exceeds the maximum size")),
        ("filtered", 400, anthropic(INVALID, "Output blocked by content filtering policy")),
        (
            "bad_request",
            400,
            anthropic(INVALID, "`max_tokens` must be greater than `thinking.budget_tokens`"),
        ),
    ],
    "azure": [
        (
            "filtered",
            400,
            usual("The response was filtered", code="content_filter", param="prompt"),
        ),
        ("throttled", 429, usual("Requests have exceeded token rate limit", code="429")),
        ("cut_off", 400, usual(NOT_FINISHED)),
        ("not_found", 400, usual("Model m is enabled only for api versions 2024-12-01-preview on")),
        ("not_found", 404, usual("The API deployment does not exist", code="DeploymentNotFound")),
        ("bad_key", 401, usual("Access denied due to invalid subscription key", code="401")),
    ],
    "gemini": [
        ("bad_key", 400, gemini(400, "INVALID_ARGUMENT", "API key not valid.")),
        ("throttled", 429, gemini(429, "RESOURCE_EXHAUSTED", "You exceeded your current quota")),
        ("throttled", 503, gemini(503, "UNAVAILABLE", "The model is overloaded.")),
        ("no_credit", 402, gemini(402, "RESOURCE_EXHAUSTED", "Payment is required.")),
        (
            "too_long",
            400,
            gemini(
                400,
                "INVALID_ARGUMENT",
                "The input token count (9) exceeds the maximum number of tokens allowed (8).",
            ),
        ),
    ],
    "openrouter": [
        ("filtered", 403, usual("m requires moderation. Your input was flagged", code=403)),
        ("no_credit", 402, usual("This request requires more credits", code=402)),
        (
            "throttled",
            402,
            usual(
                "Your credit balance is held.",
                code=402,
                metadata={"reason": "in_flight_budget_exhausted"},
            ),
        ),
        ("filtered", 403, usual("Request blocked: prompt injection patterns detected", code=403)),
        ("filtered", 400, typed("refusal")),
        ("filtered", 400, typed("content_policy_violation")),
        ("filtered", 400, typed("invalid_request", provider_code="cyber_policy")),
        (
            "filtered",
            400,
            typed("invalid_request", raw=json.dumps(usual("No.", code="invalid_prompt"))),
        ),
        ("bad_request", 400, typed("invalid_prompt")),
        ("too_long", 400, typed("context_length_exceeded")),
        ("cut_off", 400, typed("max_tokens_exceeded")),
        ("throttled", 200, usual("Provider returned error", code=429)),
        ("temporary", 200, mid_stream(usual("Provider disconnected", code=502))),
        ("too_long", 400, usual("Provider returned error", metadata={"raw": "prompt is too long"})),
    ],
    "deepseek": [
        ("filtered", 400, usual("Content Exists Risk", code=INVALID)),
        ("no_credit", 402, usual("Insufficient Balance", code=INVALID)),
        ("throttled", 503, usual("Service is too busy.")),
    ],
    "ollama": [
        ("not_found", 404, {"error": "model 'm' not found"}),
        (
            "too_long",
            400,
            usual("the prompt is longer than the context length currently available"),
        ),
        ("throttled", 503, usual("server busy, please try again.", code=None)),
    ],
    "zhipu": [
        ("filtered", 400, usual("敏感内容", code="1301")),
        ("no_credit", 429, usual("您的账户已欠费，请充值后重试。", code="1113")),
        ("no_credit", 429, usual("Daily call limit for this API reached.", code="1304")),
        ("throttled", 429, usual("并发数过高", code=1302)),
        ("too_long", 400, usual("Prompt 超长", code=1261)),
    ],
    "baichuan": [
        ("no_credit", 429, usual("Insufficient account balance, please recharge")),
        ("throttled", 429, usual("Too many requests")),
    ],
    "moonshot": [
        ("filtered", 400, usual("It was considered high risk", type="content_filter")),
        ("no_credit", 429, usual("Your account is suspended", type="exceeded_current_quota_error")),
        ("throttled", 429, usual("Try again later", type="engine_overloaded_error")),
        ("too_long", 400, usual("Invalid request: Your request exceeded model token limit: 8192")),
    ],
    "minimax": [
        ("filtered", 200, minimax(1026, "")),
        ("filtered", 500, usual("output new_sensitive (1027)")),
        ("no_credit", 200, minimax(1008, "余额不足")),
        ("bad_key", 200, minimax(1004, "login fail")),
        ("throttled", 200, minimax(1039, "token limit")),
        ("temporary", 200, minimax(1000, "unknown error")),
        ("too_long", 200, minimax(2013, "invalid params, context window exceeds limit")),
    ],
    "baidu": [
        (
            "filtered",
            403,
            usual("the content is invalid", code="system_unsafe", type="unsafe_request"),
        ),
        ("no_credit", 403, usual("Access denied", code="account_overdue")),
        ("not_found", 401, usual("The model does not exist", code="invalid_model")),
        ("throttled", 429, usual("Reached for RPM", code="rpm_rate_limit_exceeded")),
        ("too_long", 400, usual("Prompt tokens too long", code="tokens_too_long")),
    ],
    "alibaba": [
        ("filtered", 400, usual("Inappropriate content.", code="DataInspectionFailed")),
        ("filtered", 200, mid_stream(usual("Inappropriate.", code="data_inspection_failed"))),
        ("no_credit", 400, usual("Access denied", code="Arrearage")),
        ("throttled", 429, usual("Allocated quota exceeded", code="insufficient_quota")),
        ("too_long", 400, usual("Range of input length should be [1, 30720]")),
    ],
    "iflytek": [
        ("filtered", 200, iflytek(10013)),
        ("filtered", 200, mid_stream(iflytek(10014))),
        ("no_credit", 500, usual("AppIdNoAuthError", code="11200")),
        ("throttled", 200, iflytek(11202)),
        ("too_long", 200, iflytek(10907)),
    ],
    "bytedance": [
        ("filtered", 400, usual("Failed.", code="InputTextSensitiveContentDetected.Violence")),
        ("no_credit", 403, usual("Failed.", code="AccountOverdueError")),
        ("no_credit", 429, usual("Failed.", code="SetLimitExceeded")),
        ("throttled", 429, usual("Failed.", code="RateLimitExceeded.EndpointRPMExceeded")),
    ],
    "01ai": [
        ("bad_key", 401, usual("Illegal ApiKey")),
        ("throttled", 429, usual("Too many requests")),
    ],
}
CASES = {
    f"{provider}-{number}": (
        provider,
        cause,
        status,
        body if isinstance(body, str) else json.dumps(body),
    )
    for provider, shapes in SHAPES.items()
    for number, (cause, status, body) in enumerate(shapes)
}
STATUSES = {
    "filtered": "refused",
    "cut_off": "truncated",
    "too_long": "too_long",
    "bad_request": "model_error",
}
REMEDIES = {"no_credit": "Add credit", "bad_key": "api_key_env", "not_found": "model's name"}


def run_models(board, api, entries, status):
    """Each model's error line, after a run on one question."""
    board.write_rows("sums.jsonl", sums(1))
    board.configure(
        models={name: api.entry(**keys) for name, keys in entries.items()},
        benchmarks={"sums": {"kind": "number", "file": "sums.jsonl"}},
    )
    lines = board("run", status=status).stderr.splitlines()
    return {name: " ".join(line for line in lines if f" {name}: " in line) for name in entries}


def test_every_preset_has_its_shapes_here():
    assert list(SHAPES) == list(providers())


@pytest.mark.parametrize("name", CASES)
def test_the_cause(name):
    provider, cause, status, body = CASES[name]
    assert classify(status, body, providers()[provider].errors).cause.name.lower() == cause


def test_a_run_retries_counts_or_stops_as_each_shape_demands(board, api):
    def fails_once(call):
        provider, cause, status, body = CASES[call.model]
        if cause in STATUSES or len(api.calls_to(call.model)) == 1:
            return web.Response(status=status, text=body)
        return message(adds(call)) if provider == "anthropic" else adds(call)

    api.models |= dict.fromkeys(CASES, fails_once)
    said = run_models(board, api, {name: {"provider": CASES[name][0]} for name in CASES}, 1)
    results = {result["model"]: result for result in board.scores()}
    for name, (_, cause, _, _) in CASES.items():
        tries, result = len(api.calls_to(name)), results[name]
        if cause in STATUSES:
            assert result["counts"][STATUSES[cause]] == 1, name
            assert tries <= {"too_long": 6, "cut_off": 2}.get(cause, 1), name
        elif cause in REMEDIES:
            assert (tries, result["score"]) == (1, None), name
            assert REMEDIES[cause] in said[name], name
        else:
            assert (tries, result["score"]) == (2, 100), name


def test_a_rejected_setting_stops_its_model_and_names_the_key_that_mends_it(board, api):
    no_zero = "Unsupported value: 'temperature' does not support 0 with this model."
    extra = {"body": {"user": "board", "verbosity": "low"}}
    rejections = {
        "own-zero": ({"sampling": {"temperature": 0}}, no_zero, "in `sampling`"),
        "own": ({"reasoning": True, "sampling": {"temperature": 0}}, no_zero, "in `sampling`"),
        "always": (
            {"provider": "anthropic", "reasoning": False},
            '"thinking.type.disabled" is not supported for this model.',
            "cannot be told not to think",
        ),
        "mandatory": (
            {"provider": "openrouter", "reasoning": False},
            "Reasoning is mandatory for this endpoint and cannot be disabled.",
            "cannot be told not to think",
        ),
        "body": (extra, "Unrecognized request argument supplied: verbosity", "`verbosity` in the"),
        "strict": (extra, "verbosity: Extra inputs are not permitted", "`verbosity` in the"),
        "effort": ({"reasoning": "max"}, "Unknown parameter: 'reasoning_effort'.", "`reasoning`"),
        "limit": ({}, "Range of max_tokens should be [1, 512]", "{ max_tokens = ... }"),
        "name": ({}, "'max_tokens' is not supported with this model.", "{ max_tokens = ... }"),
        "streams": ({}, "This model only support stream mode", "Set `stream`"),
        "word": (extra, "Invalid character in the user message", None),
        "long": ({}, "The prompt and max_tokens must be at most 4096 together", None),
    }
    api.models |= dict.fromkeys(rejections, lambda call: error(400, rejections[call.model][1]))
    said = run_models(board, api, {name: case[0] for name, case in rejections.items()}, 1)
    for name, (_, _, remedy) in rejections.items():
        assert remedy in said[name] if remedy else "answered HTTP" not in said[name], name


@pytest.mark.parametrize(
    ("keys", "refusals"),
    [
        (
            {},
            {
                "max_tokens": "Unsupported parameter: 'max_tokens' is not supported with this "
                "model. Use 'max_completion_tokens' instead.",
                "temperature": "Unsupported value: 'temperature' does not support 0.",
                "top_p": "Unsupported parameter: 'top_p' is not supported with this model.",
            },
        ),
        ({"provider": "moonshot"}, {"temperature": "invalid temperature: only 1 is allowed"}),
        (
            {"provider": "moonshot", "reasoning": False},
            {"temperature": "invalid temperature: only 0.6 is allowed for this model"},
        ),
        (
            {"provider": "openai"},
            {"max_completion_tokens": "Unrecognized argument supplied: max_completion_tokens"},
        ),
    ],
)
def test_a_field_that_the_entry_did_not_choose_gives_way(sums_board, api, keys, refusals):
    def picky(call):
        said = [text for field, text in refusals.items() if field in call.body]
        return error(400, said[0]) if said else adds(call)

    sampling = {"sampling": {"top_p": 0.9, "max_tokens": 100}}
    board = sums_board(8, a=picky, model=keys | {"concurrency": 1}, benchmark=sampling)
    board("run")
    assert (board.score()["score"], len(api.calls)) == (100, 8 + len(refusals))
    last = api.calls[-1].body
    assert last.get("max_tokens", last.get("max_completion_tokens")) == 100
    board("run")
    assert len(api.calls) == 8 + len(refusals)
    departures = board.score()["setup"]["departures"]
    shown = {key for key, value in departures.items() if value == "default"}
    assert shown == refusals.keys() & {"temperature", "top_p"}


def test_a_models_own_rules_come_first(board, api):
    api.models["code"] = lambda call: error(403, "Stopped.", code=4711)
    api.models["phrase"] = lambda call: error(429, "Too Many Words in it", code=47110)
    rules = {"errors": {"filtered": ["4711"], "too_long": ["too many words"]}}
    run_models(board, api, {"code": rules, "phrase": rules}, 0)
    counts = {result["model"]: result["counts"] for result in board.scores()}
    assert (counts["code"]["refused"], counts["phrase"]["too_long"]) == (1, 1)
