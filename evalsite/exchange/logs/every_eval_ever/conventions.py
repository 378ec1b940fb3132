"""What our Every Eval Ever records add to the schema, so that an import gives equal scores."""

from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from evalsite.core.description import Scoring
from runners import Access

SCHEMA_VERSION = "0.3.0"
DETAILS = "evalsite"  # the key in the source's additional details
SCORE = "score"  # the id of the result that the graded items add up to
# The key in an item's metadata for each call's arguments as the model wrote them, in order.
WRITTEN_ARGUMENTS = "written_arguments"
SAMPLING_KEYS = ("temperature", "top_p", "top_k", "max_tokens")  # those that the schema has
LIBRARIES = {"inspect": "inspect_ai", "lm-eval": "lm_eval"}  # by our name for the tool


class ExportDetails(BaseModel):
    """The scoring and settings of an exported result, stored as JSON in its record."""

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
