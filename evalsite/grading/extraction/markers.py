r"""Finding the markers that announce a reply's answer, like `Answer:`, `答案是` or `\boxed{}`."""

import re
from collections import deque
from collections.abc import Callable, Iterator
from typing import Any, Generic, Literal, NamedTuple, TypeVar

from evalsite.grading.extraction.cleaning import flatten
from evalsite.grading.extraction.patterns import pattern
from evalsite.grading.extraction.wording import OR, first_claim, sentences, without_filler

T = TypeVar("T")
Marker = Literal["label", "boxed", "phrase"]
Display = Callable[[str], str]  # turns a piece of the reply into the text that is read

# With these bounds, all but the search for markers takes constant time.
REACH = 1000  # characters read after a marker, or at either end of a reply without one
_MOST_MARKERS = 20


class Extraction(NamedTuple, Generic[T]):
    """An answer extracted from a reply, or None, with the name of the rule that decided."""

    answer: T | None
    rule: str  # how the answer was found, or why there is none


NO_ANSWER: Extraction[Any] = Extraction(None, "no_answer")
SEVERAL: Extraction[Any] = Extraction(None, "several_answers")


class Statement(NamedTuple):
    """The text that follows one answer marker, such as "Answer:"."""

    text: str
    # A label or a box announces an answer. A phrase may be mere prose: "this answer is based on".
    marker: Marker
    after: str  # how the reply goes on
    is_below: bool = False  # on a later line than the marker
    is_introduced: bool = False  # by a line such as "Let's look at each option:"


_IS = r"(?:is|was|(?:would|should|must|will|has to|seems to|appears to) be|remains|becomes)\b"
_LABELS = (
    r"\banswer[\"'\]}]? *(?:\([^()\n]{1,20}\) *)?(?:[:=]|[-–—] )",
    r"\banswer *(?=\n)",  # a heading: see _is_aside
    r"<(?:final_)?answer>|<\|begin_of_box\|>|\[answer\]",
    r"\b(?:correct|best|final) (?:option|choice) *:|(?<![^\n])choice *:",
    r"答案[\"'】\]}]? *:|[【\[](?:最终|正确)?答案[】\]]|答案 *(?=\n)",
    r"(?<![一-鿿])答 *:|正确选项 *:",
    r"####(?= *[-$]*\d[\d,./]*%? *(?:\n|\Z))",  # GSM8K's, and no Markdown heading
)
_PHRASES = (
    rf"\banswer(?: (?:to|for|here|then|therefore)\b[^\n.:]{{0,60}}?)?,? {_IS}",
    rf"\b(?:correct|best|right|final|my|most \w+) (?:option|choice|letter) {_IS}",
    r"(?:答案|(?:正确|最佳|合适)的?选项)(?:应该|应当|应|就|即)?(?:是|为|為|选择|选|選)",
    r"答案(?= *\(?[A-Z]\b)|(?:故|应该?|所以|因此|本题|我),?[选選][择擇]?(?![项項])",
)
_MARKER = pattern(
    r"(?i)(?=[abcfmr<\[#\\答【正最合故应所因本我])"  # lets the search skip most characters
    rf"(?:(?P<boxed>\\(?:boxed|fbox) *\{{)|(?P<label>{'|'.join(_LABELS)})"
    rf"|(?P<phrase>{'|'.join(_PHRASES)}))"
)
_SUPPOSED = pattern(
    r"(?i)(?:(?:\b|(?=n't))(?:if|whether|suppose|assum(?:e|ing)|(?:check|verify)(?:ing)?|wrong"
    r"|incorrect|each|every|tempting|naive|(?:second|next)[- ]best"
    r"|(?:not|n't) (?:think|believe|mean)|some (?:say|think)"
    r"|how (?:i|we|to) [\w ]{1,14}?)"
    r"(?: that)?(?: (?:the|my|our|this))?(?: correct| final)? |如果|假设|若|错误的?|验证|检验)$"
)
_HEADING = pattern(r"(?i)(?:\n|\A)[#\s\d.]*(?:the )?(?:final |correct |最终|正确)?\Z")
_BRACE = pattern(r"(?<!\\)[{}]|(?<=\\\\)[{}]")  # not the \{ of a set
_JOINED = (
    rf"(?:[\s$,;、(]|\\[,; ()\[\]]|\\q?quad|\\text *\{{|\}}|{OR}|\band\b|和|\b[a-z](?:_\d)? *=)"
)
_BETWEEN_BOXES = pattern(rf"(?i)(?=.*(?:{OR}|and|[和,;、])){_JOINED}+")
_AFTER_BOX = pattern(rf"(?i)[ $]*\\?%|(?:[ $,(]|\\\)|\\text *\{{)*{OR}.*")
_LINE = pattern(r"[^\n]+")
_CLOSING_TAG = pattern(r"(?i)</(?:final_)?answer>|<\|end_of_box\|>|\" *(?:, *\"\w+\" *:|\})")
_BULLET = pattern(r" *[-*•] +")
_SECOND_THOUGHT = pattern(r"(?i)\s*((?:(?:or|actually)\b|或者).*)")
_FIRST_STEP = pattern(r"(?i)\s*(?:1[.)、] *[^\d\s]|step 1\b)")
_NUMBERED = pattern(r" *\d+[.)、]")
_STARTS_WITH_LETTER = pattern(r"(?:[Oo]ption )?(?:\(?[A-Z][.,:)]|[B-HJ-Z] )")
_ONE_VALUE = pattern(r"(?i)[-$]?\d[\d,./]*%?|yes|no")
_INTRODUCES = pattern(
    r"(?i)(?:let|to|so|well|ok(?:ay)?|sure|here|first|in|as|after|for|given|based|we|i"
    r"|the following|step \d+)\b|首先|如下|我们|根据|好的|解析|分析"
)
_SHORT_CLAUSE = pattern(
    r"((?:\S+ )?\S+?)(?:[,;] |[,;](?=[^ -~])| [-–—] "
    r"| for (?:\w+ ){1,2}reasons?| as (?:follows|shown))"
)
_OTHER_QUESTION = pattern(r"(?i)\b(?:if|had|otherwise|unless|without)\b")
_GIVES_UP = pattern(
    r"(?i)(?:none|unknown|unclear|undetermined|n/a|not (?:sure|enough)|i (?:don't|do not) know"
    r"|(?:it |i )?(?:cannot|can't)|there is no)\b|无法|不确定|不知道|无正确|无解|没有正确"
)


def stated_answer(
    text: str, read: Callable[[Statement], Extraction[T] | None], display: Display = flatten
) -> Extraction[T] | None:
    """The answer that `read` finds after the last usable answer marker, or None. `NO_ANSWER` if a
    later marker gives up or ends the reply. `display` converts LaTeX in the text for `read`.
    """
    for statement in statements(text, display):
        if finding := read(statement):
            return finding
        is_last_word = statement.marker != "phrase" and not statement.after.strip()
        if is_last_word or _GIVES_UP.match(without_filler(statement.text)):
            # An earlier draft is not what the model settled on.
            return NO_ANSWER
    return None


def statements(text: str, display: Display = flatten) -> Iterator[Statement]:
    """Yield the text after each answer marker, last first. Conditional answers come last."""
    conditional: list[Statement] = []
    for marker in _markers_backwards(text):
        if _is_aside(marker):
            continue
        following = text[marker.end() : marker.end() + REACH]
        if marker["boxed"]:
            yield _boxed(text[max(marker.start() - 200, 0) : marker.start()], following, display)
        elif _is_conditional(marker, following):
            conditional += _lines_after(following, "phrase", display)
        else:
            yield from _lines_after(following, "label" if marker["label"] else "phrase", display)
    yield from conditional


def _markers_backwards(text: str) -> Iterator[re.Match[str]]:
    # The last line nearly always settles it, and the rest is then never searched.
    last_line = text.rstrip().rfind("\n") + 1
    for start, end in ((last_line, len(text)), (0, last_line)):
        yield from reversed(deque(_MARKER.finditer(text, start, end), _MOST_MARKERS))


def _is_aside(marker: re.Match[str]) -> bool:
    """Whether a marker is hypothetical ("if the answer is"), or just ends a line of prose."""
    start = marker.start()
    before = marker.string[max(start - 40, 0) : start]
    if marker[0].rstrip().lower() in ("answer", "答案") and marker["label"]:
        return not _HEADING.search(before)
    return bool(before) and before[-1] != "\n" and _SUPPOSED.search(before) is not None


def _is_conditional(marker: re.Match[str], following: str) -> bool:
    if not marker[0].endswith("would be"):
        return False
    before = marker.string[max(marker.start() - 200, 0) : marker.start()]
    return bool(_OTHER_QUESTION.search(sentences(f"{before}x")[-1] + first_claim(following)))


def _lines_after(following: str, marker: Marker, display: Display) -> Iterator[Statement]:
    """Yield the rest of a marker's line, and the next line if the first only introduces it."""
    if closing := _CLOSING_TAG.search(following):
        following = following[: closing.start()]
    is_introduced = False
    for line in _LINE.finditer(following):
        said, after = display(line[0]).lstrip(": ").rstrip(), following[line.end() :]
        if said.endswith(":"):
            is_step = line.start() > 0 and _NUMBERED.match(said)
            if not is_step and (claim := _before_introduction(said[:-1])):
                yield Statement(claim, marker, after, line.start() > 0, is_introduced)
            is_introduced = True
            continue
        if not said:
            continue
        if line.start() > 0:
            if _FIRST_STEP.match(said):
                return
            if bullet := _BULLET.match(said):
                said = said[bullet.end() :]
                if next_bullet := _BULLET.match(after, 1):
                    said += ", " + display(after[next_bullet.end() :].partition("\n")[0])
        if second_thought := _SECOND_THOUGHT.match(after):
            said = f"{said.rstrip('.')}. {display(second_thought[1])}"
        yield Statement(said, marker, after, line.start() > 0, is_introduced)
        return


def _before_introduction(line: str) -> str:
    """The answer in a line that ends in a colon, such as the 18 of "18. Here is why:", if any."""
    if _STARTS_WITH_LETTER.match(line) or _ONE_VALUE.fullmatch(line):
        return line
    if _INTRODUCES.match(line):
        return ""
    claim = first_claim(line)
    if clause := _SHORT_CLAUSE.match(claim):
        return clause[1]
    return claim if claim != line else ""


def _boxed(before: str, following: str, display: Display) -> Statement:
    content, after = _braced(following)
    if more := _AFTER_BOX.match(after):
        content += more[0]
    for earlier in reversed(before.split("\\boxed{")[1:]):
        rival, between = _braced(earlier)
        if not _BETWEEN_BOXES.fullmatch(between):
            break
        content = f"{rival} or {content}"
    return Statement(" ".join(display(content).split()), "boxed", after.strip("$\\]). \n"))


def _braced(text: str) -> tuple[str, str]:
    """Split the text after a `{` at the matching `}`. Both parts are empty if there is none."""
    depth = 1
    for brace in _BRACE.finditer(text):
        depth += 1 if brace[0] == "{" else -1
        if depth == 0:
            return text[: brace.start()], text[brace.end() :]
    return "", ""
