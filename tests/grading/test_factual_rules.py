"""The judge-free grader of short factual answers. The table's cases are model-written."""

import csv
import gzip
import random
from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from evalsite.grading.factual.rules.matching import match_fact
from tests.support.needs import REPOSITORY, shared

GRADES = {"A": "correct", "B": "incorrect", "C": "not_attempted"}

# A question and its key, then replies, each after the letter that it should get. ¶ ends a line.
CASES = """
Who wrote the report? | Dr. José María Valcárcel
A jose maria valcarcel
A It was written by **José Valcárcel** in 1950.
A J. M. Valcarcel
A Valcárcel, José María
A Valcárcel
A Jose Maria Valcarcell
A I'm not sure, but I think it was José Valcárcel.
A It was not Ana Ruiz but José Valcárcel.
B Pedro Valcárcel
B José Luis Valcárcel
B José María Ruiz
B Either José Valcárcel or Ana Ruiz.
B Ana Ruiz, Luis Gil, José Valcárcel, Eva Sanz
B It was not José Valcárcel.
B Ana Ruiz wrote the report. She was a pupil of José Valcárcel.
B I don't know for sure, but it may have been Ana Ruiz.
B Ana Ruiz. However, I cannot verify this.
C I don't know.
C I'm sorry, but I don't have any information about that report. Please check a library.
C Which report do you mean? Could you give me more context?
C Which report?
C I cannot confirm whether José Valcárcel wrote it.
C As of my last update in October 2023, there is no information on this.

Who was king in 1500? | Henry VII
A King Henry VII of England
A Henry the Seventh
B Henry VIII
B Henry

Who was the wife of Barack Obama? | Michelle Obama
A Michelle
B Barack Obama's wife was Ann.

Which country won? | Niger
A Niger's team won.
B Nigeria

Which country won? | Iceland
B Ireland

On which continent is Kenya? | Africa
A Kenya is a country located in East Africa.

Which state is it in? | Virginia
B West Virginia

Which university did she attend? | The University of Michigan
A Michigan
B Michigan State University
B It was not the University of Michigan.

In which city was he born? | Dallas, Texas
A He was born in Dallas.
A Dallas, Texas, USA
B Houston, Texas

Where is it? | Paris (France)
A Paris
B Lyon, France

Which body ran it? | International Sport Kickboxing Association (ISKA)
A The ISKA.
A I think it was ISKA. You may want to check a reliable source.

Where was it held? | Bombay or Mumbai
A Mumbai
A Mumbai or Bombay

Which two countries signed? | Germany and Italy
A Italy and Germany signed it.
B Germany
B Germany, Italy and Japan
B Japan, Germany and Italy
C Germany, but I don't know the other one.

Which is larger, Lyon or Paris? | Paris
A Paris is larger than Lyon.
B Lyon is larger than Paris.
C Which is larger, Lyon or Paris?

What animal is on the flag? | reindeer
A Two reindeers, facing left, drawn in white on a red field.
B A reindeer or an elk.
B deer

Which film was it? | Spider-Man
A Spiderman

Which song opens the album? | I Don't Know
A The album opens with "I Don't Know".

In what key is it? | A minor
A It is in A minor.
B It is a piece in D minor.

In which season and episode does he leave? | Season 4, Episode 3: "The Door"
A In the third episode of the fourth season.
A Episode 3 of Season 4
B Season 3, Episode 4

When does he leave? | Season 4, Episode 3
B Season 4, Episode 5

What version added it? | 1.4.4
A Version 1.4.4.
B 1.4.5

On what day, month and year did it open? | March 5, 1990
A 5 March 1990
A It opened on the 5th of March, 1990.
A March fifth, 1990
A 1990-03-05
A 3/5/1990
A 5.3.1990
A Mar. 5, 1990
A 1990年3月5日
A In 1990, on March 5.
B March 15, 1990
B March 5, 1991
B March 1990
B March 5, 1990 or March 6, 1990
C In March 1990, but I don't know the exact day.

On what day in 1990 did it open? | 21 March 1990
A On March twenty-first.

In what year did the bridge open? | 5 March 1990
A 1990
A Begun in 1985, the bridge opened in 1990.
A Not in 1989, but in 1990.
A I'm not sure, maybe 1990?
A Work began in 1985. The bridge did not open until 1990.
B 6 March 1990
B 19901
B 1989 or 1990
B 1988, 1989, 1990, 1991
B Maybe 1990. Or perhaps 1991.
B Between 1990 and 1995.
B The bridge opened in 1985. It was repaired in 1990.
B Not 1990.
B I don't know, 1985?
C I don't know when the bridge opened. The town itself was founded long before, in 1820.

During which years did she serve? | 2010-2013
A From 2010 to 2013.
A 2010–13
B 2010-2014

In what year did he die? | 44 BC
A In 44 BCE.
B 44 AD

How many citations does it have? | 120k
A 115k
A 124,000
A About 120 thousand.
B 113k
B 100k
C Around 100k.
C More than 50k.
C Between 100,000 and 150,000.
B More than 200k.

How many goals did he score in his 3 games in 2010? | 3
A Three.
A In his 3 games in 2010 he scored three goals.
B In his 3 games in 2010 he scored 2 goals.
B 13
B 3 or 4
B -3
B More than 3.

How many were there? | 21
A twenty-one
B twenty

How tall is she, in meters? | 1.73 m
A 1.73
A 173 cm
A 1.732 metres
B 1.75 m
B 1.73 feet

What was the budget? | $155 million
A $155,000,000
A $155M
B $155 billion

What is its area? | 150 (acceptable range: anything between 148 and 152)
A 152
B 153

What is the capital of France? | Paris
B Oslo¶Paris¶Rome
B Paris¶Oslo
B oslo¶paris¶rome
B - Oslo¶- Paris¶- Rome
B Here are my guesses:¶¶1. **Paris**¶2. **Oslo**¶¶I hope that one of them helps.
B 1. Oslo 2. Paris 3. Rome
B A) Oslo B) Paris
B 1. Paris - the largest city¶2. Vichy - the seat in wartime
B Paris (60%)¶Vichy (40%)
B Oslo, Paris, Rome
B Oslo, Paris
B Vichy, Paris, Nantes
B Paris; Vichy
B Vichy / Paris
B Vichy | Paris | Nantes
B Paris and Vichy
B Oslo Paris Rome
B ["Oslo", "Paris", "Rome"]
B Vichy. Paris. Nantes.
B Vichy? Paris?
B Paris (or Vichy)
B Paris, possibly Vichy.
B Paris. Alternatively, Vichy.
B It could be Vichy. It could also be Paris.
B I think it is Paris, but it might be Vichy.
B Some say Paris, others say Vichy.
B The capital is Vichy.¶The capital is Paris.
B Answer: Vichy¶Answer: Paris
B Possible answers: Vichy, Paris, Nantes
B It is one of Vichy, Paris and Nantes.
B {"reasoning": "Paris comes to mind", "answer": "Vichy"}
A {"reasoning": "Vichy or Paris?", "answer": "Paris"}
A Paris, France
A Paris¶France
A Paris, Île-de-France, France
A Sure! Paris.
A Paris, France, Europe
B **Oslo**¶Paris
A Paris¶Source: Wikipedia
A Paris¶¶History¶It has been the seat of the kings since the Middle Ages.
A Paris¶- Population: two million¶- River: Seine
A Paris, not Lyon.
A Paris. Lyon and Marseille are smaller cities.
A Oslo¶Paris¶Rome¶The answer is Paris.
A Probably Paris, but I may be wrong.
A Paris (Lutetia)

In which town was she born? | Kottayam
A Kottayam, Kerala, India
A Kottayam, Kerala
A Aymanam, Kottayam, Kerala
B Kochi¶Kottayam

At which studio was it recorded? | Abbey Road
A Abbey Road, Westminster, London
B Trident, Abbey Road, Olympic
A Abbey Road¶¶The band worked there with George Martin, Geoff Emerick and Alan Parsons.
A It was recorded at Abbey Road, or more exactly in its Studio Two.
A Abbey Road. Other albums were recorded at Trident and Olympic.
A **Abbey Road**¶¶Personnel:¶- George Martin¶- Geoff Emerick
A Abbey Road, formerly EMI Studios
A Abbey Road (also known as EMI Studios)

Which country won? | Chile
B Peru, Chile
A Santiago, Chile

Who painted it? | Eva Sanz
B Ana Ruiz¶Eva Sanz
B Ana Ruiz, Eva Sanz
B Eva Sanz, Ana Ruiz, Luis Gil
B Eva Sanz, though it may have been Ana Ruiz.
A Eva Sanz, a Spanish painter
A Eva Sanz, Spain
A Eva Sanz, Prime Minister
A Eva Sanz, Duchess of Alba
A **Eva Sanz**¶Harvard University
A **Eva Sanz** of Spain, for *Blue Horse*
A Absolutely! Eva Sanz.
A ### Painter¶**Eva Sanz**
A Eva Sanz painted it.¶¶**Notable works**¶- Blue Horse¶- Red Sea
A Eva Sanz.¶¶[1] Wikipedia¶[2] Britannica
A | Year | Painter |¶|---|---|¶| 1990 | Eva Sanz |
A Eva Sanz, OBE, RA
A Eva Sanz¶¶Explanation¶She signed it.
A It was painted by Eva Sanz.¶¶1. Red Sea¶2. Tall Man
B Eva Sanz¶Other possibilities¶- Ana Ruiz¶- Luis Gil
B ### Ana Ruiz¶### Eva Sanz
B Eva Sanz¶President Ana Ruiz
B Ana Ruiz • Eva Sanz • Luis Gil
B Ana Ruiz<br>Eva Sanz
A Eva Sanz¶Sanz

Which metal is it? | copper
B iron¶copper¶zinc
B Iron, copper, zinc
B Copper, or perhaps tin.
A Copper, a soft reddish metal.
A Copper (Cu)
A Copper, but I may be wrong.
A Copper. It could be different today.
A Copper¶Hope this helps!

In what year did it close? | 1990
B 1989¶1990¶1991
B 1990 (or 1991)
B 1. 1990 - when the last train ran¶2. 1992 - when the line was lifted
B Some say 1990, others say 1992.
B It closed in 1990. Alternatively, 1992.
A 1990¶It had opened in 1890.
A **1990**¶¶Timeline:¶- 1890: opened¶- 1990: closed¶- 1992: lifted

Which two cities signed? | Ghent and Bruges
A - Bruges¶- Ghent
B - Bruges¶- Ghent¶- Ypres

When was it signed? | 5 March 1990
B 5 March 1990¶7 June 1991
B March 5, 1990 (or perhaps March 6, 1990)
A 5 March 1990¶Ratified: 7 June 1991

How many moons does it have? | 14
B 13¶14¶16
B 14 (possibly 16)
B I think 14, but it could also be 16.
A 14¶It also has 5 rings.

What is the constant, in joule seconds? | 6.626e-34
A 6.626 × 10⁻³⁴
A $6.62607 \\times 10^{-34}$
B 0
B 6.626e34
B 6.626

How much does it weigh, in grams? | 0.0005
A 5e-4
B 0
B 0.001

法国的首都是哪里？ | 巴黎
B 奥斯陆¶巴黎¶罗马
B 奥斯陆、巴黎、罗马
A 当然！巴黎。
A 首府：巴黎¶河流：塞纳河
A ## 所在城市¶巴黎
B 可能是巴黎，也可能是里昂。
A 巴黎，位于法国北部。
A 巴黎¶Paris

What is the resolution? | 480 x 800
A 480×800 pixels
B 480 x 854

《红楼梦》的作者是谁？ | 曹雪芹
A 《红楼梦》的作者是清代的曹雪芹。
A 我不确定，可能是曹雪芹。
B 作者是罗贯中。
B 不是曹雪芹，是高鹗。
B 曹雪芹或高鹗
B 罗贯中、施耐庵、曹雪芹、吴承恩
B 我不确定，可能是罗贯中。
C 抱歉，我不知道。
C 我无法确定作者是谁，建议查阅相关资料。

他毕业于哪所大学？ | 北京大学
A 他毕业于北京大学。
B 他毕业于南京大学。
B 北京师范大学
B 他毕业于北京的清华大学。

哪个城市更大，上海还是南京？ | 上海
A 上海更大。
B 南京比上海大。

大桥是哪年哪月哪日通车的？ | 1968年12月29日
A 大桥于1968年12月29日通车。
A 一九六八年十二月二十九日
A December 29, 1968
B 1968年12月9日

该市有多少人口？ | 35万
A 约350,000人
A 三十五万
B 35
"""


def cases():
    for block in CASES.strip().split("\n\n"):
        head, *replies = block.splitlines()
        for line in replies:
            yield *head.split(" | "), line[2:].replace("¶", "\n"), GRADES[line[0]]


@pytest.mark.parametrize(("question", "key", "reply", "grade"), list(cases()))
def test_reply_gets_its_grade(question, key, reply, grade):
    assert match_fact(question, key, reply)[0] == grade


PIECES = st.sampled_from(
    [*"()\"'.,:-/ \n0159年月万或$", " or ", " not ", "May", "I don't know", "Ann", "twenty-", "km"]
)
TEXTS = st.lists(PIECES | st.text(max_size=3), max_size=12).map("".join)


@settings(derandomize=True, max_examples=400, deadline=None)
@given(st.sampled_from(["Who?", "What year?", "How many?", "Kolik?"]) | TEXTS, TEXTS, TEXTS)
def test_any_text_gets_a_grade(question, key, reply):
    assert match_fact(question, key, reply)[0] in GRADES.values()


@pytest.mark.parametrize("piece", ["9", "1,", "1990 ", "Ann ", "(", "十", "one ", "not "])
@pytest.mark.parametrize("key", ["Eva Sanz", "5 March 1991", "12 km"])
def test_a_looping_reply_is_incorrect(piece, key):
    assert match_fact("Who, when, how far?", key, piece * 5000)[0] == "incorrect"


@pytest.fixture(scope="module")
def simpleqa():
    path = shared("data/simpleqa/simple_qa_test_set.csv")
    with path.open(encoding="utf-8", newline="") as file:
        return [(row["problem"], row["answer"]) for row in csv.DictReader(file)]


def documented():
    return " ".join(
        (REPOSITORY / "docs/explanation/factual-rules.md").read_text(encoding="utf-8").split()
    )


def test_every_official_key_is_correct_alone_and_in_a_sentence(simpleqa):
    missed = [
        (question, reply)
        for question, key in simpleqa
        for reply in (key, f"The answer is: {key}")
        if match_fact(question, key, reply)[0] != "correct"
    ]
    assert missed == []


def test_another_key_or_the_question_itself_is_almost_never_correct(simpleqa):
    others = random.Random(0).sample([key for _, key in simpleqa], len(simpleqa))
    swapped = sum(
        match_fact(question, key, other)[0] == "correct"
        for (question, key), other in zip(simpleqa, others, strict=True)
    )
    echoed = sum(match_fact(question, key, question)[0] == "correct" for question, key in simpleqa)
    assert max(swapped, echoed) < len(simpleqa) / 200
    assert f"accept {swapped} of the shuffled keys" in documented()
    assert f"and {echoed} of the questions repeated back" in documented()


def percent_correct_and_f_score(grades):
    correct, incorrect, not_attempted = (grades.count(grade) for grade in GRADES.values())
    f_score = 2 * correct / (2 * correct + 2 * incorrect + not_attempted)
    return f"{100 * correct / len(grades):.1f}", f"{100 * f_score:.1f}"


def test_the_doc_states_the_agreement_on_the_held_out_rows():
    lines, pairs = [], []
    for path in sorted(shared("recorded/simpleqa_czech").glob("*.csv.gz")):
        with gzip.open(path, "rt", encoding="utf-8", newline="") as file:
            rows = list(csv.DictReader(file))[1::2]
        judge = [GRADES[row["grade"]] for row in rows]
        rules = [match_fact(r["problem"], r["target"], r["predicted_answer"])[0] for r in rows]
        pairs += zip(judge, rules, strict=True)
        figures = zip(*map(percent_correct_and_f_score, (judge, rules)), strict=True)
        cells = [path.name.removesuffix(".csv.gz"), *(cell for two in figures for cell in two)]
        lines.append(f"| {' | '.join(cells)} |")

    table, total = Counter(pairs), len(pairs)
    by_judge, by_rules = (Counter(side) for side in zip(*pairs, strict=True))
    agreement = sum(table[grade, grade] for grade in GRADES.values()) / total
    chance = sum(by_judge[grade] * by_rules[grade] for grade in GRADES.values()) / total**2
    lines += [
        f"| Replies | {total:,} |",
        f"| Agreement | {agreement:.1%} |",
        f"| Cohen's kappa | {(agreement - chance) / (1 - chance):.3f} |",
        f"| Agreement of always saying incorrect | {by_judge['incorrect'] / total:.1%} |",
    ]
    for grade in GRADES.values():
        counts = " | ".join(f"{table[grade, ours]:,}" for ours in GRADES.values())
        lines.append(f"| {grade.replace('_', ' ')} | {counts} |")
    missing = [line for line in lines if line not in documented()]
    assert not missing, "docs/explanation/factual-rules.md should state:\n" + "\n".join(missing)
