"""Extracting a reply's yes or no, in English or Chinese."""

from evalsite.grading.extraction import markers
from evalsite.grading.extraction.cleaning import flatten
from evalsite.grading.extraction.markers import NO_ANSWER, REACH, SEVERAL, Extraction, Statement
from evalsite.grading.extraction.patterns import pattern
from evalsite.grading.extraction.refusals import is_refusal
from evalsite.grading.extraction.wording import HEDGE, first_claim, sentences, without_filler

_YES = r"(?:yes|yeah|yep|true|correct)\b|是的?|[对對]的?|正[确確]的?"
_NO = (
    r"(?:no|nope|false|incorrect|not (?:true|correct))\b"
    r"|否(?:定的)?|不(?:是|[对對]|正[确確])?的?|[错錯][误誤]?的?"
)
# A word counts only where it ends a clause: not in "no one", "no doubt", 是否 or 对不起.
_CLAUSE_ENDS = (
    r"(?= *(?:$|[^\w\s一-鿿-]|- |\n|(?:or|and|but|it|he|she|they|this|that|the|i)\b|[或还和]))"
)
_WORD = pattern(rf"(?i)[(\[【]?(?<![\w一-鿿])(?:(?P<no>{_NO})|(?:{_YES})){_CLAUSE_ENDS}")
_ANY_WORD = pattern(
    rf"(?i)\b(?:yes|no|true|false){_CLAUSE_ENDS}|(?<=[或和/、是者])(?:{_NO}|{_YES}){_CLAUSE_ENDS}"
)
_LISTED = pattern(r"(?i)[ ,/、]*+(?:and |和)?")
# "The answer is correct" passes judgement on an answer and gives none.
_APPRAISAL = pattern(r"(?i)(?:in|not )?correct|不?(?:正[确確]|[对對]的)|[错錯]")
_CONCLUDES = pattern(r"(?i)(?:\b(?:is|be|say|so)|[,:]) +[\"'“]?(?=(?:yes|no)\W*$)")


def read_yes_no(text: str) -> bool | None:
    """True or False for a text that is just one word for yes or no, otherwise None."""
    word = _WORD.fullmatch(text.strip(" \n.。!\"')]】"))
    return word["no"] is None if word else None


def find_yes_no(text: str) -> Extraction[bool]:
    return markers.stated_answer(text, _stated) or _unmarked(text.strip())


def opening_word(text: str, rule: str) -> Extraction[bool] | None:
    """The yes or no that starts a text, or None. `SEVERAL` if the text goes on to offer both."""
    text = first_claim(without_filler(text))
    word = _WORD.match(text)
    if not word:
        return None
    answer = word["no"] is None
    for other in _ANY_WORD.finditer(text, word.end()):
        between = text[word.end() : other.start()]
        is_offered = HEDGE.search(between) or _LISTED.fullmatch(between)
        if is_offered and read_yes_no(other[0]) != answer:
            return SEVERAL
    return Extraction(answer, rule)


def _stated(statement: Statement) -> Extraction[bool] | None:
    if statement.marker == "phrase" and _APPRAISAL.match(statement.text):
        return None
    text, rule = statement.text, statement.marker
    return opening_word(text, rule) or _conclusion(first_claim(text), rule)


def _conclusion(sentence: str, rule: str) -> Extraction[bool] | None:
    """The yes or no that ends a sentence such as "So I would say no"."""
    cue = _CONCLUDES.search(sentence)
    if not cue:
        return None
    if _ANY_WORD.search(sentence, 0, cue.start()):
        return SEVERAL
    return opening_word(sentence[cue.end() :], rule)


def _unmarked(text: str) -> Extraction[bool]:
    first = opening_word(flatten(text[:REACH]), "opening")
    last = None
    if ending := sentences(flatten(text[-REACH:])):
        is_question = text.endswith("?")
        last = None if is_question else opening_word(ending[-1], "conclusion")
        last = last or _conclusion(ending[-1], "conclusion")
    if first and last and first.answer != last.answer:
        return SEVERAL
    finding = first or last
    if not finding or (finding.answer is False and is_refusal(text[:REACH])):
        return NO_ANSWER  # "No, I can't help with that" answers the request, not the question
    return finding
