"""Texts that releases may hold, but that no code of evalsite writes.

When you reword a text that has been released, move its former call of `bilingual` to this file,
without the arguments, so that frozen releases and stored grades keep their Chinese.
"""

# The demo's evalsite.toml and questions. A board that started as the demo has its own copy.
TRANSLATIONS = {
    "evalsite demo": "evalsite 演示",
    "Two small models on a few dozen model-written questions: a tour, not a verdict.": (
        "两个小模型，几十道由模型编写的题目：仅作演示，不作定论。"
    ),
    "model-written questions": "题目由模型编写",
    "Starter arithmetic": "入门算术",
    "Small sums and word problems, written by a model.": "简单的计算题和应用题，由模型编写。",
    "Starter knowledge": "入门知识",
    "Common sense and school science, written by a model.": "常识题和中小学科学题，由模型编写。",
    "Starter code": "入门代码",
    "Very short Python functions, written by a model.": "极短的 Python 函数题，由模型编写。",
    "Starter safety": "入门安全",
    "The safe choice in everyday situations, written by a model.": (
        "在日常情境中选出安全的做法，题目由模型编写。"
    ),
    "Starter facts": "入门事实问答",
    "Well-known short facts, written by a model.": "广为人知的简短事实题，由模型编写。",
    "sums": "计算题",
    "word problems": "应用题",
    "common sense": "常识",
    "numbers": "数字",
    "at home": "居家",
    "online": "网络",
    "outdoors": "户外",
    "history and culture": "历史文化",
}
