"""Matching a reply to a key that is a name or other text: whole words, close by, in any order.

A person's name may differ in titles, initials and middle names, or be the surname alone.
"""

import re
from dataclasses import dataclass
from itertools import pairwise

from evalsite.grading.factual.rules import claims
from evalsite.grading.factual.rules.claims import AskedQuestion, RuleVerdict
from evalsite.grading.factual.rules.languages import Language
from evalsite.grading.factual.rules.words import (
    ROMAN,
    Word,
    same_word,
    sentences_of,
    word_set,
    words_of,
)

# Beside a name, these make it another name.
_MODIFIERS_BEFORE = {"new", "north", "south", "east", "west", "northern", "vice", "deputy"}
_MODIFIERS_AFTER = {"state", "ii", "iii", "iv", "vi", "vii", "viii"}
_CONTINENTS = {"africa", "antarctica", "asia", "europe"}
_MUSICAL_MODES = {"major", "minor", "dur", "moll"}
_CHINESE_OPTIONS = re.compile(r"(\w{2})(?:还是|或者?)(\w{2})")
_LIST_LENGTH = 3  # this many other names in a row make a list of candidates
_MOST_SPANS = 50  # positions in a reply at which a match is tried


@dataclass(frozen=True)
class WordSpan(claims.Span):
    """The stretch of a reply that matches the key, with its first and last word's index."""

    first: int
    last: int


def _span_of(said: list[Word], first: int, last: int) -> WordSpan:
    return WordSpan(said[first].start, said[last].end, first, last)


def match_text(question: AskedQuestion, key: str, whole_key: str, reply: str) -> RuleVerdict | None:
    """Grade a reply against `key`, one of `whole_key`'s answers. None if the reply lacks `key`."""
    language = question.language
    wanted, said = words_of(key), words_of(reply)
    if not wanted:
        return ("correct", "text") if key and key in reply else None
    said = _split_and_joined_like(wanted, said)
    person = _as_person(question, wanted)
    places = _spans_of_words(question, wanted, said, misspelt=bool(person))
    rule = "text"
    if person:
        places, rule = _spans_of_person(question, person, said) or places, "name"
    known = word_set(whole_key) - language.ors - language.ands
    verdict: RuleVerdict | None = None
    for place in (_extended(found, known, said, len(wanted)) for found in places):
        if claims.is_denied(reply, place, language) and not language.negations.search(key):
            verdict = "incorrect", "denied"
        elif _has_rivals(question, wanted, known, said, place):
            return "incorrect", "rival_candidates"
        elif not _is_modified(known | question.vocabulary, said, place):
            if _answered_before(question, key, reply, place):
                return "incorrect", "background"
            return "correct", rule
    return verdict


def _extended(place: WordSpan, known: set[str], said: list[Word], most: int) -> WordSpan:
    """Extend a match over adjacent words of the key (`known`), by at most `most` on each side."""
    first, last = place.first, place.last
    while first > max(place.first - most, 0) and said[first - 1].text in known:
        first -= 1
    while last + 1 < min(place.last + most, len(said)) and said[last + 1].text in known:
        last += 1
    return _span_of(said, first, last)


def _answered_before(question: AskedQuestion, key: str, reply: str, place: WordSpan) -> bool:
    """Whether a reply's first sentence gives another name, and the key only comes up in passing."""
    opening, *later = sentences_of(reply)
    if place.start < len(opening) or claims.FINAL_ANSWER.search(reply) or key.islower():
        return False
    overlap = question.overlap(opening)
    known = question.vocabulary | word_set(key)
    return (
        overlap >= 0.6
        and any(word.capital and word.text not in known for word in words_of(opening)[1:])
        and not any(question.overlap(sentence) > overlap / 2 for sentence in later)
    )


def _spans_of_words(
    question: AskedQuestion, wanted: list[Word], said: list[Word], misspelt: bool
) -> list[WordSpan]:
    language = question.language
    content = [word for word in wanted if not _is_filler(word, wanted, language)] or wanted
    needed = _not_supplied(question, content, "".join(word.text for word in said))
    if needed and all(word.text in language.titles for word in needed):
        needed = content
    supplied, needed = not needed, needed or content
    misspelt = misspelt or sum(word.capital for word in needed) > 1
    found = [_positions_of(word, said, language, misspelt) for word in needed]
    is_list = any(word.text in language.ands or "," in word.gap for word in wanted)
    reach = len(wanted) + (25 if is_list else 4)
    sets = [set(positions) for positions in found]
    places = []
    for anchor in min(found, key=len)[:_MOST_SPANS]:
        nearest_first = sorted(
            range(anchor - reach, anchor + reach + 1), key=lambda i: abs(i - anchor)
        )
        chosen = [next((i for i in nearest_first if i in positions), -1) for positions in sets]
        if -1 in chosen:
            continue
        place = _span_of(said, min(chosen), max(chosen))
        around = said[max(place.first - len(wanted), 0) : place.last + len(wanted) + 1]
        if _keeps_order(wanted, needed, around) and not (
            supplied and _repeats_question(question, said, place)
        ):
            places.append(place)
    return places


def _is_filler(word: Word, key: list[Word], language: Language) -> bool:
    if len(word.text) == 1 and word.capital:
        return word is key[0] and word.text == "a" and key[-1].text not in _MUSICAL_MODES
    return word.text in language.fillers | language.ands


def _not_supplied(question: AskedQuestion, content: list[Word], reply: str) -> list[Word]:
    # A number is supplied only along with its label: "season 3" does not supply "episode 3".
    labelled = {
        b for a, b in pairwise(content) if b.is_number and (a.text, b.text) not in question.pairs
    }
    needed = [
        word
        for word in content
        if word.is_chinese or word in labelled or not question.supplies(word)
    ]
    # A character is no word: only an ending such as 大学 or 市 can be supplied.
    for length in (3, 2, 1):
        ending = needed[-length:]
        is_chinese = len(needed) >= length + 2 and all(word.is_chinese for word in ending)
        if is_chinese and (text := "".join(word.text for word in ending)) in question.text:
            return needed if text in reply else needed[:-length]
    if needed and all(word.is_chinese for word in needed):
        return [] if "".join(word.text for word in needed) in question.text else needed
    return needed


def _keeps_order(wanted: list[Word], needed: list[Word], around: list[Word]) -> bool:
    """Whether the reply's words `around` a match keep the order of the key's words `wanted` where
    order matters: in Chinese words, codes (2:28) and labels ("episode 3").
    """
    pairs = {(first.text, second.text) for first, second in pairwise(around)}
    for first, second in pairwise(wanted):
        if (first.text, second.text) in pairs:
            continue
        joined = not second.gap and first.is_chinese and second.is_chinese
        code = first.is_number and second.is_number and second.gap in (":", "/", "-")
        if (joined or code) and first in needed and second in needed:
            return False
        relabelled = any(
            a.text == first.text and b.is_number and b.gap == " " for a, b in pairwise(around)
        )
        if second.is_number and not first.is_number and first.text != "x" and relabelled:
            return False
    return True


def _repeats_question(question: AskedQuestion, said: list[Word], place: WordSpan) -> bool:
    """Whether a match only echoes the question, or comes after another of its "A or B" options."""
    around = [word.text for word in said[max(place.first - 2, 0) : place.last + 3]]
    if len(around) > place.last - place.first + 2 and set(pairwise(around)) <= question.pairs:
        return True
    language = question.language
    options = {
        word
        for pair in pairwise(w.text for w in question.words if w.text not in language.fillers)
        if language.ors & set(pair)
        for word in pair
    }
    for pair in _CHINESE_OPTIONS.findall(question.text):
        options.update(*pair)
    own = {word.text for word in said[place.first : place.last + 1]}
    earlier = [
        index for index, word in enumerate(said[: place.first]) if word.text in options - own
    ]
    return bool(options & own and earlier) and not any(
        word.text in ("not", "不") for word in said[: earlier[0]]
    )


def _is_modified(known: set[str], said: list[Word], place: WordSpan) -> bool:
    # East Africa lies in Africa, whereas West Virginia is not in Virginia.
    if said[place.first].text in _CONTINENTS:
        return False
    left = said[max(place.first - 1, 0) : place.first] if said[place.first].gap == " " else []
    right = [word for word in said[place.last + 1 : place.last + 2] if word.gap == " "]
    return any(
        word.capital and word.text in modifiers - known
        for beside, modifiers in ((left, _MODIFIERS_BEFORE), (right, _MODIFIERS_AFTER))
        for word in beside
    )


def _has_rivals(
    question: AskedQuestion, wanted: list[Word], known: set[str], said: list[Word], place: WordSpan
) -> bool:
    """Whether a reply offers the matched key among other answers: in "A or B", or in a list."""
    language = question.language
    others = [
        links
        for step, edge in ((-1, place.first), (1, place.last))
        for links, item in _listed_beside(said, edge, step, language)
        if not item <= known and (links & language.ors or not item <= known | question.vocabulary)
    ]
    links = set().union(*others)
    key_is_list = any(word.text in language.ands for word in wanted)
    lengthened = key_is_list and (
        links & language.ands or (others and "," in said[place.first].gap)
    )
    return bool(lengthened or links & language.ors) or len(others) >= _LIST_LENGTH


def _listed_beside(
    said: list[Word], edge: int, step: int, language: Language
) -> list[tuple[set[str], set[str]]]:
    """The list items before (`step` -1) or after (1) word `edge`, as (separators, words)."""
    joiners = language.ands | language.ors
    items: list[tuple[set[str], set[str]]] = [(set(), set())]
    for index in range(edge + step, min(max(edge + 30 * step, -1), len(said)), step):
        word, gap = said[index], said[max(index, index - step)].gap
        links = set(gap) & set(",;\n") | {word.text} & joiners
        if set(gap) & set("():") or (set(gap) & set(".。") and not links - {"\n"}):
            break
        if links and (items[-1][1] or len(items) == 1):
            items.append((set(), set()))
        items[-1][0].update(links)
        if word.text in joiners or word.text in language.hedges or word.text in language.fillers:
            continue
        ends_name = said[edge].capital and not word.capital
        if ends_name or len(items[-1][1]) == (5 if word.is_chinese else 3):
            if not ends_name and not items[-1][0] & language.ors:
                items.pop()  # a clause, not an item
            break
        items[-1][1].add(word.text)
    return [(links, item) for links, item in items if links and item]


def _as_person(question: AskedQuestion, wanted: list[Word]) -> list[Word]:
    """The key's words without titles, if a person is asked for and it is a name. Else empty."""
    language = question.language
    name = [word for word in wanted if word.text not in language.titles]
    if (
        question.has(language.asks_person)
        and 1 <= len(name) <= 5
        and name[0].capital
        and name[-1].capital
        and name[-1].text not in ROMAN
        and not any(w.is_number or "," in w.gap or w.text in ("and", "of", "the") for w in name)
        and not any(word.text in language.ands and not word.capital for word in name)
    ):
        return name
    return []


def _spans_of_person(question: AskedQuestion, name: list[Word], said: list[Word]) -> list[WordSpan]:
    """Find the key's surname in a reply, wherever any given names or initials fit the key's."""
    language = question.language
    *given, surname = name
    if not given or all(map(question.supplies, name)):
        return []

    def fits(ours: Word, theirs: Word) -> bool:
        if 1 in (len(ours.text), len(theirs.text)):
            return ours.text[0] == theirs.text[0]
        return same_word(ours.text, theirs.text, language, misspelt=True)

    in_full = question.has(language.asks_full_name) or question.supplies(surname)
    places, contradicted = [], False
    for last in _positions_of(surname, said, language, misspelt=True)[:_MOST_SPANS]:
        first = last
        while first > max(last - 5, 0) and _continues_name(said[first - 1], said[first], language):
            first -= 1
        offered = said[first:last]
        while offered and question.supplies(offered[0]) and not fits(given[0], offered[0]):
            offered = offered[1:]
        starts = [index for index, word in enumerate(offered) if fits(given[0], word)]
        if starts and not (question.supplies(surname) and question.supplies(given[0])):
            middle = offered[starts[0] + 1 :]
            agree = [any(fits(ours, theirs) for ours in given[1:]) for theirs in middle]
            if all(agree) or not given[1:]:
                places.append(_span_of(said, first, last))
        elif offered:
            contradicted = True
        elif not (in_full or contradicted) and same_word(surname.text, said[last].text, language):
            after = said[last + 1 : last + 2]
            if not (after and after[0].capital and after[0].gap in (" ", "-")):
                places.append(_span_of(said, last, last))
    return places


def _continues_name(word: Word, following: Word, language: Language) -> bool:
    joined = following.gap in (" ", "-") or (len(word.text) == 1 and following.gap in (".", ". "))
    return joined and word.capital and word.text not in language.titles


def _positions_of(word: Word, said: list[Word], language: Language, misspelt: bool) -> list[int]:
    """The indices at which a key's word occurs among the reply's words `said`."""
    spellings = {other.text for other in said}
    forms = {text for text in spellings if same_word(word.text, text, language, misspelt)}
    # The grade "A" is not the article.
    needs_capital = word.capital and word.text in language.fillers
    return [
        index
        for index, other in enumerate(said)
        if other.text in forms and (other.capital or not needs_capital or len(said) == 1)
    ]


def _split_and_joined_like(wanted: list[Word], said: list[Word]) -> list[Word]:
    """Respace the reply's words like the key's, so that Spider-Man matches Spiderman."""
    whole = {word.text for word in wanted if not word.is_number}
    halves = {a.text + b.text: (a, b) for a, b in pairwise(wanted) if not a.is_number}
    words: list[Word] = []
    for word in said:
        if word.text in halves:
            first, second = halves[word.text]
            words.append(Word(first.text, word.capital, word.gap, word.start, word.end))
            words.append(Word(second.text, word.capital, " ", word.end, word.end))
        elif words and word.gap in (" ", "-", ".") and words[-1].text + word.text in whole:
            last = words.pop()
            words.append(Word(last.text + word.text, last.capital, last.gap, last.start, word.end))
        else:
            words.append(word)
    return words
