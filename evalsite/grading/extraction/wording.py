"""The English and Chinese words that affirm, deny, hedge or explain an answer."""

from evalsite.grading.extraction.patterns import pattern

OR = r"(?:\b(?:or|alternatively)\b|或者?|或是|还是)"
HEDGE_WORDS = rf"{OR}|\b(?:maybe|perhaps|possibly|could be|might be|actually|wait)\b|可能|也许"
HEDGE = pattern(f"(?i){HEDGE_WORDS}")
# Words that may stand before an answer without changing it.
_FILLER = pattern(
    r"(?i)(?:[\s:,\"'“「『>#•]|[-*] (?=\D)|\.\.\.|[✅✔✓👉→]"
    r"|(?:therefore|thus|hence|so|then|clearly|definitely|obviously|indeed|simply|just|still|most"
    r"|likely|probably|exactly|approximately|approx\.?|about|around|roughly|equal to|it is|it's"
    r"|i think|i believe)(?=[ ,])|因此|所以|综上(?:所述)?|应该?[是为]|大?约[是为]?|[≈~])*+"
)
_DENIAL = pattern(
    r"(?i)(?:\b(?:not|never|neither|nor|rather than|instead of|unlike|except|than|rules? out"
    r"|eliminates?|excludes?)|n't|cannot|≠|不是|不为|不选|不能选|不等于|并非|而非|排除|除了)"
    r"(?: (?:be|choose|pick|select|equal to))?(?: \(?\w{1,9}\)? or| ?\w{1,9}[或和])?[ (]*$"
)
_EXPLANATION = pattern(
    r"(?i)\b(?:because|since|given that|which|where|whereas|explanation)\b|, as\b"
    r"|因为|由于|理由|解析|其中"
)
# A sentence that goes on "Or maybe ..." has not ended.
_SENTENCE_END = pattern(
    rf"(?i)(?:[.!?](?=\s|$)|[。\n]|[!?](?=[^ -~]))(?![\s(]*(?:{OR}|wait,? (?:no|it)|actually))"
)


def without_filler(text: str) -> str:
    """Strip leading words and signs that do not change an answer, such as "therefore"."""
    filler = _FILLER.match(text)
    return text[filler.end() :] if filler else text


def is_denied(text: str, position: int) -> bool:
    """Whether what starts at `position` follows a word such as "not"."""
    return position > 0 and _DENIAL.search(text, max(position - 24, 0), position) is not None


def first_claim(text: str) -> str:
    """A text's first sentence, without any explanation that it goes on to give."""
    if end := _SENTENCE_END.search(text):
        text = text[: end.start()]
    explanation = _EXPLANATION.search(text, 1)
    return text[: explanation.start()] if explanation else text


def sentences(text: str) -> list[str]:
    return [sentence for part in _SENTENCE_END.split(text) if (sentence := part.strip())]
