"""Servers that refuse an output limit, for their cap or for the context."""

import pytest

from runners import ModelUnusable, RequestFailed
from tests.support.api import adds, completion, error, message, message_events, number_of, stream
from tests.support.remote import asking, with_runner

ASKED, SPARE = 18_048, 16_000
STATED_CAPS = [
    (400, "max_tokens must be <= 8192"),
    (400, "Invalid max_tokens value, the valid range of max_tokens is [1, 8192]"),
    (400, "<400> InternalError.Algo.InvalidParameter: Range of max_tokens should be [1, 8192]"),
    (400, "max_tokens is too large: {}. This model supports at most 8192 completion tokens."),
    (400, "max_tokens: {} > 8192, which is the maximum allowed number for m-3-5-20241022"),
    (400, "`max_tokens` must be less than or equal to `8192`, and less than the `context_window`"),
    (400, "maxOutputTokens of {}, but the range is from 1 (inclusive) to 8193 (exclusive)."),
    (400, "max_tokens={} cannot be greater than max_model_len=max_total_tokens=8192."),
    (400, "The maximum tokens you requested exceeds the model limit of 8,192."),
    (422, "body.max_tokens: Input should be less than or equal to 8192"),
    (500, "upstream said: max_tokens must be between 1 and 8192"),
]
UNSTATED_CAPS = [
    (400, "invalid params, max_tokens is too large (2013)"),
    (400, "API 调用参数有误，请检查文档。"),
    (413, "Request too large for m in organization o on tokens per min (TPM)"),
]


def writer(needs, takes, refusal):
    """A model that needs so many tokens, behind a server that `takes(prompt)` limits up to."""

    def answer(call):
        limit = call.body["max_tokens"]
        if limit > takes(call.prompt):
            return error(refusal[0], refusal[1].format(limit))
        return completion(str(limit), "stop" if limit >= needs else "length")

    return answer


def ask_in_turn(board, api, prompts, **keys):
    """The replies, and how many tries were charged besides."""
    lost = []

    async def charge():
        lost.append(1)

    async def use(runner):
        fields = {"spare_tokens": SPARE, "on_lost_try": charge}
        return [await runner.ask(asking(prompt, ASKED, **fields)) for prompt in prompts]

    return with_runner(board, api.entry(**keys), use), len(lost)


def limits(api):
    return [call.body["max_tokens"] for call in api.calls]


@pytest.mark.parametrize("refusal", STATED_CAPS)
def test_a_stated_cap_is_used_whole_and_found_once(board, api, refusal):
    api.models["m"] = writer(9000, lambda _: 8192, refusal)
    replies, lost = ask_in_turn(board, api, "abc")
    assert (limits(api), lost) == ([ASKED, 8192, 8192, 8192], 0)
    assert {reply.finish_reason for reply in replies} == {"length"}


@pytest.mark.parametrize("refusal", UNSTATED_CAPS)
@pytest.mark.parametrize(("needs", "ending"), [(10, "stop"), (8192, "stop"), (8193, "length")])
def test_an_unstated_cap_cuts_off_no_reply_that_fits_it(board, api, refusal, needs, ending):
    api.models["m"] = writer(needs, lambda _: 8192, refusal)
    (first, second), lost = ask_in_turn(board, api, "ab")
    assert (first.finish_reason, second.finish_reason) == (ending, ending)
    assert min(needs, 8192) <= int(first.text) == int(second.text) <= 8192
    assert lost >= sum(limit <= 8192 for limit in limits(api)) - 2
    assert len(api.calls) <= (4 if needs == 10 else 50)


def test_a_cap_takes_only_the_spare_tokens(board, api):
    api.models["m"] = writer(10, lambda _: 2048, (400, "max_tokens is too large"))
    assert [reply.text for reply in ask_in_turn(board, api, "ab")[0]] == ["2048", "2048"]
    assert limits(api) == [ASKED, 9024, 4512, 2256, 2048, 2048]
    api.models["m"] = writer(10, lambda _: 1024, (400, "max_tokens must be <= 1024"))
    with pytest.raises(ModelUnusable, match="to what the model allows"):
        ask_in_turn(board, api, "a")
    assert min(limits(api)) == 2048


@pytest.mark.parametrize(
    "said",
    [
        "context_length_exceeded",
        "This model's maximum context length is 20000 tokens.",
        "'max_tokens' is too large: {}. This model's maximum context length is 20000 tokens.",
        "`inputs` tokens + `max_new_tokens` must be <= 20000.",
    ],
)
def test_a_long_prompt_takes_no_tokens_from_a_short_one(board, api, said):
    api.models["m"] = writer(900, lambda prompt: 20_000 - len(prompt) // 4, (400, said))
    (long, short), _ = ask_in_turn(board, api, ["word" * 19_000, "Hi"])
    assert (long.finish_reason, short.text) == ("stop", str(ASKED))


def test_a_small_context_is_not_sought_anew_for_each_prompt(board, api):
    api.models["m"] = writer(10, lambda _: 8000, (400, "context_length_exceeded"))
    ask_in_turn(board, api, "abc")
    assert limits(api) == [ASKED, 9024, 4512, 4512, 4512]


def test_too_long_is_only_for_a_prompt_that_does_not_fit(sums_board, api):
    rooms_and_needs = [(2000, 5), (1500, 1500), (3, 3), (700, 701), (0, 5)]

    def small_context(call):
        room, needs = rooms_and_needs[number_of(call)]
        if call.body["max_tokens"] > room:
            return error(400, "Too much.", code="context_length_exceeded")
        return adds(call) if call.body["max_tokens"] >= needs else completion("Well", "length")

    board = sums_board(5, a=small_context)
    board("run")
    assert [answer["status"] for answer in board.answers()] == ["ok"] * 3 + [
        "truncated",
        "too_long",
    ]
    tries = [[c.body["max_tokens"] for c in api.calls if number_of(c) == n] for n in range(5)]
    assert {700, 701} <= set(tries[3])
    assert (len(tries[0]), len(tries[4])) == (2, 6)
    assert max(map(len, tries)) <= 30


def test_figures_that_mislead_are_not_followed_for_long(board, api):
    def lower_bound(call):
        limit = call.body["max_tokens"]
        said = f"maximum context length is 20000 tokens ({20_001 - limit} in the messages)"
        return error(400, said) if limit > 5000 else "Yes"

    api.models["m"] = lower_bound
    assert ask_in_turn(board, api, "a")[0][0].text == "Yes"
    assert len(api.calls) <= 6


def test_no_room_for_a_budget_of_thinking_is_no_fault_of_the_models(board, api):
    def claude(call):
        if call.body["max_tokens"] > 300:
            return error(400, "input length and `max_tokens` exceed context limit")
        return error(400, "`max_tokens` must be greater than `thinking.budget_tokens`")

    api.models["m"] = claude
    with pytest.raises(RequestFailed, match="budget_tokens"):
        ask_in_turn(board, api, "a", provider="anthropic", reasoning=1024)


def test_spare_tokens_count_towards_anthropics_need_to_stream(board, api):
    def claude(call):
        return stream(message_events("Streamed")) if call.body.get("stream") else message("Whole")

    api.models["m"] = claude
    request = asking("Hi", 8000 + SPARE, spare_tokens=SPARE)
    reply = with_runner(board, api.entry(provider="anthropic"), lambda runner: runner.ask(request))
    assert reply.text == "Streamed"


def test_an_error_for_the_output_limit_is_an_empty_reply_of_unknown_cost(board, api):
    said = "Could not finish the message because max_tokens or model output limit was reached."
    api.models["m"] = lambda call: error(400, said, type="invalid_request_error")
    (reply,), _ = ask_in_turn(board, api, "a")
    assert (reply.text, reply.finish_reason, reply.completion_tokens) == ("", "length", None)
    assert len(api.calls) == 1
