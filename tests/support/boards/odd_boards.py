"""Small boards of replayed sums, whose every result is planned."""

QUESTIONS = 40
RIGHT, WRONG = {"reply": "Answer: 1"}, {"reply": "Answer: 0"}
CUT_OFF = {"reply": "Let me think", "finish_reason": "length"}
EMPTY = {"reply": ""}


def scoring(right, *, then=()):
    """Replies of which the first `right` are right. Those in `then` follow, and wrong ones."""
    return [*[RIGHT] * right, *then, *[WRONG] * QUESTIONS][:QUESTIONS]


def planned(board, results, entries=None, facts=None, categories=("sums",), **tables):
    """`results` has the replies by benchmark and model.

    `entries` has further keys by benchmark, and `facts` by model.
    """
    questions = [
        {"id": n, "question": f"{n}?", "answer": 1, "category": categories[n % len(categories)]}
        for n in range(QUESTIONS)
    ]
    board.write_rows("q.jsonl", questions)
    models = dict.fromkeys(model for by_model in results.values() for model in by_model)
    for model in models:
        rows = [
            {"benchmark": benchmark, "id": str(n), **reply}
            for benchmark, by_model in results.items()
            for n, reply in enumerate(by_model.get(model, ()))
        ]
        board.write_rows(f"{model}.jsonl", rows)
    usual = {"kind": "number", "file": "q.jsonl"}
    board.configure(
        models={
            model: {"runner": "replay", "file": f"{model}.jsonl", **(facts or {}).get(model, {})}
            for model in models
        },
        benchmarks={
            name: usual | (entries or {}).get(name, {"dimension": name}) for name in results
        },
        **tables,
    )
    return board
