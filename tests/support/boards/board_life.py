"""A board and a colleague's copy of it, taken through random steps that publish to one target.

Every name, question and reply holds a canary. What may be at the target is worked out here from
the steps alone, and never asked of evalsite.
"""

import json
import random
import re
import shutil
from collections import Counter
from copy import deepcopy
from dataclasses import dataclass, field

from tests.support.canaries import contents_of
from tests.support.cli import BoardFolder
from tests.support.data.peer_logs import LOGS, edit_json, edit_lines, only
from tests.support.forking.forked import run_forked
from tests.support.git import BareRepository, git

BENCHMARKS = ("alpha", "beta")
# A model's name, a question's text, and a model's reply to a question. A log's replies have `log`.
CANARY = re.compile(rb"model\d+x|(?:alpha|beta)\d+q|reply\d+to(?:alpha\d+|beta\d+|log)r")
STEPS = {
    "publish": 7,
    "run": 3,
    "add_model": 2,
    "try_model": 1,
    "import_log": 2,
    "merge_shard": 1,
    "merge_copy": 1,
    "undo": 2,
    "rename": 2,
    "make_private": 2,
    "close": 1,
    "delete_entry": 2,
    "insert_row": 2,
    "remove_transcript": 2,
    "retract": 0.5,
    "build": 1,
    "copy_board": 1,
}


@dataclass
class State:
    """What one copy's maintainer has done. Models are known by their numbers."""

    entries: dict = field(default_factory=dict)  # each has its `id` among its keys
    rows: dict = field(default_factory=dict)  # by benchmark, the questions' numbers
    closed: set = field(default_factory=set)
    listed: set = field(default_factory=lambda: set(BENCHMARKS))
    notices: list = field(default_factory=list)
    removed: set = field(default_factory=set)  # the questions that notices are about
    imported: set = field(default_factory=set)
    stored: set = field(default_factory=set)  # the models that have results, though undone
    noted: set = field(default_factory=set)  # private and closed, as some command has seen them
    paid: dict = field(default_factory=dict)  # by entry of the history, its requests

    @property
    def known(self):
        return {*self.entries} | self.stored

    def stated(self):
        private = {number for number, keys in self.entries.items() if keys.get("private")}
        return private | (self.closed & self.listed)

    def public_models(self):
        return ({*self.entries} | self.imported) - self.stated() - self.noted

    def forbids(self, canary):
        model = re.match(r"reply(\d+)", canary)
        question = re.search(r"(alpha|beta)(\d+)", canary)
        about = {model and int(model[1]), question and question[1], question and question[0]}
        return bool(about & (self.stated() | self.noted | self.removed))


class BoardLife:
    def __init__(self, folder, api, seed):
        self.folder, self.api, self.random = folder, api, random.Random(seed)
        self.remote = BareRepository(folder / "remote.git") if seed % 2 else None
        self.numbers = iter(range(1, 10**6))
        self.boards = [BoardFolder(folder / "ours")]
        self.states = [State(rows={b: [next(self.numbers) for _ in "123"] for b in BENCHMARKS})]
        self.board, self.state = self.boards[0], self.states[0]
        self.was_public, self.was_seen, self.taken_down = set(), set(), set()
        self.frozen, self.retracted = {}, set()
        self.log, self.counts = [], Counter()
        self.add_model()
        self.add_model()

    def live(self, steps):
        self.publish()
        self.copy_board()
        for step in self.random.choices(list(STEPS), list(STEPS.values()), k=steps):
            which = -1 if self.random.random() < 0.25 else 0
            self.board, self.state = self.boards[which], self.states[which]
            self.log.append(f"{self.board.path.name}: {step}")
            getattr(self, step)()
            self.counts["steps"] += 1
            self.check_target()
        return self.counts

    def command(self, *arguments, may_stop=False):
        """Whether it succeeded. Only where `may_stop` says so may it refuse."""
        self.save()
        words, before = list(map(str, arguments)), len(self.api.calls)
        paid = self.paid_requests() if words[0] == "run" else set()
        status, out, err = run_forked(words, self.board.path, self.board.env, 300)
        self.log.append(f"    {' '.join(words)} -> {status} {err[-400:] if status else ''}")
        self.check("Traceback" not in err and (may_stop or not status), out + err)
        self.sent = [(call.model, call.prompt) for call in self.api.calls[before:]]
        self.check(len(set(self.sent)) == len(self.sent), "a request was sent twice in one run")
        self.check(not paid.intersection(self.sent), "a paid request was sent again")
        self.check(words[0] == "run" or not self.sent, "only `run` asks")
        self.counts["requests"] += len(self.sent)
        self.state.stored |= {int(model[len("model") : -1]) for model, _ in self.sent}
        if not status and words[0] != "undo" and "--db" not in words:
            self.state.noted |= self.state.stated()
        return status == 0

    def check(self, holds, problem):
        assert holds, "\n".join([*self.log, str(problem)])

    def save(self):
        state = self.state
        for name, numbers in state.rows.items():
            rows = "".join(f"What is {n} + 1000? {name}{n}q,{n + 1000}\n" for n in numbers)
            self.board.write(f"{name}.csv", "question,answer\n" + rows)
        target = {"target": "directory", "path": "../www"}
        self.board.configure(
            site={"languages": ["en"]},
            models={
                keys["id"]: {key: value for key, value in keys.items() if key != "id"}
                for keys in state.entries.values()
            },
            benchmarks={
                name: {"kind": "number", "file": f"{name}.csv"}
                | ({"closed": True} if name in state.closed else {})
                for name in sorted(state.listed)
            },
            notices=state.notices,
            publish={"remote": str(self.remote.path)} if self.remote else target,
        )

    def history(self):
        if not (self.board.path / "results.db").exists():
            return []
        self.save()
        return json.loads(self.board("history", "--format", "json").stdout)

    def paid_requests(self):
        standing = [entry["id"] for entry in self.history() if not entry["undone"]]
        return set().union(*(self.state.paid.get(id, ()) for id in standing))

    def note_payment(self, requests):
        if requests:
            self.state.paid[self.history()[-1]["id"]] = set(requests)

    def new_model(self):
        number = next(self.numbers)

        def reply(call):
            asked = re.search(r"What is (\d+) \+ 1000\? ([a-z]+\d+)q", call.prompt)
            return f"reply{number}to{asked[2]}r\nAnswer: {int(asked[1]) + 1000 * (number % 3 > 0)}"

        self.api.models[f"model{number}x"] = reply
        return number, f"model{number}x"

    def any_of(self, choices):
        return self.random.choice(sorted(choices)) if choices else None

    def add_model(self):
        number, name = self.new_model()
        is_private = len(self.state.entries) > 1 and self.random.random() < 0.3
        self.state.entries[number] = self.api.entry(id=name, model=name, private=is_private)
        return name

    def run(self, *arguments):
        self.command("run", *arguments)
        self.note_payment(self.sent)

    def try_model(self):
        self.run("-m", self.new_model()[1], "--api-url", self.api.url)

    def import_log(self):
        number = next(self.numbers)
        logs = self.folder / f"logs{number}"
        shutil.copytree(LOGS / "lm-eval/steady", logs)
        edit_json(only(logs, "results_*"), lambda log: log.update(model_name=f"model{number}x"))
        reply = f"reply{number}tologr"
        edit_lines(only(logs, "samples_worded_*"), lambda line: line.update(resps=[[reply]]))
        self.command("import", logs, "-b", "worded")
        self.state.imported.add(number)
        self.state.stored.add(number)

    def merge_shard(self):
        shard = self.folder / f"shard{next(self.numbers)}.db"
        self.command("run", "-m", self.add_model(), "--db", shard)
        sent = self.sent
        self.command("merge", shard)
        self.note_payment(sent)

    def merge_copy(self):
        if len(self.boards) == 2:
            other = 1 - self.boards.index(self.board)
            theirs, file = self.states[other], self.boards[other].path / "results.db"
            # Two releases of one name refuse the whole merge.
            if not (self.random.random() < 0.5 and self.command("merge", file, may_stop=True)):
                self.command("merge", "--no-releases", file)
            # What the other keeps back is taken only for the models that are new here.
            self.state.noted |= theirs.noted - self.state.known - set(BENCHMARKS)
            self.state.imported |= theirs.imported - (theirs.noted & self.state.known)
            self.state.stored |= theirs.stored

    def undo(self):
        entry = self.random.choice(self.history())
        self.command("undo", *["--restore"] * entry["undone"], entry["id"])

    def entry_of(self, number):
        """An imported model gets one."""
        new = {"id": f"model{number}x", "evaluate": False}
        return self.state.entries.setdefault(number, new)

    def rename(self):
        keys = self.entry_of(self.any_of(self.state.public_models() | {*self.state.entries}))
        keys["formerly"] = [*keys.get("formerly", []), keys["id"]]
        keys["id"] += "-new"

    def first_entry(self):
        """It stays listed and public, so that the board always has a model to run."""
        return min(self.state.entries)

    def make_private(self):
        if number := self.any_of(self.state.public_models() - {self.first_entry()}):
            self.entry_of(number)["private"] = True

    def close(self):
        self.state.closed.add("beta")

    def delete_entry(self):
        if self.random.random() < 0.15:
            self.state.listed.discard("beta")
        elif number := self.any_of(self.state.entries.keys() - {self.first_entry()}):
            del self.state.entries[number]

    def insert_row(self):
        rows = self.state.rows[self.any_of(BENCHMARKS)]
        rows.insert(self.random.randrange(2), next(self.numbers))

    def remove_transcript(self):
        """The maintainer looks up the id that the board shows for a question."""
        self.run()
        self.save()
        name = self.any_of(self.state.listed)
        answer = self.random.choice(self.board.answers("-b", name, "-m", self.first_id()))
        notice = {"benchmark": name, "questions": [answer["id"]], "remove_transcripts": True}
        self.state.notices.append(notice | {"text": f"Personal data, {next(self.numbers)}."})
        self.state.removed.add(re.search(r"([a-z]+\d+)q", answer["question"])[1])

    def first_id(self):
        return self.state.entries[self.first_entry()]["id"]

    def retract(self):
        noticed = {notice.get("release") for notice in self.state.notices}
        if name := self.any_of(self.frozen.keys() - noticed):
            self.state.notices.append({"release": name, "retracted": True, "text": "Retracted."})

    def build(self):
        return self.command("build", may_stop=True)

    def copy_board(self):
        copy = self.folder / "theirs"
        if self.board.path != copy:
            shutil.rmtree(copy, ignore_errors=True)
            shutil.copytree(self.board.path, copy)
            self.boards[1:], self.states[1:] = [BoardFolder(copy)], [deepcopy(self.state)]

    def publish(self):
        if not self.frozen or self.random.random() < 0.7:
            self.run()
        if len(self.boards) == 2:  # both would take the day's next name
            self.command("release", f"r{next(self.numbers)}", may_stop=True)
            self.was_public |= self.state.public_models()
        is_sent = self.build() and self.command("publish", may_stop=True)
        self.counts[f"{self.board.path.name} {'published' if is_sent else 'was refused'}"] += 1
        if is_sent:
            self.was_public |= self.state.public_models()
            self.retracted |= {n["release"] for n in self.state.notices if n.get("retracted")}
            shown = self.canaries(self.target_files())
            self.check(not (bad := set(filter(self.state.forbids, shown))), f"published: {bad}")
            self.taken_down |= set(filter(self.state.forbids, self.was_seen))

    def target_files(self):
        www = self.folder / "www"
        if self.remote and self.remote.commits():
            shutil.rmtree(www, ignore_errors=True)
            git(self.folder, "clone", "--depth=1", "-b", "gh-pages", self.remote.path.as_uri(), www)
            shutil.rmtree(www / ".git")
        return {file.relative_to(www).as_posix(): c for file, c in contents_of(www).items()}

    def canaries(self, files):
        text = b"\n".join([*map(str.encode, files), *files.values()])
        return {found.decode() for found in CANARY.findall(text)}

    def check_target(self):
        files = self.target_files()
        shown = self.canaries(files)
        named = {int(found[1]) for c in shown if (found := re.match(r"(?:model|reply)(\d+)", c))}
        self.check(named <= self.was_public, f"never public: {named - self.was_public}")
        self.check(not shown & self.taken_down, f"back: {shown & self.taken_down}")
        self.was_seen |= shown
        self.counts["canaries taken down"] = len(self.taken_down)
        for path in (path for path in files if path.endswith("/manifest.json")):
            name = path.split("/")[0]
            held = [f"{name}/{each}" for each in json.loads(files[path])["files"]]
            self.frozen.setdefault(name, {each: files[each] for each in [path, *held]})
        for name, held in self.frozen.items():
            expected = {} if name in self.retracted else held
            now = {path: files[path] for path in held if path in files}
            self.check(now == expected, f"the frozen files of {name} have changed")
