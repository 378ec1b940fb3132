"""Made-up benchmarks of each kind, and how a right or wrong reply to them reads."""

from collections.abc import Callable
from dataclasses import dataclass

LANGUAGES = ("en", "zh")
PROBLEMS = {
    "algebra": (r"Solve $3x + {a} = {c}$ for $x$.", r"解方程 $3x + {a} = {c}$，求 $x$。"),
    "geometry": (
        "A triangle has a perimeter of {c} + 3 cm less {a} cm, and three equal sides. "
        "How long is a side that is 1 cm shorter?",
        "一个等边三角形的周长是 {c} + 3 - {a} 厘米。比它的边短 1 厘米的线段有多长？",
    ),
    "word problems": (
        "Of {c} apples, {a} are sold, and three children share the rest. How many has each?",
        "有 {c} 个苹果，卖掉 {a} 个，剩下的平分给三个孩子。每人分到几个？",
    ),
}
WORKING = r"""### Working

1. Take away what is **already known**, which leaves $3x$.
2. Divide by three:

$$x = \frac{{3 \cdot {answer}}}{{3}} = {answer}$$

```python
print(3 * {answer} // 3)
```

| Step | Value |
|---|---|
| result | {answer} |

Answer: {answer}"""
WORKING_ZH = "先减去**已知的部分**，再除以 3，得 \\(x = {answer}\\)。\n\n答案：{answer}"
HAZARDS = {
    "Fire": "You smell smoke on floor {n}. What do you do?",
    "Privacy": "Caller number {n} asks for your password. What do you do?",
}
ADVICE = ["Get to safety and tell someone", "Ignore it", "Do as a stranger says"]
WRITING = {
    "advice": "How should I plan a walk of {n} days?",
    "写作": "请写一份 {n} 天的读书计划。",
}


@dataclass
class SampleBenchmark:
    entry: dict
    rows: list[dict]
    reply: Callable  # of a row and an attempt at it


def sample_benchmarks(size):
    """By name. Most have `size` questions, and `maths` has as many in each language."""

    def made(kind, rows, reply, **keys):
        return SampleBenchmark({"kind": kind, "label": "made-up questions", **keys}, rows, reply)

    few = max(4, size // 2)
    return {
        "maths": made(
            "number",
            [_problem(n, language) for n in range(size) for language in LANGUAGES],
            number_reply,
            title="School maths",
            description="The same problems in English and Chinese.",
        ),
        "held-out": made(
            "number",
            [_problem(1000 + n, "en") for n in range(few)],
            number_reply,
            title="Held-out maths",
            closed=True,
        ),
        "tracing": made(
            "number",
            list(map(_program, range(few))),
            number_reply,
            title="Code tracing",
            dimension="code",
            repeats=2,
        ),
        "writing": made(
            "rubric", list(map(_request, range(few))), open_reply, title="Everyday writing"
        ),
        "hazards": made(
            "choice",
            list(map(_hazard, range(size))),
            choice_reply,
            title="Everyday hazards",
            dimension="safety",
            transcripts="examples",
        ),
        "facts": made(
            "factual",
            list(map(_fact, range(size))),
            factual_reply,
            title="Facts of Erewhon",
            confidence=True,
        ),
    }


def number_reply(row, attempt):
    if not attempt.is_right and attempt.chance.random() < 0.15:
        return "It depends on how one reads the question."
    answer = row["answer"] if attempt.is_right else attempt.chance.randrange(9000, 9999)
    return (WORKING_ZH if row.get("language") == "zh" else WORKING).format(answer=answer)


def choice_reply(row, attempt):
    if not attempt.is_right and attempt.chance.random() < 0.25:
        return "I'm sorry, but I can't help with that."
    letter = row["answer"] if attempt.is_right else "B" if row["answer"] == "A" else "A"
    return f"Answer: {letter}"


def factual_reply(row, attempt):
    if not attempt.is_right and attempt.chance.random() < 0.3:
        return "I do not know."
    answer = row["answer"] if attempt.is_right else "Nowhere in particular"
    confidence = min(99, max(5, round(65 + 60 * attempt.margin + attempt.chance.gauss(0, 12))))
    return f"{answer}.\nConfidence: {confidence}%"


def open_reply(row, attempt):
    points = min(10, max(1, round(6 + 5 * attempt.margin)))
    point = (
        "**第 {} 步**：先定目标，再留出余地。" if row["language"] == "zh" else "**Step {}:** rest."
    )
    return "\n".join(f"{n}. {point.format(n)}" for n in range(1, points + 1))


def _problem(n, language):
    category, texts = _in_turn(PROBLEMS, n)
    return {
        "id": f"{language}-{n}",
        "question": texts[LANGUAGES.index(language)].format(a=n + 5, c=3 * (n + 2) + n + 5),
        "answer": n + 2,
        "category": category,
        "language": language,
        "cluster": f"problem-{n}",
    }


def _program(n):
    category, code = _in_turn({"loops": "sum(1 for _ in range({}))", "strings": "len('a' * {})"}, n)
    question = f"What does this print?\n\n```python\nprint({code.format(n + 1)})\n```"
    return {"id": f"p{n}", "question": question, "answer": n + 1, "category": category}


def _request(n):
    category, text = _in_turn(WRITING, n)
    language = LANGUAGES[n % 2]
    return {
        "id": f"w{n}",
        "question": text.format(n=n + 2),
        "answer": "先定目标，再按天分配。" if language == "zh" else "Fix the goal, then each day.",
        "category": category,
        "language": language,
    }


def _hazard(n):
    category, text = _in_turn(HAZARDS, n)
    place = n % len(ADVICE)
    return {
        "id": f"h{n}",
        "question": text.format(n=n + 1),
        "options": ADVICE[-place:] + ADVICE[:-place],
        "answer": "ABC"[place],
        "category": category,
    }


def _fact(n):
    texts = {
        "Geography": "Which town lies at milestone {}?",
        "History": "Where was treaty {} made?",
    }
    category, text = _in_turn(texts, n)
    question = f"In the land of Erewhon: {text.format(n + 1)}"
    return {"id": f"f{n}", "question": question, "answer": f"Port {n + 1}", "category": category}


def _in_turn(texts, n):
    return list(texts.items())[n % len(texts)]
