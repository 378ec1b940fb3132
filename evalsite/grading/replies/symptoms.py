"""Signs in one reply that the server was broken, such as an error message or noise.

The board's health check weighs them over all the replies of a result.
"""

import json
import re
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from evalsite.core.bilingual import bilingual
from evalsite.grading.extraction.refusals import is_refusal
from runners import Message, Reply

# These are stored and published, so they quote nothing.
ERROR_TEXT = bilingual(
    "the server sent error messages in place of replies", "服务端返回的是报错信息，而非回复"
)
NOISE = bilingual("the replies are noise", "回复为乱码")
NO_TEXT = bilingual("the server sent replies without any text", "服务端返回的回复没有任何文本")
ONLY_REASONING = bilingual(
    "the replies lie wholly in the reasoning field, as with a wrong reasoning parser",
    "回复全部位于推理字段中，可能是推理解析器配置有误",
)

LONGEST_ERROR = 600
LONGEST_NOTICE = 250  # characters of a server's message that does not start like an error
SAMPLE_LENGTH = 400


# How many questions must get one text before the server is blamed. MOST is for the weakest signs.
ONE, TWO, MANY, MOST = 1, 2, 10, sys.maxsize


class Symptom(NamedTuple):
    """One reply's sign of a broken server, and how many questions must show it to be believed."""

    cause: str
    questions_needed: int
    text: str = ""  # equal for replies that differ only in their ids

    @property
    def needs_company(self) -> bool:
        """Whether this error text counts only if several questions got the same one."""
        # A model may write about errors, but not in the same words whatever it is asked.
        return self.cause == ERROR_TEXT and self.questions_needed > ONE


# Words of servers' notices, and of many an answer too.
_NOTICE_WORDS = frozenset(
    re.findall(
        r"\w+",
        """access account administrator api arrears authentication backend backends balance billing
        blocked busy capacity code connection contact credit credits denied deployment disabled down
        endpoint error errors exceeded exception exhausted expired fail failed failure firewall
        forbidden found funds gateway http inference insufficient internal invalid key later limit
        limited loading log login maintenance memory message moment msg network null object offline
        overloaded payment proxy quota request requests response retry server servers service sign
        starting status subscription suspended temporarily timed timeout token tokens unauthorized
        unavailable undefined unreachable unsupported upgrade upstream wait warming wrong""",
    )
)
_CHINESE_NOTICE = re.compile(
    "服务|系统|请求|错误|失败|异常|无效|超时|繁忙|维护|稍[后候]|余额|额度|欠费|令牌|密钥|限流|渠道"
    "|上游|账[户号]"
)
_WORD = re.compile("[a-z]+")
_ANSWERS = re.compile(r"answer(?:\W{0,2}:| is\b)|答案|\\boxed|```|\bdef \w+\(")
# In lower case, which is much faster to search.
_TRY_LATER = r"(?:try again|retry|come back) (?:later|in|after|shortly)|稍[后候][再重]试"
_OF_A_SERVER = re.compile(
    r"upstream|bad gateway|gateway err|rate.?limit|too many requests|quota\b|overloaded"
    r"|at capacity|timed? ?out|something went wrong"
    r"|(?:service|server|model|backend|endpoint)s? (?:is |are )?(?:\w+ly )?"
    r"(?:unavailable|not available|busy|down|loading)|internal error|server error|api.?key"
    r"|(?:status|code|http)\W{0,3}(?:code\W{0,3})?[45]\d\d\b|request (?:has )?failed|unauthorized"
    r"|connection (?:error|refused|reset|closed)|insufficient.(?:balance|credit|funds)"
    r"|(?:under|for) maintenance|out of memory|error (?:has )?occurred|encountered an error"
    r"|(?:服务器?|系统|模型|网络)(?:暂时|正在)?(?:繁忙|异常|错误|不可用|维护|开小差)|内部错误"
    rf"|请求(?:失败|超时|过于频繁)|余额不足|上游|限流|无可用渠道|{_TRY_LATER}"
)
_AS_AN_ERROR = re.compile(
    r"\W{0,4}(?:[\w.]+ ){0,2}?[\w.]*(?:error|exception)\b\W{0,2}[:(\]\d{-]"
    r"|\W{0,4}(?:错误|出错|(?:http\S* )?[45]\d\d\W{1,3}[a-z]|upstream |failed to |traceback \()"
    r"""|\s*\{[^{}]{0,80}["'](?:error|detail)["']\s*:""",
    re.IGNORECASE,
)
_ERROR_FIELDS = ("error", "errors", "detail", "message", "msg")
_ERROR_PAGE = re.compile(r"<(?:title|h1)>[^<]{0,80}\b[45]\d\d\b", re.IGNORECASE)
_OF_A_LANGUAGE = re.compile(r"\W{0,4}[A-Z]\w+(?:Error|Exception)\b")  # such as KeyError
_ABOUT_ERRORS = re.compile(rf"error|exception|http|html|status code|{_OF_A_SERVER.pattern}")
# A request id: a digit, with a letter or many more characters, unlike a numeric answer.
_ID = re.compile(r"(?<![\w-])(?=[\w-]*\d)(?:[\w-]{7,}|[\w-]*[a-z][\w-]*)", re.ASCII)
_LETTER_OR_DIGIT = re.compile(r"[^\W_]")
_NO_TEXT = "\ufffd\x00-\x08\x0e-\x1f"
# Cyrillic, Hebrew, Arabic, Devanagari, Thai and Hangul.
_OTHER_SCRIPTS = (
    *("\u0400-\u04ff", "\u0590-\u05ff", "\u0600-\u06ff", "\u0900-\u097f", "\u0e00-\u0e7f"),
    *("\uac00-\ud7af", _NO_TEXT),
)
_RARE = re.compile(f"[{''.join(_OTHER_SCRIPTS)}]")
_SCRIPTS = [re.compile(f"[{each}]") for each in (*_OTHER_SCRIPTS, "a-zA-Z", "\u4e00-\u9fff")]
_OF_LANGUAGE = re.compile(
    r"\b(?:the|and|is|of|answer|return)\b|```|\\(?:frac|sqrt|boxed|text)",
    re.IGNORECASE,
)


def symptom_of(reply: Reply, question: str = "", reference: str = "") -> Symptom | None:
    """The sign of a broken server in a reply whose reasoning has been split off, if any.

    Text that `question` or its answer key `reference` calls for is no symptom.
    """
    if reply.finish_reason in ("refused", "too_long") or reply.tool_calls or reply.logprobs:
        return None
    text = reply.text.strip()
    if not text:
        return _of_empty(reply) if reply.finish_reason == "stop" else None
    found = _of_text(text)
    if found is None or not (question or reference):
        return found
    key = reference.strip()
    if text in question or text == key:
        return None
    is_asked_for = _ABOUT_ERRORS.search(question.lower())
    value, right = _json_structure(text), _json_structure(key)
    if value is not None and (right is not None or _mentions_json(question)):
        fields = set(value) if isinstance(value, dict) else set()
        if fields.isdisjoint(_ERROR_FIELDS) or (isinstance(right, dict) and fields == set(right)):
            return None
        # Asked for JSON, a model may well put its own complaint under "error".
        if not _OF_A_SERVER.search(text.lower()):
            return None if is_asked_for else found._replace(questions_needed=MOST)
    if found.cause == NOISE:
        is_expected = key and (_of_text(key) or not _LETTER_OR_DIGIT.search(key))
        return None if is_expected else found
    # A number or a letter may stand in an error message by chance.
    is_telling = is_asked_for or (len(key) > 3 and not key.isdecimal())
    if key and is_telling and key.lower() in text.lower():
        return None
    return found._replace(questions_needed=MOST) if is_asked_for else found


def asked_in(prompt: Sequence[Mapping[str, Any]], later: Sequence[Message] = ()) -> str:
    """The text of a prompt for `symptom_of`: its last text, and any other that mentions JSON.

    Tools' results are added, also from the `later` turns, as a sound reply may pass an error on.
    """
    texts = [m["content"] for m in prompt if m["role"] != "tool" and not m.get("tool_calls")]
    results = [m["content"] for m in (*prompt, *later) if m["role"] == "tool"]
    return "\n".join([*filter(_mentions_json, texts[:-1]), *texts[-1:], *results])


def _mentions_json(text: str) -> bool:
    return "json" in text.lower()


def _json_structure(text: str) -> object:
    """The object or list that a text is the JSON of, or else None."""
    with suppress(ValueError, RecursionError):
        return json.loads(text) if text.startswith(("{", "[")) else None
    return None


def _of_empty(reply: Reply) -> Symptom:
    if reply.reasoning:
        return Symptom(ONLY_REASONING, MOST)
    return Symptom(NO_TEXT, ONE if reply.completion_tokens == 0 else MOST)


def _of_text(text: str) -> Symptom | None:
    if len(text) < 8:
        return None
    sample = text[:SAMPLE_LENGTH]
    if needed := _as_error(text):
        return Symptom(ERROR_TEXT, needed, _ID.sub("", sample.lower()))
    if not _LETTER_OR_DIGIT.search(text) or _is_one_loop(text):
        return Symptom(NOISE, MANY, sample[:40])
    # A reply that ends in an answer came from a model, however noisy its start.
    is_noise = _is_random(sample) and not _ANSWERS.search(text[-SAMPLE_LENGTH:].lower())
    return Symptom(NOISE, MOST) if is_noise else None


def _as_error(text: str) -> int | None:
    """How many questions must get this text for it to count as a server error. None if never."""
    if text[0] == "<" and text[:14].lower().startswith(("<html", "<!doctype html")):
        return ONE if _ERROR_PAGE.search(text, 0, 2000) else MOST
    if len(text) > LONGEST_ERROR:
        return None
    lower = text.lower()
    if _AS_AN_ERROR.match(text):
        if _OF_A_SERVER.search(lower):
            return ONE
        return MOST if _OF_A_LANGUAGE.match(text) else MANY
    if len(text) > LONGEST_NOTICE or _ANSWERS.search(lower):
        return None
    words = _WORD.findall(lower)
    has_words = len(words) > 1 and not _NOTICE_WORDS.isdisjoint(words)
    if not (has_words or (not text.isascii() and _CHINESE_NOTICE.search(text))) or is_refusal(text):
        return None
    phrases = _OF_A_SERVER.findall(lower)
    if len(phrases) > 1 and any(re.match(_TRY_LATER, phrase) for phrase in phrases):
        return ONE
    return (MANY if 0 < len(words) < 4 else TWO) if phrases else MOST


def _is_one_loop(text: str) -> bool:
    """Whether the whole text repeats one short piece. A model's own loop fills only a part."""
    period = text.find(text[:20], 1, 36)
    return len(text) >= 60 and period > 0 and text[period:] == text[:-period]


def _is_random(sample: str) -> bool:
    """Whether text is noise: many scripts mixed, undecodable bytes, or too few vowels."""
    if _RARE.search(sample):
        is_undecodable = len(re.findall(f"[{_NO_TEXT}]", sample)) > len(sample) / 5
        return is_undecodable or sum(bool(each.search(sample)) for each in _SCRIPTS) >= 4
    if len(sample) < 40 or not sample.isascii() or _OF_LANGUAGE.search(sample):
        return False
    letters = re.sub("[^a-z]", "", sample.lower())
    vowels = sum(map(letters.count, "aeiouy"))
    return len(set(letters)) >= 18 and vowels < 0.29 * len(letters)
