"""What an Inspect log's header says of the model, and of how the task was set."""

from typing import Any

from evalsite.exchange.logs.fields import Json, given
from evalsite.exchange.logs.inspect.scores import Figure
from runners import Access, Sampling

_LOCAL_PROVIDERS = {
    "hf",
    "llama-cpp-python",
    "nnterp",
    "ollama",
    "sglang",
    "transformer_lens",
    "vllm",
    "vllm-completions",
}
# After these comes the name that the user gave to the service.
_GENERIC_PROVIDERS = ("openai-api", "openai-api-completions")
_CLOUD_CUSTOMERS = ("anthropic", "google", "mistral", "openai")
_CLOUDS = ("azure", "bedrock", "vertex")
_SAMPLING = (
    "best_of",
    "effort",
    "frequency_penalty",
    "max_tokens",
    "presence_penalty",
    "reasoning_effort",
    "reasoning_mode",
    "reasoning_tokens",
    "seed",
    "temperature",
    "top_k",
    "top_p",
    "verbosity",
)
_LIMITS = ("message", "token", "turn", "time", "working", "cost")
# Tools and agents take these as arguments. They say how a server is reached, not what is measured.
_CONNECTION = {"api_key", "authorization", "base_url", "env", "extra_headers", "headers"}


def model_name(logged: str, arguments: Json | None = None) -> str:
    provider, _, name = logged.partition("/")
    if provider == "hf" and (path := (arguments or {}).get("model_path")):
        return str(path)  # the name is then a stand-in, by custom `hf/local`
    service, _, rest = name.partition("/")
    has_service = provider in _GENERIC_PROVIDERS or (
        provider in _CLOUD_CUSTOMERS and service in _CLOUDS
    )
    return rest if has_service and rest else name or logged


def access_of(logged: str) -> Access:
    return "weights" if logged.partition("/")[0] in _LOCAL_PROVIDERS else "api"


def task_name(spec: Json) -> str:
    """Without the package that registered it."""
    task: str = spec["task"]
    package, slash, _ = (spec.get("task_registry_name") or task).partition("/")
    return task.removeprefix(package + slash) if slash else task


def generation_config(header: Json) -> Json:
    own = header["eval"].get("model_generate_config") or {}
    return {**own, **((header.get("plan") or {}).get("config") or {})}


def sampling_of(config: Json) -> Sampling:
    found = given(config, _SAMPLING) | {
        "stop": config.get("stop_seqs"),
        "chat_template_kwargs": (config.get("extra_body") or {}).get("chat_template_kwargs"),
    }
    return {name: value for name, value in found.items() if value is not None}


def setup_of(header: Json, figure: Figure | None) -> Json:
    spec, config = header["eval"], header["eval"]["config"]
    steps = (header.get("plan") or {}).get("steps") or []
    setup = {
        "task_args": spec.get("task_args"),
        # Not the defaults, which later versions of Inspect add to.
        "solver": [
            {"name": step["solver"], "options": step.get("params_passed", step.get("params"))}
            for step in steps
        ],
        "system_message": generation_config(header).get("system_message"),
        "model_roles": spec.get("model_roles"),
        **{f"{kind}_limit": config.get(f"{kind}_limit") for kind in _LIMITS},
    }
    if figure:
        setup["scorer"] = {"name": figure.scorer, "options": figure.options}
        if figure.reducer:
            setup |= {"epochs": config.get("epochs") or 1, "epochs_reducer": figure.reducer}
        if figure.weighs_groups_equally:
            setup["equal_weight_for_each"] = figure.params["group_key"]
        role = figure.options.get("model_role", "grader")
        has_grader = figure.options.get("model") or str(role) in (spec.get("model_roles") or {})
        if figure.scorer.startswith("model_graded") and not has_grader:
            setup["grader"] = "each model grades itself"
    described: Json = _described(setup)
    return described


def _described(value: Any, name: str = "") -> Any:
    """Without what is unset, and with each model as its name and sampling."""
    if isinstance(value, list):
        return [_described(each, name) for each in value]
    if isinstance(value, str) and name == "model":
        return model_name(value)
    if not isinstance(value, dict):
        return value
    if isinstance(value.get("model"), str) and isinstance(value.get("config"), dict):
        model = model_name(value["model"], value.get("model_args") or value.get("args"))
        sampling = sampling_of(value["config"])
        return {"model": model, **sampling} if sampling else model
    kept = {key: _described(each, key) for key, each in value.items() if key not in _CONNECTION}
    return {key: each for key, each in kept.items() if each not in (None, {}, [])}
