"""AgentBench's web browsing, on the Mind2Web data that the user downloads."""

import json
from pathlib import Path

from evalsite.benchmarks.agents import agentbench
from evalsite.benchmarks.agents.folders import FolderEntry, UsersDownload
from evalsite.benchmarks.agents.web.environment import Browsing
from evalsite.core.bilingual import bilingual, bilingual_list
from evalsite.core.description import Source
from evalsite.datasets.downloads import Download
from runners import Message

RANKS_FILE = "scores_all_data.pkl"
TASKS_FOLDER = "test_domain"
OFFICIAL_RANKS = "884c97cd9ae0544485d21ea39e0d46422aee0291969a7324e56df3a84466dbd7"
OFFICIAL_TASKS = 912
EXAMPLES = agentbench.download(
    "data/mind2web/prompt/llm_prompt_cot.json",
    "c2ae04794d0d6841d4e727c9bacc081b53db9d9a73a8cc4241d9885bf47826c4",
)
MIND2WEB = Source(
    title="Mind2Web",
    credit=bilingual(
        "Deng et al. 2023, Ohio State University; tasks and actions by crowd workers",
        "Deng 等（2023），俄亥俄州立大学；任务和动作由众包人员提供",
    ),
    licence=bilingual(
        "CC BY 4.0; the authors ask that the test data not be republished",
        "CC BY 4.0；原作者要求不得转载测试数据",
    ),
    url="https://arxiv.org/abs/2306.06070",
)


class Web(UsersDownload, Browsing[FolderEntry]):
    title = agentbench.title(bilingual("web browsing", "网页浏览"))
    needs = "your own download"
    divisor = 11.6
    transcripts = "none"
    withheld = True
    split_sizes = (177, 31)
    how_to_get = (
        f"Get test.zip and {RANKS_FILE} from https://huggingface.co/datasets/osunlp/Mind2Web, and "
        f"unpack {TASKS_FOLDER}/ beside the ranks, with the password in the README at "
        "https://github.com/OSU-NLP-Group/Mind2Web. Or try starter-web, which needs nothing."
    )
    sources = [MIND2WEB]
    departures = bilingual_list(
        "AgentBench's choice of tasks is only in its Docker image, and its code asks just the "
        "first 100 steps. Here it is every step of {tasks:number} tasks, as many as its paper "
        "lists, drawn with a seed from Mind2Web's cross-domain test set.",
        "AgentBench 所选的任务只存在于其 Docker 镜像中，其代码也只测前 100 个步骤。"
        "本站用固定种子从 Mind2Web 的跨领域测试集中抽取 {tasks} 个任务（数量与论文一致），"
        "测试其全部步骤。",
        "The original takes an unreadable reply, or a letter that stands for no choice, "
        "as none of the candidates. Here it ends the step as invalid.",
        "原版把无法解析的回复或不对应任何选项的字母当作“以上都不是”。"
        "本站将其判为无效，并结束这一步。",
        "The original never asks about a candidate that is left over alone. Here it is asked.",
        "原版不会就最后单独剩下的候选元素提问。本站照常提问。",
        "The original's order of candidates depends on scheduling. Here each step has a seed.",
        "原版中候选元素的顺序取决于任务调度。本站为每个步骤设定固定种子。",
        tasks=split_sizes[0],
    )

    def downloads(self) -> list[Download]:
        return [EXAMPLES]

    def source_files(self) -> list[Path]:
        ranks = self.file(RANKS_FILE)
        if not (tasks := sorted((self.folder() / TASKS_FOLDER).glob("[!.]*.json"))):
            raise self.lacking(f"{self.folder() / TASKS_FOLDER} has no JSON file")
        return [ranks, *tasks]

    def is_official(self) -> bool:
        return self.checksums[0] == OFFICIAL_RANKS and len(self.task_order) == OFFICIAL_TASKS

    def read_examples(self) -> list[Message]:
        # The file's last turn is an empty place for the question.
        return [
            {"role": "user" if turn["role"] == "user" else "assistant", "content": turn["content"]}
            for turn in json.loads(EXAMPLES.read())[:-1]
        ]
