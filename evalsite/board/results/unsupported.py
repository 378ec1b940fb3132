"""The reasons for the status `unsupported`, and their remedies.

A stored failure's message is a reason, a colon and the runner's own words. Only the reason is
published.
"""

from evalsite.core.bilingual import bilingual

NO_TOOLS = bilingual("the model does not take tools", "该模型不支持工具调用")
NO_LIKELIHOOD = bilingual("the model does not take likelihood scoring", "该模型不支持似然评分")

# For each reason: how to make the model take such requests, and how to rank it without them.
REMEDIES = {
    NO_TOOLS: (
        "If the model can call tools, turn that on in its server or use a runner that has it, and "
        "run again.",
        "To rank it on any other questions, give those a benchmark of their own.",
    ),
    NO_LIKELIHOOD: (
        "Run it with vllm, transformers or a server that gives prompt log-probabilities.",
        "To rank it by its replies, add a benchmark without `method`.",
    ),
}


def remedy_for(reason: str, *, is_explained: bool = False) -> str:
    """What to do about a reason. `is_explained`: the runner has said which setting to change."""
    enable, do_without = REMEDIES[reason]
    return do_without if is_explained else f"{enable} {do_without}"


def reason_in(message: str | None) -> str | None:
    """The reason that a stored failure's message starts with, if it has one."""
    start = (message or "").partition(":")[0]
    return start if start in REMEDIES else None
