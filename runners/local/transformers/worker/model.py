"""A checkpoint loaded with transformers, and prompts in its format."""

import gc
import sys
from collections.abc import Sequence
from functools import partial
from typing import Any

import torch
import transformers

from runners.continuations import opening_tokens
from runners.conversation import Sampling, Tool
from runners.errors import ModelUnusable, RequestFailed
from runners.local.runner import GREETING
from runners.local.think_tags import SpecialTokens
from runners.local.transformers.worker.generation import PaddedGeneration
from runners.local.transformers.worker.reply import GrowingReply
from runners.local.transformers.worker.tools import ReplyWithCalls, ToolCalling

# Enough for a think tag that is spelled out, and the line breaks after it.
PROMPT_END_TOKENS = 32


class ChatModel:
    """A loaded model with its tokenizer and chat template."""

    def __init__(
        self,
        source: str,
        *,
        revision: str | None = None,
        adapter: str | None = None,
        tokenizer: str | None = None,
        chat_template: str | None = None,
        processor_template: str | None = None,
        chat_template_args: dict[str, Any] | None = None,
        device: str | None = None,
        dtype: str | None = None,
        max_model_len: int | None = None,
        trust_remote_code: bool = False,
    ) -> None:
        origin = {"revision": revision, "trust_remote_code": trust_remote_code}
        self._device = _choose_device(device)
        # cuDNN's attention prepares anew for each shape, and nearly every pass has a new one.
        torch.backends.cuda.enable_cudnn_sdp(False)
        config = transformers.AutoConfig.from_pretrained(source, **origin)
        # Mistral's own tokenizer, which comes with vLLM, would take no template.
        self._tokenizer = transformers.AutoTokenizer.from_pretrained(
            tokenizer or source, mistral_format=False, **origin
        )
        added = self._tokenizer.added_tokens_decoder.values()
        self._special = SpecialTokens(
            [*self._tokenizer.all_special_tokens, *(each.content for each in added if each.special)]
        )
        self._template = chat_template or (
            None if self._tokenizer.chat_template else processor_template
        )
        self._template_args = chat_template_args or {}
        self._tools = ToolCalling(self._tokenizer, self._special, self._render)
        bos = self._tokenizer.bos_token_id
        self._bos = [bos] if self._tokenizer.encode("Hello")[0] == bos else []
        self.opening = opening_tokens(self._tokenizer.encode("Hello"), *self.encode(["Hello"]))
        try:
            self.prompt(GREETING)
        except RequestFailed as error:
            raise ModelUnusable(f"{error}. Set `chat_template` to a file that works.") from None

        dtype = dtype or _fast_dtype(self._device, config.dtype)
        network = _load_weights(source, config, dtype=dtype, device_map=self._device, **origin)
        self.network = _with_adapter(network, adapter) if adapter else network
        trained_for = getattr(config.get_text_config(), "max_position_embeddings", None)
        self.context: int = max_model_len or trained_for or sys.maxsize
        stated = self.network.generation_config.eos_token_id
        ends = [*(stated if isinstance(stated, list) else [stated]), self._tokenizer.eos_token_id]
        self._end_tokens = {token for token in ends if token is not None}
        # `generate` fills whatever is not given from here, so the checkpoint's must go.
        self.network.generation_config = transformers.GenerationConfig(use_cache=True)
        padding = min(self._end_tokens, default=0)
        self.generation = PaddedGeneration(self.network, self.context, padding)

    @property
    def is_on_cpu(self) -> bool:
        return bool(self._device.type == "cpu")

    def describe(self) -> str:
        dtype = str(self.network.dtype).removeprefix("torch.")
        details = f"torch {torch.__version__}, {self._device.type}, {dtype}"
        return f"transformers {transformers.__version__} ({details})"

    def prompt(self, messages: Sequence[Any]) -> list[int]:
        """The conversation's tokens, with one BOS if the template or the tokenizer has one."""
        return self._prompt_tokens(self._render(messages))

    def _render(self, messages: Sequence[Any], tools: Sequence[Tool] = ()) -> str:
        try:
            text: str = self._tokenizer.apply_chat_template(
                messages,
                chat_template=self._template,
                add_generation_prompt=True,
                tokenize=False,
                **self._template_args | ({"tools": list(tools)} if tools else {}),
            )
        except Exception as error:  # a template is a program, and can raise anything
            raise RequestFailed(f"the chat template failed: {str(error).rstrip('.')}") from None
        # JSON can carry half of a surrogate pair, which no tokenizer takes.
        return text.encode(errors="replace").decode()

    def _prompt_tokens(self, text: str) -> list[int]:
        tokens: list[int] = self._tokenizer.encode(text, add_special_tokens=False)
        if not tokens:
            raise RequestFailed("the chat template gave an empty prompt")
        return tokens if tokens[:1] == self._bos else self._bos + tokens

    def encode(self, texts: list[str]) -> list[list[int]]:
        """The tokens of plain texts, without BOS."""
        options = {"add_special_tokens": False, "return_attention_mask": False}
        return self._tokenizer(texts, **options)["input_ids"] if texts else []

    def begin_reply(
        self,
        id: int,
        messages: Sequence[Any],
        sampling: Sampling,
        tools: Sequence[Tool] | None = None,
    ) -> GrowingReply:
        """`tools` is None unless the request offers some or holds earlier calls."""
        text = self._render(messages) if tools is None else self._tools.prompt(messages, tools)
        prompt = self._prompt_tokens(text)
        with_special = partial(self._tokenizer.decode, clean_up_tokenization_spaces=False)
        reply = (ReplyWithCalls if tools else GrowingReply)(
            id,
            prompt,
            sampling,
            context=self.context,
            end_tokens=self._end_tokens,
            decode=with_special if tools else self._decode,
            prompt_end=self._tokenizer.decode(prompt[-PROMPT_END_TOKENS:]),
        )
        if tools and isinstance(reply, ReplyWithCalls):
            reply.read = partial(self._tools.read, text, tools)
        return reply

    def release_memory(self) -> None:
        gc.collect()
        if not self.is_on_cpu:
            getattr(torch, self._device.type).empty_cache()

    def _decode(self, tokens: list[int]) -> str:
        text = self._tokenizer.decode(
            tokens,
            skip_special_tokens=not self._special.hold_think_tags,
            clean_up_tokenization_spaces=False,
        )
        return self._special.without_others(text)


def is_out_of_memory(error: Exception) -> bool:
    # Only CUDA has an exception of its own for it.
    said = str(error)
    return isinstance(error, MemoryError) or "out of memory" in said or "allocate memory" in said


def _choose_device(named: str | None) -> Any:
    available = [f"cuda:{index}" for index in range(torch.cuda.device_count())]
    available += ["mps", "cpu"] if torch.backends.mps.is_available() else ["cpu"]
    device = "cuda:0" if named == "cuda" else named or available[0]
    if device not in available:
        raise ModelUnusable(
            f"torch {torch.__version__} finds no device {named}. Set `device` to one of "
            f"{', '.join(available)}, or install a build of torch for your hardware."
        )
    return torch.device(device)


def _fast_dtype(device: Any, stored: Any) -> Any:
    """The checkpoint's own dtype, or float32 where the device would have to emulate it."""
    if device.type == "cpu":
        checks = ("_is_avx512_bf16_supported", "_is_amx_tile_supported")
        is_native = any(getattr(torch.cpu, check, bool)() for check in checks)
        return stored if is_native and stored == torch.bfloat16 else torch.float32
    if device.type == "cuda" and stored == torch.bfloat16:
        # Not float16, in which models trained in bfloat16 can overflow.
        return stored if torch.cuda.is_bf16_supported(including_emulation=False) else torch.float32
    return "auto"


def _load_weights(source: str, config: Any, **options: Any) -> Any:
    kind = transformers.AutoModelForCausalLM
    # Many chat models that also read images have no class for text alone.
    if (
        type(config) in transformers.MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING
        and type(config) not in transformers.MODEL_FOR_CAUSAL_LM_MAPPING
        and not config.is_encoder_decoder
    ):
        kind = transformers.AutoModelForImageTextToText
    # On a GPU it would otherwise download kernels from the Hub, and fail where that is offline.
    network, report = kind.from_pretrained(
        source, output_loading_info=True, use_kernels=False, **options
    )
    # transformers would fill them with random numbers and go on.
    if missing := sorted(report["missing_keys"]):
        raise ModelUnusable(
            f"the checkpoint lacks {len(missing)} of the model's weights, such as {missing[0]}. "
            "Save the whole model again with `save_pretrained`."
        )
    return network


def _with_adapter(network: Any, folder: str) -> Any:
    """Load a LoRA adapter without merging it, which in 16 bits would round much of it away."""
    from peft import PeftModel

    try:
        # Unless strict, it goes on without the weights that it cannot place.
        adapted = PeftModel.from_pretrained(
            network, folder, torch_device="cpu", strict_adapter_check="error"
        )
    except (RuntimeError, ValueError) as error:
        if is_out_of_memory(error):
            raise
        raise ModelUnusable(
            f"the adapter does not fit its base ({' '.join(str(error).split())[:300]}). "
            "Set `base_model` to the model that it was trained on."
        ) from None
    return adapted.get_base_model()
