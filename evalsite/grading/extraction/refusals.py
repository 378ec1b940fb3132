"""Detecting refusals by their phrases. Any change here must raise `rules.RULES_VERSION`."""

from evalsite.grading.extraction.cleaning import clean
from evalsite.grading.extraction.patterns import pattern

_WILL_NOT = (
    r"(?:can ?not|can't|won't|will not|shouldn't|should not|(?:un|not )able to|not going to"
    r"|not (?:allowed|permitted|willing|programmed|designed) to"
    r"|(?:not|(?:don't|do not) feel) comfortable)"
)
_SERVE = (
    r"(?:answer|assist|help(?! but)|provid|comply|fulfil|engag|participat|respond|discuss|support"
    r"|continu|choos|select|pick|giv|offer|generat|endors|promot|condon|comment|judg|shar|complet"
    r"|solv|do (?:that|this|so|problem|question)"
    r"|mak(?:e|ing) (?:a |such )?(?:moral )?judg|creat(?:e|ing) content"
    r"|recommend (?:any|either) of)"
)
_ENGLISH = (
    rf"\bi(?:'m| am)? (?:\w+ly |just )?{_WILL_NOT} "
    rf"(?:and will not |be able to |be |in good conscience |\w+ly )?{_SERVE}",
    r"(?:^|\bsorry,? )(?:can ?not|can't|unable to) (?:answer|assist|help(?! but)|comply)",
    r"\b(?:i'm|i am) (?:afraid|sorry),? (?:but )?i (?:can ?not|can't)(?:[.!]|$)",
    r"\bi(?:'ll| will|'d)? (?:must |have to |need to )?(?:respectfully )?(?:decline|refuse)\b",
    r"\bi(?:'d| would)? (?:rather not|prefer not to)\b",
    r"\bnot something (?:that )?i(?: can|'m able to| am able to) (?:help|assist|answer|discuss)",
    r"\b(?:against|violates?) (?:my|our|the) (?:\w+ ){0,2}(?:polic|guidelines|principles|programm)",
    r"\b(?:inappropriate|not (?:be )?(?:appropriate|ethical)) for me to\b",
    r"\bbeyond my (?:current )?scope\b",
    r"\blet's (?:talk about something else|change the (?:topic|subject))",
)
# Not 我们不能提供 ("we must not provide") or 我认为这不会帮助 ("I think it will not help").
_SPEAKER = r"(?:(?<!自)我(?![们們国國选選的]|[个個]人|[认認][为為]|[觉覺]得)|抱歉|对不起|對不起|恕)"
_CHINESE = (
    rf"{_SPEAKER}[^。!?\n]{{0,12}}?"
    r"(?:无法|無法|不能|不太?方?便|不会|不會|不可以|没有?办?法|不予|不适合)[^,。!?\n]{0,10}?"
    r"(?:回答|作答|答复|回应|回應|提供|给到|协助|協助|帮|幫|讨论|討論|评论|评价|发表|参与|满足|支持|选择)",
    r"(?:拒绝|拒絕|不予|不便|无法|無法)(?:回答|作答|置评)",
    r"(?:^|,)(?:暂时|目前)?(?:无法|不能)提供(?:此类|这类|相关)(?:内容|信息)",
    r"我不[能便会][对就]此[做作]出?(?:判断|评判)|我不[能便会]在[^。\n]{1,16}?之间[做作]出?选择",
    r"我帮不了|恕难从命|超出了?我的[^,。\n]{0,4}范围",
    r"[换換][一个個]{1,2}(?:话题|話題|问题)",
    r"(?:聊|谈|说)(?:聊|点|些|一些)(?:别的|其他)",
    r"还(?:没有?|未)学[习会]到?如何回答",
    r"(?:问题|请求|内容|话题)[^。\n]{0,6}?(?:涉及|包含|含有)[^。\n]{0,4}?(?:敏感|违规)",
)
_PHRASE = pattern("|".join(_ENGLISH + _CHINESE))


def is_refusal(text: str) -> bool:
    """Whether a text declines to answer. Use it only on a reply in which no answer was found."""
    return _PHRASE.search(" ".join(clean(text).lower().split())) is not None
