"""Handles a server's rejection of a request field: drops the field, or names the setting to fix."""

import logging
import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from runners.api.reasoning import RANDOMNESS
from runners.conversation import Sampling
from runners.http.api_errors import OUTPUT_LIMITS, ApiError, Cause, is_unknown_field

_COMPLAINT = re.compile(
    r"(?i)unrecognized|unknown|unexpected|unsupported|not support|deprecated|invalid"
    r"|not (permitted|allowed)|(must|should|may only) be|only support|maximum allowed|cannot both"
    r"|cannot be disabled|out of range"
)
# A limit that is too large for one prompt may suit the next.
_ABOUT_ONE_PROMPT = re.compile(
    r"(?i)(?=.*max_\w*tokens).*\b(prompt|inputs?|messages|context|thinking\.budget_tokens)\b"
)
_WORD = re.compile(r"(?P<marked>['\"`]|supplied: |(?=\w+[:.]\w* Extra))?(?P<name>\w+)")
_TERMS = ("temperature", "thinking", "reasoning", "effort", "stream")

log = logging.getLogger(__name__)


class RefusedFields:
    """The request fields that a server has refused, and that the user did not set."""

    def __init__(self, model: str) -> None:
        self._model = model
        self.sampling: set[str] = set()
        self._limit_names: set[str] = set()

    def learn(self, error: ApiError, sent: Mapping[str, Any], own: Sampling) -> bool:
        """Note the field that an error blames, and return whether to resend without it.

        `sent` is the refused payload. Fields in `own`, the entry's sampling, are never dropped.
        """
        field = error.param
        if error.cause is not Cause.BAD_SETTING:
            return False
        if field in OUTPUT_LIMITS and not error.size_error and is_unknown_field(error.message):
            self._limit_names |= sent.keys() & OUTPUT_LIMITS
            return len(self._limit_names) < len(OUTPUT_LIMITS)
        if field not in RANDOMNESS or field not in sent or field in own:
            return False
        if field not in self.sampling:
            self.sampling.add(field)
            log.warning(
                "%s refuses %s = %s, so it is asked at its own default.",
                self._model,
                field,
                sent[field],
            )
        return True

    def left_out_of(self, payload: Mapping[str, Any]) -> dict[str, Any]:
        """Drop a payload's refused fields. A refused `max_tokens` or its synonym is swapped."""
        other_name = dict(zip(OUTPUT_LIMITS, reversed(OUTPUT_LIMITS), strict=True))
        return {
            other_name[key] if key in self._limit_names else key: value
            for key, value in payload.items()
            if key not in self.sampling
        }


def with_remedy(error: ApiError, remedies: Mapping[str, str]) -> ApiError:
    """Add the remedy for the request field that an error blames. `remedies` is by field name."""
    if error.blames_conversation:
        return error  # it may quote a setting's name, such as a tool's parameter `temperature`
    is_complaint = error.cause is Cause.BAD_REQUEST and _COMPLAINT.search(error.message)
    if error.cause is not Cause.BAD_SETTING and (
        not is_complaint or _ABOUT_ONE_PROMPT.match(error.message)
    ):
        return error
    # Every request has that field, so the error becomes a bad setting, which stops the model.
    if (blamed := error.param.partition(".")[0]) in remedies:
        return replace(error, cause=Cause.BAD_SETTING, remedy=remedies[blamed], param=blamed)
    for word in _WORD.finditer(error.message):
        # A field such as `user` or `stop` may be a plain word in a message about anything.
        name = word["name"].lower()
        if name in remedies and (word["marked"] is not None or "_" in name or name in _TERMS):
            return replace(error, cause=Cause.BAD_SETTING, remedy=remedies[name], param=name)
    return error
