import json

from tests.support.needs import shared

SUBSETS = ("python-zh", "java-zh", "python-en", "java-en")


def recorded_replies(model):
    """The replies behind a published result, as rows for the replay runner."""
    folder = shared(f"recorded/naturalcodebench/results/{model}")
    return [
        {"id": f"{subset}-{row['_id']}", "reply": row["response"]}
        for subset in SUBSETS
        for file in [folder / f"{model}_ncb_{subset.replace('-', '_')}.jsonl"]
        for row in map(json.loads, file.read_bytes().splitlines())
    ]
