"""Ollama, which cuts what does not fit its context and answers as if nothing had happened."""

import pytest

from runners import Request, RequestFailed
from runners.api import runner as remote_runner
from tests.support.api import completion, error
from tests.support.remote import api_with_pages, with_runner  # noqa: F401

CONTEXT = 4096
OLLAMA = {"provider": "ollama"}


def serve(api, trained=32_768, writes=5, signs=True):
    """A token is a word. As in Ollama, old turns go first, and then the prompt is halved."""

    def ollama(call):
        turns = [len(turn["content"].split()) for turn in call.body["messages"]]
        while sum(turns) > CONTEXT and turns[1:]:
            del turns[0]
        read = sum(turns) if sum(turns) < CONTEXT else CONTEXT // 2 + 2
        usage = {"prompt_tokens": read, "completion_tokens": min(writes, call.body["max_tokens"])}
        signature = {"system_fingerprint": "fp_ollama"} if signs else {}
        return completion("Answer: 7") | {"usage": usage} | signature

    api.models["m"] = ollama
    if trained:
        facts = {"general.architecture": "llama", "llama.context_length": trained}
        api.pages["/api/show"] = {"model_info": facts}
        api.pages["/api/ps"] = {"models": [{"name": "m:latest", "context_length": CONTEXT}]}


def ask(board, api, words, **keys):
    roles = ("user", "assistant")
    turns = [{"role": roles[n % 2], "content": "word " * count} for n, count in enumerate(words)]
    request = Request(turns, {"max_tokens": 2048})
    return with_runner(board, api.entry(**keys), lambda runner: runner.ask(request))


@pytest.mark.parametrize(("words", "writes"), [([5000], 5), ([300, 2000, 2000], 5), ([3000], 2000)])
def test_a_cut_is_the_models_fault_only_at_its_own_context(board, api, words, writes):
    serve(api, writes=writes)
    with pytest.raises(RequestFailed, match=r"of 4,096 tokens .* OLLAMA_CONTEXT_LENGTH .* 32768"):
        ask(board, api, words)
    serve(api, trained=CONTEXT, writes=writes)
    assert ask(board, api, words).finish_reason == ("too_long" if writes == 5 else "length")


@pytest.mark.parametrize(
    ("words", "calls"), [([100], 1), ([CONTEXT // 2 + 2], 2), ([4090], 2), ([90, 2000, 2000], 2)]
)
def test_a_conversation_that_fits_is_answered(board, api, words, calls):
    serve(api)
    assert (ask(board, api, words).text, len(api.calls)) == ("Answer: 7", calls)


def test_it_is_known_by_its_port_or_its_name_even_without_its_own_api(board, api, monkeypatch):
    serve(api, trained=None, signs=False)
    assert ask(board, api, [5000]).text == "Answer: 7"
    with pytest.raises(RequestFailed, match="too small for the prompt"):
        ask(board, api, [5000], **OLLAMA)
    monkeypatch.setattr(remote_runner, "OLLAMA_PORT", int(api.url.split(":")[2].split("/")[0]))
    with pytest.raises(RequestFailed, match="too small for the prompt"):
        ask(board, api, [5000])


def test_a_refusal_for_the_loaded_context_is_no_fault_of_the_models_either(board, api):
    serve(api)
    api.models["m"] = lambda call: error(400, "the prompt is longer than the context length")
    with pytest.raises(RequestFailed, match="OLLAMA_CONTEXT_LENGTH"):
        ask(board, api, [5000], **OLLAMA)


def test_a_run_leaves_the_cut_question_ungraded(board, api):
    serve(api)
    questions = ["What is 3 + 4?", "word " * 5000]
    board.write_rows("q.jsonl", [{"question": text, "answer": "7"} for text in questions])
    board.configure(
        models={"m": api.entry()}, benchmarks={"q": {"kind": "number", "file": "q.jsonl"}}
    )
    done = board("run", status=1)
    assert "OLLAMA_CONTEXT_LENGTH" in done.stdout + done.stderr
    assert sorted(answer["status"] for answer in board.answers()) == ["model_error", "ok"]
