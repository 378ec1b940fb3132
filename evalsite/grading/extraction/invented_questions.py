"""Cutting off the questions that a model invents after its answer, as base models do."""

import re
from itertools import islice

from evalsite.grading.extraction.cleaning import clean
from evalsite.grading.extraction.markers import REACH, statements
from evalsite.grading.extraction.patterns import pattern

_MOST_QUESTIONS = 20

_DECORATION = r"[ \t#*_>\[【<]{0,8}+"
_NUMBER = r"(?: ?#?\d{1,4}| ?[一二三四五六七八九十])"
_ENDS_HEADING = rf"(?:{_NUMBER}?[*_ ]{{0,3}}+(?:[:：】\]>]|(?=\n))|{_NUMBER}[.)、])"
# A turn of the user's, or the start of another prompt.
_TURN = (
    rf"(?:human|user|用户){_ENDS_HEADING}|the following (?:are|is an?) [\w -]{{0,24}}questions?\b"
    r"|以下是[^\n]{0,24}选择题|inst\]|\|(?:user|endoftext|end_of_text|im_start|start_header_id)\|>"
)
_HEADING = (
    r"(?:(?:now,? )?(?:here(?:'s| is)|(?:let's )?try) )?"
    r"(?:(?:an? |the )?(?:next|new|another|bonus|similar|follow-up|practice) )?"
    rf"(?:question|problem|exercise|example|instruction|input|q|下一题|[问問][题題]?|题目|[例习]题"
    rf"|练习|第\w{{1,3}}题){_ENDS_HEADING}"
)
_START = pattern(
    rf"(?i)\n{_DECORATION}(?:(?P<turn>{_TURN})|(?P<heading>{_HEADING})"
    r"|(?P<options>(?:options|choices|选项)[*_]{0,2}[:：][*_]{0,2}\s{0,4}(?=\(?A[.)、])))"
)
_START_IN_LINE = pattern(
    r"(?<=[.)。] )(?:Question|Q): |(?P<unstopped>(?<=\w )Question: )"
    r"|(?<=[.)。])(?:问题[:：]|Human: |Question: )|(?P<turn><\|endoftext\|>)"
)
_MAY_START_IN_LINE = ("Question: ", "Q: ", "问题", "Human: ", "<|endoftext|>")
_ASKS = pattern(
    r"(?i)[?？]|_{3}|[(（] *[)）]|[求问]|多少"
    r"|\b(?:what|which|how|who|find|compute|calculate|solve|evaluate|determine|name|simplify)\b"
)
_LISTS = pattern(r"\n *(?:\(?A[.)、]|A: )")
_ONLY_ANSWERS = pattern(r"(?i)[\s*]*(?:the (?:\w+ )?answer is|answer:|答案)")
_LOOKS_AGAIN = pattern(
    r"(?i)(?:\b(?:wait|re-?read\w*|misread|re-?check|double-check|verify|to check|reconsider"
    r"|(?:original|actual) (?:question|problem))\b|\bcorrection:|等等|重新|检验|验算|更正)"
    r"[^\n]{0,80}\s*\Z"
)

# A question with no heading is known by what follows it: options, or at once a label.
_OPTIONS_FOLLOW = r"(?i:options:\s*+)?\(?A[.)、]"
_BARE_QUESTION = pattern(
    rf"(?:\?|？|（ *）|\( +\)|___(?![* ]*+_)|\n\n\d+[.、][^\n?？]*+(?<!:))"
    rf"[*_ ]*+\s*+(?P<options>{_OPTIONS_FOLLOW})"
    r"|[?？][*_ ]*+\n\s*+[*_]*+(?i:answer|a|答案?)[*_]*+[:：]"
    r"|\n\n(?:Wh(?:at|ich|o|ere|en)|How) [^\n?]*+\?\s+The answer is"
)
_TO_ITSELF = pattern(
    r"(?i)[ #*(]*(?:but|so|and|or|then|now|hmm+|wait|however|actually|why|step"
    r"|what (?:about|if)|\w\)|which (?:option|choice))(?!\w)"
)
_REFERS_BACK = pattern(
    r"(?i)\b(?:i|we|me|my|our|that|this|it|they|really|sure|right|correct)\b|[我这那但]|对[吗不]"
)
_FINAL = pattern(r"(?i)final answer|最终答案")

_NOT_YET = pattern(
    r"(?i)\W*(?:let(?:'s| us| me)|to|we|i(?:'ll| will| need)|first|based|below|as follows|here|sure"
    r"|ok(?:ay)?|certainly|of course|great|good question|solution|step|given|answer|analysis)\b"
    r"|\W*(?:好的|当然|让我|我们|首先|已知|解答?|分析)|#|.*[:：]\W*\Z"
)
# "The answer is the one that conducts best" only says how to find it.
_DESCRIBES = pattern(
    r"(?i)(?:the )?(?:one|option|choice|statement|value|number) (?:that|with|which|whose|where)\b"
    r"|(?:found|obtained|determined|given|calculated) (?:by|from|using)\b|whichever\b"
    r"|(?:compare|consider|check|look at) [a-z]|取决于|需要|可以通过"
)
_VALUE = pattern(r"\d+(?:[.,]\d+)*")
_CONCLUDES = pattern(
    r"(?i)\b(?:so|therefore|thus|hence)\b|所以|因此|\d *= *\$?\d|\bis:? \(?(?-i:[A-Z])[.)]"
)
_BRIEF = pattern(r"\(?[A-Z][.)] |(?i:yes|no),|(?:\S{1,20} ){0,4}\S{1,20}\Z")
_WORD = pattern(r"[a-z]+|\d+|[^\x00-\x7f]")
_COMMON = {"a", "an", "the", "of", "is", "are", "的", "是"}
_COMMON |= {"what", "which", "how", "many", "question", "q"}
_FIRST_OPTIONS = pattern(r"\(?A[.)、] ?([^\n]+)\n+\(?B[.)、] ?([^\n]+)")


def without_invented_questions(reply: str, asked: str) -> str:
    """Cut a reply at the first new question after its answer to the question `asked`."""
    text = f"\n{reply}"
    # A reply may first repeat the question, even after the solved examples of the prompt.
    begins, is_on_topic = 0, True
    for start in _starts(text):
        known = _share_known(text[start.end() : start.end() + REACH], asked)
        own, is_repeated = text[begins : start.start()], known == 1
        if is_on_topic and _ends_answer(own, start, known):
            return _without_bare_question(own[1:] if begins == 0 else own, asked)
        if is_repeated and not is_on_topic:
            begins, is_on_topic = start.start(), True
        elif not is_repeated and start.lastgroup != "options":
            is_on_topic = False  # an example, or a question that is a step of the working
    return _without_bare_question(reply, asked)


def _starts(reply: str) -> list[re.Match[str]]:
    found = list(islice(_START.finditer(reply), _MOST_QUESTIONS))
    if any(word in reply for word in _MAY_START_IN_LINE):
        found += islice(_START_IN_LINE.finditer(reply), _MOST_QUESTIONS)
    return sorted(filter(_opens_question, found), key=re.Match.start)


def _opens_question(start: re.Match[str]) -> bool:
    following = start.string[start.end() : start.end() + REACH]
    if start.lastgroup in ("turn", "options"):
        return True
    if _ONLY_ANSWERS.match(following):
        return False
    # "Problem: this ignores tax" is an objection, and "Q: true" is logic.
    stem = following.strip().partition("\n")[0]
    return "question" in start[0].lower() or bool(_ASKS.search(stem) or _LISTS.search(following))


def _ends_answer(before: str, start: re.Match[str], known: float) -> bool:
    """Whether the text `before` a new question already holds an answer.

    `known` is the share of the new question's words that the asked one has too.
    """
    text = clean(before).strip()
    if _LOOKS_AGAIN.search(text[-120:]) or (start.lastgroup == "options" and known == 1):
        return False
    if _states_answer(text):
        return True
    # With no marker, what went before may only set out the facts of the question asked.
    if start.lastgroup == "turn":
        return bool(text) and not _NOT_YET.match(text.rpartition("\n")[2][-REACH:])
    if start.lastgroup in ("options", "unstopped") or _goes_on_from(text, start):
        return False
    return known < 0.5 and _concludes(text)


def _goes_on_from(working: str, start: re.Match[str]) -> bool:
    """Whether the question at `start` is a next step, solved with `working`'s last number."""
    stem, _, solution = start.string[start.end() : start.end() + REACH].strip().partition("\n")
    last = _VALUE.findall(working[-REACH:])[-1:]
    used = _VALUE.findall(_START.split(solution, maxsplit=1)[0])
    return len(used) > 1 and bool({*last} & {*used[:2]} - {*_VALUE.findall(stem)})


def _concludes(text: str) -> bool:
    last = text.rpartition("\n")[2][-REACH:]
    if _NOT_YET.match(last):
        return False
    return bool(_CONCLUDES.search(last) or (last == text and _BRIEF.match(text)))


def _states_answer(text: str) -> bool:
    said = (statement.text for statement in statements(text))
    return any(not (_NOT_YET.match(each) or _DESCRIBES.match(each)) for each in said)


def _share_known(question: str, asked: str) -> float:
    """The share of a question's words, or its options', that occur in the real question `asked`."""
    known = _words(asked)
    options = _FIRST_OPTIONS.search(question)
    stem = "" if options and options.start() == 0 else question.strip().partition("\n")[0]
    parts = [_words(stem), _words(" ".join(options.groups()) if options else "")]
    return max(len(words & known) / len(words) if words else 0 for words in parts)


def _words(text: str) -> set[str]:
    return set(_WORD.findall(clean(text).lower())) - _COMMON


def _without_bare_question(reply: str, asked: str) -> str:
    asks_itself = False  # a reply that works by question and answer
    for mark in islice(_BARE_QUESTION.finditer(reply), _MOST_QUESTIONS):
        start = reply.rfind("\n", 0, mark.start() + 2 * mark[0].startswith("\n")) + 1
        own, line = reply[:start], reply[start : mark.end()][:REACH]
        known = _share_known(reply[start : start + REACH], asked)
        if known == 1 or _TO_ITSELF.match(line):
            continue
        if not mark["options"] and (asks_itself or _REFERS_BACK.search(line)):
            continue
        text = clean(own).strip()
        is_unfinished = _FINAL.search(reply, start) and not _FINAL.search(own)
        has_answer = _states_answer(text) or (mark["options"] and known < 0.5 and _concludes(text))
        if has_answer and not (is_unfinished or _LOOKS_AGAIN.search(text[-120:])):
            return own
        asks_itself = True
    return reply
