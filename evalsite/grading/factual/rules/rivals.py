"""Detecting replies that offer the key as one of several candidates: in lines, lists or hedges."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import groupby

from evalsite.grading.factual.rules.claims import FINAL_ANSWER, AskedQuestion, RuleVerdict
from evalsite.grading.factual.rules.words import Word, respell, sentences_of, word_set, words_of

_Compare = Callable[[str], RuleVerdict | None]

_REACH = 20_000  # characters at the start of an answer; a list of candidates begins within them
_ENDINGS = ("s", "d", "ed")  # "When did it close?" "It closed in 1990."
_LONGEST_NAME = 7  # words
# What puts a further candidate forward.
_HEDGE = re.compile(
    r"(?i)\b(?:or|maybe|perhaps|possibly|alternative(?:ly)?|otherwise|either|one of|candidates?"
    r"|(?:could|might|may) (?:(?:also|well|even) )?(?:be|have been)(?! (?:wrong|mistaken|in\w+t)\b)"
    r"|others? (?:sources )?say|possibilit(?:y|ies)|guesses|options?|nebo|mozna|pripadne)\b"
    r"|[也又]?(?:有?可能|也许|或许|或者?|还是|有人说|有人认为|一说)"
)
# Words that merely stand around a candidate.
_FRAME = word_set(
    """i id im my it its that this there they be been have has would also even well though although
    but however and if so then else another some say says said sources people think believe guess
    probably likely most best possible answer answers final yes sure certainly ok okay hmm one
    absolutely definitely indeed exactly correct right easy great good hello hi cheers enjoy
    anything short simple obviously interesting why explanation details summary background
    1 2 3 4 co company sons inc ltd jr sr md phd"""
)
# After a name, these say who or where its bearer is: "Eva Sanz, Prime Minister".
_ROLES = word_set(
    """minister president secretary senator governor mayor ambassador chancellor director chairman
    ceo founder professor laureate winner champion duke duchess earl countess baron university
    college institute school academy hospital museum corporation party club fc observatory society
    records"""
)
_PREPOSITIONS = word_set("at in on of for from by with near")
_REMARK = re.compile(
    r"(?i)\b(?:you|please|hope|thanks?|wrong|mistaken|incorrect|inaccurate|outdated|unsure|check"
    r"|verify|depend\w*|vary|different|approx\w+|similar|more|less|so on)\b|[的了在于不]"
    r"|当然|没错|谢谢|[您你]好|问题|首都|[作学说画]家|诗人"
)
_CHINESE_FRAME = re.compile(r"答案|应该|[是为]")
_ENUMERATOR = re.compile(r"(?<![^ \n])\(?(?:[1-9][.)](?= [A-Z]| \d{4})|[A-Ha-h]\)) |(?m:^[A-H]\. )")
_INNER_PAUSE = re.compile(r"[,;:/()!?]|(?<=\w)\.(?= )| - | (?:and|or) ")
_GLOSS = re.compile(r" - .*| ?\((?!(?i:or|maybe|perhaps|possibly|alternatively)\b)[^()]*\)| \d+%")
_PAUSE = r"[;|(]|(?= (?:or|but|though|although|others)\b)"
_NUMBER_PAUSE = re.compile(rf"({_PAUSE}|,(?! ?\d))")
_NAME_PAUSE = re.compile(rf"({_PAUSE}|[,/]| and | vs\.? )")
_ASKS_PLACE = re.compile(
    r"(?i)\b(?:where|place|locat\w+|city|town|village|county|district|state|province|region|capital"
    r"|kde|mest\w+|obc\w+|vesnic\w+|okres\w*)\b"
)


@dataclass(frozen=True)
class _Offer:
    """A fragment of a reply that names a candidate answer and says nothing more."""

    words: list[Word]
    is_key: bool
    is_hedged: bool
    pause: str  # the separator before it, within a sentence
    is_label: bool  # a colon follows
    restated: set[str]  # the words of the question around it
    wording: list[str]  # all the words of the piece
    is_acronym: bool

    @property
    def name(self) -> str:
        return " ".join(word.text for word in self.words)


def _is_name(words: list[Word]) -> bool:
    inside = all(word.capital or word.is_number or len(word.text) <= 3 for word in words[1:-1])
    return inside and words[0].capital and (words[-1].capital or words[-1].is_number)


def offers_rivals(question: AskedQuestion, key: str, reply: str, compare: _Compare) -> bool:
    """Whether a reply that contains the key also offers another answer as equally likely.

    `compare` grades a piece of the reply by itself.
    """
    text = respell(_without_outline(reply, key), question.language)
    stated = list(FINAL_ANSWER.finditer(text))
    if len(stated) == 1:  # what comes before is only deliberation
        text = text[stated[0].start() :]
    # The key's own punctuation does not separate candidates.
    whole = key.strip('".')
    text = text.replace(whole, _INNER_PAUSE.sub(" ", whole))
    offers = list(_OfferReader(question, key, compare).offers(text[:_REACH]))
    runs = [[each for each in run if each] for _, run in groupby(offers, bool)]
    is_whole = all(offers)
    return any(_has_rivals(question, key, run, is_whole) for run in runs if run)


def _has_rivals(question: AskedQuestion, key: str, run: list[_Offer], is_whole_reply: bool) -> bool:
    own = next((offer for offer in run if offer.is_key), None)
    if own is None:
        return False
    others = [offer for offer in run if not offer.is_key]
    rivals = [offer for offer in others if _is_alike(offer, own, key)]
    if is_whole_reply and not any(offer.pause == "," or offer.is_label for offer in run):
        rivals = others if len(others) > 1 else rivals  # nothing but a list
    level = LEVELS.get(own.name)
    if any(rival.is_hedged or (level and LEVELS.get(rival.name) == level) for rival in rivals):
        return True
    pauses, last = {offer.pause for offer in run}, LEVELS.get(run[-1].name)
    if not rivals or (last and (last != "city" or ("," in pauses and run[-1] is not own))):
        return False  # an address
    if own.words[0].is_chinese:  # a comma separates clauses, and 、 list items
        return "," not in pauses and len(rivals) > (not is_whole_reply)
    if "," in pauses and " and " not in pauses:
        if question.has(_ASKS_PLACE):  # from the smaller place to the larger, or else a list
            return len(rivals) > 1 and (own.is_hedged or run[0].is_hedged or bool(level))
        are_people = question.has(question.language.asks_person) and all(
            _is_name(offer.words) and len(offer.words) > 1 for offer in run
        )
        return len(rivals) > 1 or (are_people and is_whole_reply)
    # One other line may be a heading, or a remark.
    is_plain = not rivals[0].is_label and (is_whole_reply or run[-1] is own or own.is_hedged)
    return len(rivals) > 1 or is_plain


def _is_alike(rival: _Offer, own: _Offer, key: str) -> bool:
    if own.words[0].is_chinese or rival.words[0].is_chinese:
        is_chinese = all(word.is_chinese for word in own.words + rival.words)
        return is_chinese and abs(len(rival.words) - len(own.words)) <= 2
    if rival.restated and not rival.is_hedged and rival.restated != own.restated:
        return False  # it says something else of the subject
    if not rival.is_hedged and _describes(rival, own):
        return False
    has_number = [any(word.is_number for word in offer.words) for offer in (rival, own)]
    if any(has_number):
        # "5 rings" counts something else than "14" does.
        counted = [
            {w.text for w in o.words if not (w.is_number or w.capital)} for o in (rival, own)
        ]
        return all(has_number) and (rival.is_hedged or counted[0] <= counted[1])
    if any(word.capital for word in own.words) and not key.islower():
        return _is_name(rival.words)
    return len(rival.words) <= len(own.words) + rival.is_hedged


def _describes(other: _Offer, own: _Offer) -> bool:
    """Whether the fragment `other` only adds a role or circumstance, as "for Blue Horse" does."""
    if other.wording[0] in _PREPOSITIONS - {*own.wording}:
        return True
    if other.is_acronym and not own.is_acronym and other.name not in LEVELS:  # "Tom Day, FRS"
        return True
    # "President Ana Ruiz" is a person, and "Duchess of Alba" a role.
    head = other.words[0 if "of" in other.wording else -1].text
    return head in _ROLES and not _ROLES & {word.text for word in own.words}


class _OfferReader:
    """Cuts a reply into fragments, and finds those that only name a candidate answer."""

    def __init__(self, question: AskedQuestion, key: str, compare: _Compare) -> None:
        self._question, self._compare = question, compare
        self._known = word_set(key)
        self._is_numeric = (compare(key) or ("", ""))[1] in ("number", "date")
        inflected = {word + ending for word in question.vocabulary for ending in _ENDINGS}
        frame = _FRAME | question.language.fillers | question.vocabulary | inflected
        self._frame = {
            word
            for word in frame - self._known
            if not (word[0].isdigit() and self._is_numeric) and not "\u3040" <= word <= "\u9fff"
        }

    def offers(self, text: str) -> Iterator[_Offer | None]:
        """Yield each fragment's candidate answer, or None for a fragment that says more."""
        pauses = _NUMBER_PAUSE if self._is_numeric else _NAME_PAUSE
        for line in _ENUMERATOR.sub("\n", text).splitlines():
            for sentence in sentences_of(_GLOSS.sub("", line)):
                head, colon, tail = f"{sentence} ".partition(": ")
                if colon and not tail.strip() and not _HEDGE.search(head):
                    yield None  # a heading
                    continue
                if colon and self._content(head):
                    label = self._offer(head, "", is_label=True)
                    yield label
                    if label and not self._offer(tail, ""):
                        continue  # the rest only describes it
                    yield None
                    sentence = tail
                offers = list(self._in_sentence(pauses.split(sentence)))
                # A name that opens a longer sentence is its subject, and no candidate.
                is_bare = all(offers)
                yield from (
                    o if o and (is_bare or o.is_key or o.is_hedged) else None for o in offers
                )

    def _in_sentence(self, pieces: list[str]) -> Iterator[_Offer | None]:
        """Yield one sentence's candidate answers. `pieces` alternates fragments and separators."""
        lead = ""
        for pause, piece in zip(["", *pieces[1::2]], pieces[::2], strict=True):
            if self._content(piece):
                yield from self._apart(self._offer(lead + piece, "" if lead.strip() else pause))
                lead = ""
            else:  # "Alternatively, Oslo"
                lead += f"{piece} "

    def _apart(self, offer: _Offer | None) -> list[_Offer | None]:
        """Split a run of well-known places, such as "Oslo Paris Rome", into a candidate each."""
        if not offer or offer.name in LEVELS or any(w.text not in LEVELS for w in offer.words):
            return [offer]
        return [replace(offer, words=[w], is_key=w.text in self._known) for w in offer.words]

    def _content(self, piece: str) -> list[Word]:
        bare = _CHINESE_FRAME.sub(" ", _HEDGE.sub(" ", piece))
        return [word for word in words_of(bare) if word.text not in self._frame]

    def _is_clause(self, piece: str, words: list[Word]) -> bool:
        if _is_name(words):
            return False
        if _REMARK.search(piece) or words[0].is_chinese:
            return _REMARK.search(piece) is not None
        return len(words) > len(self._known) + 1 or any(word.capital for word in words[1:])

    def _offer(self, piece: str, pause: str, *, is_label: bool = False) -> _Offer | None:
        words = self._content(piece)
        is_hedged = any(
            hedge.lower() not in self._question.vocabulary - {"or"}
            for hedge in _HEDGE.findall(piece)
        )
        longest = max(_LONGEST_NAME, len(self._known) + 2)
        denials = self._question.language.negations.findall(piece)
        if not 0 < len(words) <= longest or not word_set(" ".join(denials)) <= self._known:
            return None
        verdict = self._compare(piece)
        # A part of the key, or a looser form of it, is no rival.
        is_key = {word.text for word in words} <= self._known or bool(
            verdict and verdict[1] not in ("other_number", "other_date")
        )
        if is_key:
            if len(words) > len(self._known) + 2:
                return None
        elif (not verdict) if self._is_numeric else self._is_clause(piece, words):
            return None
        fillers = self._question.language.fillers
        restated = word_set(piece) & self._question.vocabulary - _FRAME - fillers
        wording = [word.text for word in words_of(piece)]
        is_acronym = piece.isupper() and all(len(word.text) <= 4 for word in words)
        return _Offer(words, is_key, is_hedged, pause, is_label, restated, wording, is_acronym)


_FORM = re.compile(
    r" *(?:(?P<heading>#+ )|(?P<bold>\*\*[^*]+\*\*\s*$)|(?P<source>\[\d+\])"
    r"|(?P<item>[-*•] |\d+[.)] ))"
)
_TABLE_HEADER = re.compile(r"(?m)^\|.*\n\|[ :]*-[-|: ]*$")
_BETWEEN_MEMBERS = re.compile(r"、|(?<=\w)(?: [•·] |\t|<br ?/?>)")


def _without_outline(reply: str, key: str) -> str:
    """Blank out a Markdown reply's headings, sources and listed details, which are no answers."""
    text = _BETWEEN_MEMBERS.sub(";", _TABLE_HEADER.sub("", reply)).replace("：", ": ")
    lines = [
        (line, found.lastgroup if (found := _FORM.match(line)) else None)
        for line in text.split("\n")
    ]
    known = word_set(key)
    outline = _FORM.groupindex.keys() - {form for line, form in lines if word_set(line) & known}
    first = next((form for line, form in lines if known <= word_set(line)), "item")
    is_hedged = any(_HEDGE.search(line) for line, form in lines if form != "item")
    outline = outline - {"item"} if first == "item" or is_hedged else outline | {"item"}
    # Lines in the same form as the key's line, hedged lines and well-known places stay.
    return "\n".join(
        ":" if form in outline and not (_HEDGE.search(line) or _is_place(line)) else line
        for line, form in lines
    )


def _is_place(line: str) -> bool:
    return line.strip("#*-•.)0123456789 ").lower() in LEVELS


# Well-known places, to tell an address ("Dallas, Texas") from rival answers ("Oslo, Paris").
# They are in lower case and without accents, and `_` stands for a space.
_PLACE_NAMES = {
    "city": """abuja accra addis_ababa algiers amman amsterdam ankara athens atlanta auckland
        baghdad bangkok barcelona beijing beirut belgrade berlin bern bogota boston brasilia
        bratislava brussels bucharest budapest buenos_aires cairo canberra cape_town caracas chicago
        copenhagen dakar dallas damascus delhi dhaka doha dubai dublin edinburgh florence frankfurt
        geneva hamburg hanoi havana helsinki houston islamabad istanbul jakarta jerusalem
        johannesburg kabul karachi kathmandu kyiv kyoto lagos lima lisbon ljubljana london
        los_angeles lyon madrid manchester manila marseille melbourne mexico_city miami milan minsk
        montevideo montreal moscow mumbai munich nairobi naples osaka oslo ottawa paris prague
        pretoria quito rabat reykjavik riga rio_de_janeiro riyadh rome san_francisco santiago
        sao_paulo seattle seoul shanghai sofia stockholm sydney taipei tallinn tehran tokyo toronto
        tunis vancouver venice vienna vilnius warsaw wellington zagreb zurich""",
    "region": """africa asia europe north_america south_america
        alabama alaska arizona arkansas california colorado connecticut delaware florida
        georgia hawaii idaho illinois indiana iowa kansas kentucky louisiana maine maryland
        massachusetts michigan minnesota mississippi missouri montana nebraska nevada new_hampshire
        new_jersey new_mexico new_york north_carolina north_dakota ohio oklahoma oregon pennsylvania
        rhode_island south_carolina south_dakota tennessee texas utah vermont virginia washington
        west_virginia wisconsin wyoming england scotland wales northern_ireland alberta
        british_columbia manitoba nova_scotia ontario quebec saskatchewan new_south_wales
        queensland tasmania victoria south_australia western_australia""",
    "country": """afghanistan albania algeria angola argentina armenia australia austria azerbaijan
        bahrain bangladesh belarus belgium benin bhutan bolivia bosnia botswana brazil bulgaria
        burkina_faso burundi cambodia cameroon canada chad chile china colombia congo costa_rica
        croatia cuba cyprus czechia czech_republic denmark dominican_republic ecuador egypt
        el_salvador eritrea estonia ethiopia fiji finland france gabon germany ghana greece
        guatemala guinea guyana haiti honduras hungary iceland india indonesia iran iraq ireland
        israel italy ivory_coast jamaica japan jordan kazakhstan kenya korea kuwait kyrgyzstan laos
        latvia lebanon liberia libya lithuania luxembourg madagascar malawi malaysia mali malta
        mauritania mauritius mexico moldova monaco mongolia montenegro morocco mozambique myanmar
        namibia nepal netherlands new_zealand nicaragua niger nigeria north_korea north_macedonia
        norway oman pakistan panama paraguay peru philippines poland portugal qatar romania russia
        rwanda saudi_arabia senegal serbia sierra_leone singapore slovakia slovenia somalia
        south_africa south_korea spain sri_lanka sudan sweden switzerland syria taiwan tajikistan
        tanzania thailand togo tunisia turkey turkmenistan uae uganda uk ukraine
        united_arab_emirates united_kingdom united_states united_states_america uruguay us usa
        uzbekistan venezuela vietnam yemen zambia zimbabwe""",
}
LEVELS = {
    name.replace("_", " "): level for level, names in _PLACE_NAMES.items() for name in names.split()
}
