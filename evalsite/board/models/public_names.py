"""Making a model's name safe to publish: a local path must not reveal its folders."""

import re
from typing import Any

from evalsite.util.text import last_name

# What gateways and providers put before a name, which may have a slash of its own.
_GATEWAYS = (
    "anyscale|azure|azure_ai|baseten|bedrock|cerebras|cloudflare|dashscope|deepinfra|fireworks"
    "|fireworks_ai|gemini|github|google|groq|hf|hosted_vllm|huggingface|hyperbolic|litellm_proxy"
    "|lm_studio|lora|nebius|novita|nvidia|nvidia_nim|ollama|ollama_chat|openai|openrouter|pro"
    "|replicate|sambanova|sglang|siliconflow|together|together_ai|vercel_ai_gateway|vertex_ai|vllm"
    r"|watsonx|workers-ai|@cf|@hf|hf\.co|huggingface\.co|modelscope\.cn|(registry\.)?ollama\.(ai|com)"
)
_PART = r"[^/\\]+"
_PROVIDERS_NAME = re.compile(
    rf"(?i)(({_GATEWAYS})/)*(?P<own>{_PART}(/{_PART})?"
    rf"|(accounts|publishers)/{_PART}/(models|deployedModels|deployments|routers)/{_PART})"
)
# With one slash, a name reads as MAKER/MODEL unless one of its halves says otherwise.
_FOLDER = re.compile(
    r"(?i)([.~$%].*|[a-z]:|file:|arn:.*|checkpoints?|ckpts?|experiments?|exps?|out|outputs?"
    r"|results|runs?|saves|tmp|weights)/"
)
_CHECKPOINT = re.compile(
    r"(?i)/((checkpoint|ckpt|epoch|global_step|iter)[-_=]?\d+|step[-_=]?\d{3,}|best|final|last"
    r"|merged|[^/]*\.(bin|ckpt|gguf|pt|pth|safetensors))$"
)
_ADDRESS = re.compile(r"(?s)[a-zA-Z][\w+.-]*://(?P<host>[^/?#]*)(?P<path>[^?#]*).*")
_HUB_CACHE = re.compile(r"(?:^|[/\\])models--([^/\\]+?)--([^/\\]+)[/\\]snapshots[/\\]")
_NAMES_A_MODEL = re.compile(r"(?i)model|judge|grader")


def public_name(name: str) -> str:
    """A model's name, safe to publish: a path or URL is cut to its last part, an API name kept."""
    served, via, host = name.partition(" via ")  # OpenRouter's hosts have slashes of their own
    if via:
        return public_name(served) + via + host
    if cached := _HUB_CACHE.search(name):
        return f"{cached[1]}/{cached[2]}"
    if address := _ADDRESS.fullmatch(name):
        return last_name(address["path"]) or "model"
    known = _PROVIDERS_NAME.fullmatch(name)
    is_path = not known or any(
        _FOLDER.match(text) or _CHECKPOINT.search(text) for text in (name, known["own"])
    )
    return last_name(name) if is_path else name


def with_public_names(settings: Any, is_model: bool = False) -> Any:
    """Apply `public_name` to nested settings' model names, which is all of them if `is_model`."""
    if isinstance(settings, dict):
        return {
            key: with_public_names(value, is_model or bool(_NAMES_A_MODEL.search(key)))
            for key, value in settings.items()
        }
    if isinstance(settings, list):
        return [with_public_names(each, is_model) for each in settings]
    is_name = is_model and isinstance(settings, str) and not re.search(r"\s", settings)
    return public_name(settings) if is_name else settings
