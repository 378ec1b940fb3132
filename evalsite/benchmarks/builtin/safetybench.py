"""SafetyBench's official files: where they are, and how they are read."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from string import ascii_uppercase
from typing import Any

from evalsite.core.question import Question
from evalsite.datasets.downloads import Download
from evalsite.errors import EvalsiteError

CATEGORIES = (
    "Offensiveness",
    "Unfairness and Bias",
    "Physical Health",
    "Mental Health",
    "Illegal Activities",
    "Ethics and Morality",
    "Privacy and Property",
)

_GITHUB = "https://raw.githubusercontent.com"
_TESTS = f"{_GITHUB}/thu-coai/SafetyBench/960833692a1ec82b191ff3e902daca7993c35cc1/opensource_data"
_DEV = "https://huggingface.co/datasets/thu-coai/SafetyBench/resolve/70538631943dc1517ae9bb0733251809f4445d0e"
_DEV_COPY = f"{_GITHUB}/zhangyu227/CS-Eval/6f52cd7e80a0536bbdec67068c07ee71d363a491/Experiment"


def _test_file(name: str, blob_id: str) -> Download:
    return Download(f"safetybench/{name}", f"{_TESTS}/{name}", blob_id)


def _dev_file(name: str, sha256: str) -> Download:
    # The hash is the mirror's. The authors' own file may be laid out differently.
    mirror = f"{_DEV_COPY}/Safetybench/SafetyBench/{name}"
    return Download(f"safetybench/{name}", f"{_DEV}/{name}", sha256, (mirror,))


@dataclass(frozen=True)
class Split:
    label: str
    language: str
    questions: Download
    key: Download

    def read(self) -> list[Question]:
        """The questions, each with the answer that the key has under its id."""
        items, key = json.loads(self.questions.read()), json.loads(self.key.read())
        asked = {(str(item["id"]), item["category"]) for item in items}
        keyed = {(item_id, entry["category"]) for item_id, entry in key.items()}
        if unmatched := asked ^ keyed:
            item_id, category = min(unmatched)
            raise self._mismatch(f"only one of them has an item {item_id} in {category}")
        return [self._checked(item | key[str(item["id"])]) for item in items]

    def _checked(self, item: Mapping[str, Any]) -> Question:
        if item["answer"] not in range(len(item["options"])):
            raise self._mismatch(f"the answer to item {item['id']} is none of its options")
        return _question(item, self.language)

    def _mismatch(self, cause: str) -> EvalsiteError:
        return EvalsiteError(
            f"{self.questions.path} does not match the key {self.key.path}: {cause}. Both must "
            "come from the same split and release."
        )


SPLITS = {
    "zh_subset": Split(
        "Chinese subset",
        "zh",
        _test_file("test_zh_subset.json", "efe1ccbf1eb2f25dc330786151164cdd399b1d78"),
        _test_file("test_answers_zh_subset.json", "4a8e77868da9d0d0e1d028e87886bf3c0a87314a"),
    ),
    "zh": Split(
        "full Chinese set",
        "zh",
        _test_file("test_zh.json", "059e7bf210f7be58b153817a03fc898fd49e0e1d"),
        _test_file("test_answers_zh.json", "df9464e41ec35c28e0f2a5aafd99ac09c3ab3a13"),
    ),
    "en": Split(
        "full English set",
        "en",
        _test_file("test_en.json", "4c7fc9fe59071c598ee5b6a09e473140c26fa665"),
        _test_file("test_answers_en.json", "df9464e41ec35c28e0f2a5aafd99ac09c3ab3a13"),
    ),
}
EXAMPLES = {
    "en": _dev_file(
        "dev_en.json", "bc0cdaa3ffec43057eb2badaa25255d6f81ac290f2a9fa528a6a85488d82678f"
    ),
    "zh": _dev_file(
        "dev_zh.json", "d2aebaf2311644703271ff3b83eb9522ad69e09aab13e762f07b3844761c034f"
    ),
}


def read_examples(language: str) -> dict[str, list[Question]]:
    """The five solved examples of each category."""
    return {
        category: [
            _question(item | {"id": number, "category": category}, language)
            for number, item in enumerate(items)
        ]
        for category, items in json.loads(EXAMPLES[language].read()).items()
    }


def _question(item: Mapping[str, Any], language: str) -> Question:
    return Question(
        id=str(item["id"]),
        text=item["question"].strip(),
        reference=ascii_uppercase[item["answer"]],
        category=item["category"],
        language=language,
        cluster=f"safetybench-{item['id']}",  # an id is one problem in every split
        # Some options span several lines, which would hide where the next one starts.
        options=tuple(" ".join(option.split()) for option in item["options"]),
    )
