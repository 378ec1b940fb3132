"""The factual rules' phrases and words for each language, in lower case and without accents."""

import re
from dataclasses import dataclass, fields
from typing import Any


def _any_of(table: str) -> re.Pattern[str]:
    """Compile space-separated patterns into one that matches any. `_` stands for a space."""
    latin = [entry for entry in table.split() if entry.isascii()]
    other = [entry for entry in table.split() if not entry.isascii()]
    whole_words = [rf"(?<![a-z])(?:{'|'.join(latin)})(?![a-z])"] if latin else []
    return re.compile("|".join(whole_words + other).replace("_", " "), re.IGNORECASE)


@dataclass(frozen=True)
class Language:
    """A language's numbers, words and phrases."""

    months: dict[str, int]
    numerals: dict[str, int]  # beyond what extraction.read_number reads
    decimal_comma: bool
    # Patterns for what a reply does, and for what a question asks for.
    declines: re.Pattern[str]  # the reply gives no answer, or asks for more
    guesses: re.Pattern[str]  # a claim follows, even after declining
    turns: re.Pattern[str]  # a new clause begins
    approximations: re.Pattern[str]
    lower_bounds: re.Pattern[str]
    upper_bounds: re.Pattern[str]
    negations: re.Pattern[str]
    asks_person: re.Pattern[str]
    asks_full_name: re.Pattern[str]
    asks_town: re.Pattern[str]
    asks_title: re.Pattern[str]
    asks_amount: re.Pattern[str]
    asks_day: re.Pattern[str]
    asks_month: re.Pattern[str]
    asks_year: re.Pattern[str]
    asks_when: re.Pattern[str]
    # Function words, titles and inflection endings.
    fillers: frozenset[str]
    hedges: frozenset[str]  # may stand between rival candidates
    ands: frozenset[str]
    ors: frozenset[str]
    titles: frozenset[str]
    endings: frozenset[str]


_ENGLISH_AND_CHINESE = {
    "declines": r"""
        (?:i|we)_(?:\w+_)?(?:do_not|don't|dont)_(?:\w+_)?(?:know|have|recall|remember|see)
        (?:don't|do_not)_know (?:i|we)_(?:\w+_)?(?:can_?not|can't|could_not|couldn't|won't|lack)
        (?:i'm|i_am|i_was)_(?:\w+_)?(?:not_(?:able|familiar|confident)|unable|unsure|uncertain|unaware|unfamiliar|sorry)
        i_wasn't_able i_apologi[sz]e i(?:'d|_would)?_need ^sorry ^unsure ^uncertain ^n/a idk
        not_(?:\w+_)?(?:sure|certain|aware|available|documented|specified|recorded|clear)
        (?:unable|not_possible|impossible)_to_(?:say|tell|answer|determine|find|verify|confirm)
        (?:no|insufficient|not_enough)_(?:\w+_){0,2}(?:idea|clue|information|records?|data)
        (?:is|are|remains?)_(?:unknown|unclear|not_known) ^unknown cannot_be_determined
        (?:could|can|would)_you please_(?:\w+_)?(?:clarify|specify|provide|check|consult|tell)
        ^(?:which|what)_[^.?]{0,30}(?=\?) (?:do|did)_you_mean
        are_you_(?:asking|referring) i(?:'d|_would)?_(?:recommend|suggest)
        if_you_(?:can|could|have|provide|need) you_(?:may|might|could|can|should)
        不知道 不清楚 不确定 不太(?:清楚|确定|了解) 不了解 不记得 不详 抱歉 对不起
        (?:无法|不能|难以)(?:准确)?(?:回答|确定|确认|提供|找到|得知|给出|核实|查)
        没有.{0,20}(?:信息|资料|数据|记录) 请(?:您|你)?(?:提供|说明|明确|问|告诉|查) [您你]指的是
        建议[您你]?(?:查|咨询|参考)""",
    "guesses": r"""
        i_(?:think|believe|guess|suspect|recall) i(?:'d|_would)_(?:say|guess) my_(?:best_)?guess
        probably likely perhaps maybe possibly (?:might|may|could)_(?:be|have_been) answer_is
        可能是 也许 大概 应该是 我猜 我认为 我觉得 好像是 估计 答案是""",
    "turns": "but however though although 但是 但 不过 然而",
    "approximations": r"about around approx(?:imately|\.)? roughly circa nearly almost 约 大概 近",
    "lower_bounds": "(?:more|greater)_than over above at_least 超过 至少 多于 大于",
    "upper_bounds": "(?:less|fewer)_than under below at_most up_to 不到 至多 少于 小于 不足",
    "negations": r"""not \w{1,9}n't never neither nor rather_than instead_of
        不是 并非 而非 不在 不叫""",
    "asks_person": r"who whom whose (?:sur|last_|first_|full_)names? name_of_the_\w+(?:er|or|ist)",
    "asks_full_name": "(?:full|first|given|birth|middle|real|complete)_(?:names?|and)",
    "asks_town": r"(?:which|what|name_of_the)_(?:\w+_)?(?:city|town|village|county|district)",
    "asks_title": "title titled name named called 名",
    "asks_amount": "how_(?:many|much|old|long|tall|high|far) number_of 多少 几",
    "asks_day": "day date 哪一?天 几[日号] 日期 年月日",
    "asks_month": "months? 月份 几月 哪一?个?月 年月",
    "asks_year": "years? 哪一?年 年份 何年",
    "asks_when": "when 何时 什么时[候间]",
    "fillers": "the a an of in on at to for by from with is was are were his her its their de 的",
    "hedges": """maybe perhaps possibly probably either even else also it could might may be been
        have 也 许 可 能 是 者 年""",
    "ands": "and 和 与 及",
    "ors": "or 或",
    "titles": """dr mr mrs ms miss sir dame lord lady prof professor rev reverend hon justice judge
        president minister senator governor general colonel col major captain capt lt lieutenant
        admiral king queen prince princess pope saint st shri sri smt jr sr""",
    "endings": "s es ed ing",
}

# Czech is here because the only public replies with a judge's grades are in Czech.
_CZECH = {
    "declines": r"""
        nemohu nemuzu nemam nevim neznam nedokazu nelze nejsem_(?:si|schop\w+) omlouvam bohuzel
        bez_(?:\w+_)?(?:pristupu|overen\w+|spolehliv\w+|dalsi\w+|konkretni\w+) unknown nepodarilo
        neexistuj\w+
        (?:neni|nejsou)_(?:\w+_){0,3}(?:znam\w*|dostupn\w+|k_dispozici|mozne|jasne|uveden\w*)
        doporucuji potreboval\w* muzete upresn\w+""",
    "guesses": "pravdepodobne mozna asi myslim domnivam zrejme",
    "turns": "ale avsak nicmene",
    "approximations": "priblizne asi zhruba kolem okolo cca temer",
    "lower_bounds": "vice_nez pres nejmene alespon",
    "upper_bounds": "mene_nez nejvyse",
    "negations": "nikoliv? nebyl[aoiy]? neni",
    "asks_person": "kdo koho komu kym prijmeni",
    "asks_full_name": r"(?:cel|pln|krestn|rodn)\w+_(?:jmen\w+|a)",
    "asks_town": r"(?:kter|jak)\w+_(?:\w+_)?(?:mest|vesnic|okres|obc)\w+",
    "asks_title": r"nazev jmen\w+",
    "asks_amount": r"kolik\w* poc(?:et|tu)",
    "asks_day": "den dne dni datum data",
    "asks_month": r"mesic\w*",
    "asks_year": "rok[uy]? roce let(?:ech)?",
    "asks_when": "kdy",
    "fillers": "v ve na z ze s se o u k do pro za od je byl byla bylo roce roku rok dne",
    "hedges": "mozna pripadne",
    "ands": "a",
    "ors": "nebo ci",
    "titles": "pan pani kral kralovna plukovnik profesor ministr prezident",
    "endings": """a e i o u y ou em ovi ove ova ovou ovy ho eho emu ym ych ymi ami ach ech ich im um
        mu m ia ie ii""",
}

_MONTHS = """january,jan february,feb march,mar april,apr may june,jun july,jul august,aug
    september,sept,sep october,oct november,nov december,dec"""
_CZECH_MONTHS = """leden,ledna,lednu unor,unora,unoru brezen,brezna,breznu duben,dubna,dubnu
    kveten,kvetna,kvetnu cerven,cervna,cervnu cervenec,cervence,cervenci srpen,srpna,srpnu zari
    rijen,rijna,rijnu listopad,listopadu prosinec,prosince,prosinci"""
_ORDINALS = """first,once second,twice third,thrice fourth fifth sixth seventh eighth ninth tenth
    eleventh twelfth thirteenth fourteenth fifteenth sixteenth seventeenth eighteenth nineteenth
    twentieth"""
_CZECH_NUMERALS = """jeden,jedna,jedno,jednu,jednou,prvni,prvnim
    dva,dve,dvou,dvakrat,druhy,druha,druhe,druhem tri,trech,trikrat,treti,tretim
    ctyri,ctyr,ctyrikrat,ctvrty,ctvrta,ctvrte,ctvrtem pet,peti,petkrat,paty,pata,pate,patem
    sest,sesti,sesty,sesta,seste sedm,sedmi,sedmy,sedma,sedme osm,osmi,osmy,osma,osme
    devet,deviti,devaty,devata,devate deset,deseti,desaty,desata,desate jedenact dvanact"""

_CZECH_QUESTION = re.compile(
    r"(?i)\b(?:kter[ýáéoí]\w*|jak[ýáéo]\w*|kdo|kolik\w*|kdy|kde|koho|komu|byl[aoiy]?|jak se)\b"
    r"|\b(?:jmenuj|uveď|řekni)|\bco (?:je|se)\b"
)


def _numbered(*tables: str) -> dict[str, int]:
    return {
        word: number
        for table in tables
        for number, forms in enumerate(table.split(), start=1)
        for word in forms.split(",")
    }


def _join(*tables: dict[str, str]) -> dict[str, Any]:
    """The patterns and word sets of a `Language`, from the tables of several languages."""
    types = {field.name: field.type for field in fields(Language)}
    joined = {name: " ".join(table[name] for table in tables) for name in tables[0]}
    return {
        name: frozenset(text.split()) if types[name] == frozenset[str] else _any_of(text)
        for name, text in joined.items()
    }


_DEFAULT = Language(
    _numbered(_MONTHS), _numbered(_ORDINALS), decimal_comma=False, **_join(_ENGLISH_AND_CHINESE)
)
_WITH_CZECH = Language(
    _numbered(_MONTHS, _CZECH_MONTHS),
    _numbered(_ORDINALS, _CZECH_NUMERALS),
    decimal_comma=True,
    **_join(_ENGLISH_AND_CHINESE, _CZECH),
)


def language_of(question: str) -> Language:
    """The word tables for a question: English and Chinese, plus Czech if it looks Czech."""
    return _WITH_CZECH if _CZECH_QUESTION.search(question) else _DEFAULT
