"""Think tags in the replies of local models. Both real engines are checked in their own tests."""

import json

import pytest

from evalsite.grading.replies.reasoning import split_reasoning
from runners.local.think_tags import SpecialTokens, special_tokens, with_opening_tag

HARMONY = ["<|start|>", "<|channel|>", "<|message|>", "<|end|>", "<|return|>"]
MUSE = ["<|start|>", "<|message|>", "<|eom|>"]
FINAL = "<|channel|>final<|message|>"


@pytest.mark.parametrize(
    ("special", "written"),
    [
        (["<think>", "</think>", "<|im_end|>"], "<think>7, wait</think>8<|im_end|>"),
        (["<|channel>", "<channel|>", "<turn|>"], "<|channel>thought\n7, wait<channel|>8<turn|>"),
        (["[THINK]", "[/THINK]", "<pad>", "</s>"], "[THINK]7, wait[/THINK]<pad>8</s>"),
        (["<|inner_prefix|>", "<|inner_suffix|>"], "<|inner_prefix|>7, wait<|inner_suffix|>8"),
        (["<think>", "</think>", "<|end|>"], "<think>7, wait</think>8<|end|>"),
        (
            ["<|START_THINKING|>", "<|END_THINKING|>", "<|START_RESPONSE|>"],
            "<|START_THINKING|>7, wait<|END_THINKING|><|START_RESPONSE|>8",
        ),
        (HARMONY, f"<|channel|>analysis<|message|>7, wait<|end|><|start|>assistant{FINAL}8<|end|>"),
        (
            ["<|open|>", "<|close|>", "<|sep|>"],
            "7, wait<|close|>think<|sep|><|open|>response<|sep|>8<|close|>response<|sep|>",
        ),
        (MUSE, " to=self<|message|>7, wait<|eom|><|start|>assistant to=user<|message|>8"),
        (
            ["<|content_thinking|>", "<|content_text|>", "<|end_message|>", "<|message_model|>"],
            "<|content_thinking|>7, wait<|end_message|><|message_model|><|content_text|>8",
        ),
    ],
)
def test_only_the_think_tags_stay_of_the_special_tokens(special, written):
    assert split_reasoning(SpecialTokens(special).without_others(written)) == ("8", "7, wait")


@pytest.mark.parametrize(
    ("special", "written"), [(HARMONY, f"{FINAL}8<|return|>"), (MUSE, " to=user<|message|>8")]
)
def test_a_heading_alone_is_no_thinking(special, written):
    assert split_reasoning(SpecialTokens(special).without_others(written)) == ("8", None)


def test_without_think_tags_the_engine_drops_the_special_tokens():
    plain = SpecialTokens(["<|im_end|>", "<|end|>", "<s>"])
    assert not plain.hold_think_tags
    assert plain.without_others("HTML has <s>.") == "HTML has <s>."


@pytest.mark.parametrize(
    "prompt_end",
    [
        "<think>\n",
        "<think>",
        "<seed:think>",
        "[THINK]",
        "◁think▷",
        "<|START_THINKING|>",
        "<|begin_of_thought|>\n\n",
        "<|channel>thought\n",
        "<|open|>think<|sep|>",
        "<|channel|>analysis<|message|>",
    ],
)
def test_a_block_that_the_template_opened_shows_as_thinking(prompt_end):
    assert split_reasoning(with_opening_tag("7, wait", f"Sum?\n{prompt_end}")) == ("", "7, wait")


def test_what_follows_the_block_stays_the_reply():
    assert split_reasoning(with_opening_tag("7</think>It is", "<think>\n")) == ("It is", "7")
    assert with_opening_tag("<think>7", "<think>\n") == "<think>7"


@pytest.mark.parametrize(
    "prompt",
    [
        "<|im_start|>assistant\n",
        "<think>\n\n</think>\n\n",
        "[THINK][/THINK]",
        "<|START_THINKING|><|END_THINKING|>",
        "<|channel>thought\n<channel|>",
        "<|no_think|>",
        "What does <think> mean?<|assistant|>",
    ],
)
def test_a_prompt_that_leaves_no_block_open_changes_no_reply(prompt):
    assert with_opening_tag("It is", prompt) == "It is"


def added(content, special):
    return {"content": content, "special": special}


@pytest.mark.parametrize(
    "config",
    [
        {"added_tokens_decoder": {"1": added("</think>", True), "2": added("<b>", False)}},
        {"additional_special_tokens": ["</think>"], "add_bos_token": True},
        {"extra_special_tokens": {"eoc_token": "</think>"}, "unk_token": None},
    ],
)
def test_special_tokens_are_read_from_each_place_where_a_tokenizer_names_them(tmp_path, config):
    (tmp_path / "tokenizer_config.json").write_text(json.dumps(config | {"pad_token": "<pad>"}))
    assert special_tokens(".", None, tmp_path).without_others("</think><b><pad>") == "</think><b>"
