"""Classifies an API's error responses. The body decides first, since statuses are ambiguous."""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import Enum
from typing import Any, Literal, Protocol

from runners.errors import ModelUnusable, RequestFailed
from runners.http import tool_errors
from runners.http.event_stream import event_data

MESSAGE_LENGTH = 300

OUTPUT_LIMITS = ("max_tokens", "max_completion_tokens")


# By the name of a cause, in lower case: the codes, statuses and phrases that mean it.
ErrorRules = Mapping[str, Sequence[int | str]]


class Cause(Enum):
    """The classes of API error. The values are the keys of a model's `errors` setting."""

    THROTTLED = "throttled"
    TEMPORARY = "temporary"
    FILTERED = "filtered"
    TOO_LONG = "too_long"
    CUT_OFF = "cut_off"
    BAD_KEY = "bad_key"
    NO_CREDIT = "no_credit"
    NOT_FOUND = "not_found"
    BAD_SETTING = "bad_setting"
    BAD_REQUEST = "bad_request"
    NO_TOOLS = "no_tools"


_REFUSALS = (Cause.TOO_LONG, Cause.BAD_SETTING, Cause.BAD_REQUEST)


@dataclass(frozen=True)
class SizeError:
    """What an error message says is too large in a request, with the figures that it gives."""

    # `context`: the prompt and the output limit together, or it is not known which.
    of: Literal["prompt", "context", "limit"]
    context: int | None = None
    prompt_tokens: int | None = None
    bounds: tuple[int, ...] = ()  # the figures that may be the highest output limit


@dataclass(frozen=True)
class ApiError:
    """A classified error response from an API, or a request that timed out or broke off."""

    cause: Cause
    message: str
    size_error: SizeError | None = None  # if it says that something is too large
    remedy: str | None = None  # if more is known than the cause
    param: str = ""  # the field of the request that the server blames
    may_be_billed: bool = False  # the model may have answered, though no reply came of it
    blames_conversation: bool = False  # its turns or tools, whose words it may quote
    repair: tool_errors.Repair | None = None  # what it demands of the earlier turns
    malformed_call: str | None = None  # what the model wrote, if the error is that it is no call

    @property
    def is_final(self) -> bool:
        """Whether sending the same request again would not help."""
        return self.cause not in (Cause.THROTTLED, Cause.TEMPORARY)

    @property
    def is_about_the_request(self) -> bool:
        """Whether the request is at fault, so that any other replica would refuse it too."""
        return self.cause in (Cause.FILTERED, Cause.NO_TOOLS, *_REFUSALS)


class Classifier(Protocol):
    """A function that classifies an error response, as `classify` does."""

    def __call__(self, status: int, body: str, *, uses_tools: bool = False) -> ApiError: ...


class BadRequest(RequestFailed):
    """The server refused this request for what it holds."""

    def __init__(self, error: ApiError) -> None:
        super().__init__(error.message)
        self.error = error


class Rejected(ModelUnusable):
    """The server answered with an error that every request would get."""

    def __init__(self, message: str, error: ApiError) -> None:
        super().__init__(message)
        self.error = error


# What to tell the user, for each cause that stops a model.
REMEDIES = {
    Cause.THROTTLED: "It has let no request through for over a minute. Run again when the "
    "account's quota is renewed, or set `requests_per_minute` and `tokens_per_minute`.",
    Cause.BAD_KEY: "Check the key, and that `api_key_env` names the variable that holds it.",
    Cause.NO_CREDIT: "Add credit or raise the spending limit, then run again.",
    Cause.NOT_FOUND: "Check the model's name, and `base_url`, which usually ends in /v1.",
    Cause.BAD_SETTING: "Change the model's `sampling` to what the server accepts.",
}

# Searched for in the error's type, code, parameter and message. The first match wins.
_BODY_RULES = [
    (cause, re.compile(pattern, re.IGNORECASE))
    for cause, pattern in [
        # OpenRouter's 402 at a positive balance, while other requests hold a part of it.
        (Cause.THROTTLED, r"in_flight_budget"),
        (Cause.NO_CREDIT, r"insufficient[_ ](quota|balance)|spend_limit|credit[_ ]balance"),
        (Cause.BAD_KEY, r"invalid_api_key|authentication_error"),
        (Cause.NOT_FOUND, r"model_not_found"),
        # Larger than the account's limit for a whole minute, so no wait would let it through.
        (Cause.BAD_REQUEST, r"request too large for .* per min"),
        (Cause.THROTTLED, r"rate[_ ]limit|overloaded"),
        # Azure, when its filter is down.
        (Cause.TEMPORARY, r"content_filter_error"),
        (Cause.FILTERED, r"content_filter|content_policy_violation"),
        # OpenAI. At OpenRouter, an `error_type` of `invalid_prompt` is a malformed message.
        (Cause.FILTERED, r"(\b|provider_)code=(invalid_prompt|cyber_policy|bio_policy)\b"),
        (Cause.FILTERED, r'"code": ?"(invalid_prompt|cyber_policy|bio_policy)"'),  # passed on
        (Cause.FILTERED, r"flagged as potentially violating|error_type=refusal"),
        # Alibaba, DeepSeek and Zhipu.
        (Cause.FILTERED, r"data_?inspection_?failed|content exists risk|code=1301\b"),
        (Cause.CUT_OFF, r"model output limit was reached|error_type=max_tokens_exceeded"),
        # An output limit that no prompt could meet is the user's mistake, not the model's.
        (
            Cause.BAD_SETTING,
            r"max_(completion_)?tokens\W+(is too large|\d+ cannot be greater)"
            r"(?!.*maximum context length)",
        ),
        (
            Cause.TOO_LONG,
            r"context_length_exceeded|maximum context length|exceed\w* (the )?(available )?context"
            r"|prompt is too long|longer than the maximum model length|param=input_tokens"
            r"|longer than the context length"
            # vLLM, when the prompt fills the context exactly.
            r"|max_tokens must be at least 1, got 0",
        ),
        (Cause.BAD_SETTING, r"unsupported_(value|parameter)|unknown_parameter"),
        (Cause.BAD_SETTING, r"\b(temperature|top_p|min_p|\w+_penalty) must be"),
    ]
]
_STATUS_RULES = {
    401: Cause.BAD_KEY,
    402: Cause.NO_CREDIT,
    403: Cause.BAD_KEY,
    404: Cause.NOT_FOUND,
    405: Cause.NOT_FOUND,
    408: Cause.TEMPORARY,
    409: Cause.TEMPORARY,
    429: Cause.THROTTLED,
    529: Cause.THROTTLED,
}
# llama.cpp and Ollama answer 500, and OpenAI and OpenRouter 404.
_MAY_BE_ABOUT_TOOLS = (200, 400, 404, 405, 422, 500, 501)


def classify(status: int, body: str, *rules: ErrorRules, uses_tools: bool = False) -> ApiError:
    """Classify an error response. `rules`, the user's and provider's, precede the built-in ones.

    `uses_tools` says that the request had tools or their results.
    """
    error = _error_in_response(body)
    if error is None and status == 200:
        # The rules must not read a model's own words, or a filter's report that all was well.
        return ApiError(Cause.TEMPORARY, "HTTP 200, but the response holds no finished reply")
    if error is None and status == 403 and "<html" in body.lower():
        return ApiError(Cause.BAD_REQUEST, "HTTP 403 with a web page, as a firewall would send")
    message = " ".join((body if error is None else _message(error)).split())
    error = error or {}
    code = str(error.get("code"))
    # A gateway that has already sent its 200 puts the true status in the error.
    meant = int(code) if status == 200 and re.fullmatch(r"[45][0-9][0-9]", code) else status
    text = f"{_labels(error)} {message}"
    shown = f"HTTP {status}: {message[:MESSAGE_LENGTH]}" if message else f"HTTP {status}"
    ruled = _cause_by_rules(rules, {code, str(meant)}, text)
    if ruled is Cause.NO_TOOLS and not uses_tools:
        ruled = None
    # Before the built-in rules, since such an error may quote any words of a tool or a call.
    if ruled in (None, Cause.BAD_REQUEST) and meant in _MAY_BE_ABOUT_TOOLS:
        if repair := tool_errors.repair_for(text):
            return ApiError(Cause.BAD_REQUEST, shown, blames_conversation=True, repair=repair)
        if uses_tools and (about_tools := _about_tools(error, text, shown)):
            return about_tools
    cause, param = ruled or _cause(meant, text), str(error.get("param") or "")
    size_error = size_error_in(text, is_too_long=cause is Cause.TOO_LONG)
    if cause is Cause.TEMPORARY and size_error and size_error.bounds:
        cause = Cause.BAD_REQUEST  # some gateways pass every refusal on as a 500
    is_refusal = cause in (Cause.BAD_REQUEST, Cause.BAD_SETTING) and not size_error
    if uses_tools and is_refusal and tool_errors.mentions_tools(param or text):
        # No setting is to blame, so requests without tools may still succeed.
        return ApiError(Cause.BAD_REQUEST, shown, blames_conversation=True)
    size_error = size_error if cause in _REFUSALS else None
    return ApiError(cause, shown, size_error=size_error, param=param)


def _about_tools(error: Mapping[str, Any], text: str, shown: str) -> ApiError | None:
    """The error, if it blames the model's call, one tool's definition, or tools as such."""
    written = error.get("failed_generation")
    call = tool_errors.malformed_call_in(_labels(error), _message(error), written)
    if call is not None or tool_errors.blames_one_definition(text):
        return ApiError(Cause.BAD_REQUEST, shown, blames_conversation=True, malformed_call=call)
    remedy = tool_errors.remedy_for_no_tools(text)
    return ApiError(Cause.NO_TOOLS, shown, remedy=remedy) if remedy else None


def _labels(error: Mapping[str, Any]) -> str:
    """An error's type and code fields as text, also those nested in `metadata` or `details`."""
    parts = (error, error.get("metadata"), error.get("details"))
    return " ".join(
        f"{key}={part[key]}"
        for part in parts
        if isinstance(part, dict)
        for key in ("type", "code", "param", "error_type", "error_code", "provider_code", "reason")
        if key in part
    )


def _message(error: Mapping[str, Any]) -> str:
    # OpenRouter says only that a provider failed, and passes that one's words on beside it.
    metadata = error.get("metadata")
    passed_on = metadata.get("raw") if isinstance(metadata, dict) else None
    return f"{error.get('message') or json.dumps(error, ensure_ascii=False)} {passed_on or ''}"


def _cause_by_rules(rules: Sequence[ErrorRules], numbers: set[str], text: str) -> Cause | None:
    for name, signs in (rule for table in rules for rule in table.items()):
        for sign in map(str, signs):
            if sign in numbers if sign.isdecimal() else sign.lower() in text.lower():
                return Cause(name)
    return None


def _cause(status: int, text: str) -> Cause:
    for cause, pattern in _BODY_RULES:
        # A filter that is down has refused nothing.
        if pattern.search(text) and not (cause is Cause.FILTERED and status >= 500):
            return cause
    if 300 <= status < 400:
        return Cause.NOT_FOUND
    return _STATUS_RULES.get(status, Cause.BAD_REQUEST if 400 <= status < 500 else Cause.TEMPORARY)


def parse_json(body: str) -> Any:
    """The value of a JSON text, or None if it is not JSON."""
    try:
        return json.loads(body)
    except (ValueError, RecursionError):
        return None


class NoReply(Exception):
    """A response of status 200 looks like a reply but holds none. The message says why."""


def error_in(document: Any) -> dict[str, Any] | None:
    """The error object in a JSON response or stream event, or None if it reports none."""
    if not isinstance(document, dict):
        return None
    choices, status = document.get("choices"), document.get("base_resp")
    choice = choices[0] if isinstance(choices, list) and choices else None
    if error := document.get("error") or (isinstance(choice, dict) and choice.get("error")):
        return error if isinstance(error, dict) else {"message": error}
    if isinstance(status, dict) and status.get("status_code"):
        return {"code": status["status_code"], "message": status.get("status_msg")}
    is_success = choice or document.get("code") in (0, "0", 200, "200")
    return document if isinstance(document.get("message"), str) and not is_success else None


def _error_in_response(body: str) -> dict[str, Any] | None:
    parsed = parse_json(body)
    if parsed is None:
        parsed = [parse_json(data) for data in event_data(body)]
    return next(filter(None, map(error_in, parsed if isinstance(parsed, list) else [parsed])), None)


_LIMIT = re.compile(r"(?i)max(imum)?[_ ]?(completion|new|output)?[_ ]?tokens?\b")
_UNKNOWN_FIELD = re.compile(
    r"(?i)(unsupported|unknown)[_ ](parameter|field)|not supported|unrecognized|deprecated"
    r"|extra inputs"
)
_BESIDE_PROMPT = re.compile(
    r"(?i)\b(prompts?|context|input (tokens|length)|in the messages)\b|`inputs`"
)
_PROMPT_ALONE = re.compile(
    r"(?i)prompt (is )?(too long|longer)|input token count|range of input length|request_too_large"
)
_CONTEXT_LENGTH = re.compile(
    r"(?:maximum context length (?:is|of)|context limit: \d+ \+ \d+ >) (\d{1,9})"
)
_PROMPT_LENGTH = re.compile(
    r"(?:\(|: |request has )(\d{1,9}) "
    r"(?:in the messages|input tokens|of text input|tokens from the input|\+)"
)
_TOOLS_LENGTH = re.compile(r"(\d{1,9}) (?:in the functions|of tool input)")
_UPPER_BOUND = re.compile(
    r"(?i)(?:<=?|≤|>|\[\d+,|at most|equal to|up to|(?:less|greater) than(?: [a-z_=]+=)?|exceeds?"
    r"|(?:between|from) \d+\D{1,20}|(?:maximum|limit)(?: [a-z]+){0,4}:?)"
    r" ?[`'\"]?(\d{1,3}(?:,\d{3}){1,2}|\d{1,9})(?![\w-])( \(exclusive)?"
)


def size_error_in(text: str, *, is_too_long: bool) -> SizeError | None:
    """Parse an error message for what is too large: prompt, context or output limit.

    `is_too_long` says that the error is already known to be about the context window.
    """
    names_limit = bool(_LIMIT.search(text))
    if is_too_long and not names_limit and _PROMPT_ALONE.search(text):
        return SizeError("prompt")
    if is_too_long or (names_limit and _BESIDE_PROMPT.search(text)):
        return SizeError("context", _number(_CONTEXT_LENGTH, text), _prompt_length(text))
    # Too low for a budget of thinking is the opposite complaint.
    if not names_limit or "budget" in text or is_unknown_field(text):
        return None
    bounds = (int(n.replace(",", "")) - bool(is_out) for n, is_out in _UPPER_BOUND.findall(text))
    return SizeError("limit", bounds=tuple(bounds))


def is_unknown_field(text: str) -> bool:
    """Whether an error's text says that the server refuses a field, whatever its value."""
    return bool(_UNKNOWN_FIELD.search(text))


def _prompt_length(text: str) -> int | None:
    messages = _number(_PROMPT_LENGTH, text)
    return messages and messages + (_number(_TOOLS_LENGTH, text) or 0)


def _number(pattern: re.Pattern[str], text: str) -> int | None:
    found = pattern.search(text)
    return int(found[1]) if found else None
