"""What our records say beyond the schema, so that an import gives the same numbers."""

from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from evalsite.core.description import Scoring
from runners import Access

SCHEMA_VERSION = "0.3.0"
DETAILS = "evalsite"  # the key in the source's additional details
SCORE = "score"  # the id of the result that the graded items add up to
SAMPLING_KEYS = ("temperature", "top_p", "top_k", "max_tokens")  # those that the schema has
LIBRARIES = {"inspect": "inspect_ai", "lm-eval": "lm_eval"}  # by our name for the tool


class Details(BaseModel):
    model_config = ConfigDict(defer_build=True)

    format: Literal[1] = 1
    model: str
    task: str
    protocol: str
    complete: bool
    repeats: int = Field(ge=1)
    access: Access
    scoring: Scoring
    setup: dict[str, Any]
    sampling: dict[str, Any]
