"""Large boards of fictional models, written through the store as a run writes them."""

import json
import random
import shutil
import subprocess
import sys

import tomli_w

from evalsite.board.results.stored import cache_grades
from evalsite.config.loading import load_config
from evalsite.core.grade import Grade
from evalsite.core.hashing import digest
from evalsite.evaluate.plan.planning import plan_jobs
from evalsite.evaluate.plan.selection import choose_benchmarks, choose_models
from evalsite.evaluate.run.run_record import record_end, record_start
from evalsite.store.database import open_database
from evalsite.store.history.command_log import new_command
from evalsite.store.results.recorder import Recorder
from evalsite.store.results.rows import answer_row, grade_row, stored_reply
from evalsite.store.schema.tables import now
from runners import Reply
from tests.tools.scale.texts import Texts

DIMENSIONS = ["semantics", "code", "alignment", "safety", "factuality"]
QUESTIONS = 20_000
CATEGORIES = 8
QUESTION_LENGTH, REPLY_LENGTH = 300, 1000
# The share of the models that each release has.
RELEASES = {"first": 11 / 15, "second": 13 / 15, "third": 1}
# Requests in flight, whose replies arrive in any order.
CONCURRENCY = 64


def make_board(folder, models, questions=QUESTIONS):
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    chance = random.Random(0)
    texts = Texts(chance)
    for name in DIMENSIONS:
        rows = (
            {"id": n, "category": f"part {n % CATEGORIES}", "answer": n}
            | {"question": texts.question(QUESTION_LENGTH)}
            for n in range(questions // len(DIMENSIONS))
        )
        (folder / f"{name}.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    done = 0
    for release, share in RELEASES.items():
        add_models(folder, range(done, done := round(models * share)), texts)
        command = [sys.executable, "-m", "evalsite", "release", release]
        subprocess.run(command, cwd=folder, check=True, capture_output=True)


def add_models(folder, numbers, texts=None):
    texts = texts or Texts(random.Random(numbers.start))
    _configure(folder, numbers.stop)
    config = load_config(folder)
    models = choose_models(config, [_name(number) for number in numbers], {})
    jobs = plan_jobs(config, models, choose_benchmarks(config, []), None)
    with open_database(config.database) as database:
        # Only to make the board sooner. What is measured opens the database anew.
        for pragma in ("cache_size = -2000000", "synchronous = OFF", "journal_mode = OFF"):
            database.connection.exec_driver_sql(f"PRAGMA {pragma}")
        recorder = Recorder(database)
        record_start(recorder, config, jobs, new_command(database, "run"), [])
        for job in sorted(jobs, key=lambda job: job.model.id):
            _answer(recorder, job, texts)
        record_end(recorder, jobs)
        cache_grades(database)


def _name(number):
    return f"fictional-{number:03}"


def _configure(folder, models):
    entry = {"base_url": "http://127.0.0.1:9/v1", "price": {"input": 1, "output": 2}}
    tables = {
        "models": {_name(number): entry for number in range(models)},
        "benchmarks": {
            name: {"kind": "number", "file": f"{name}.jsonl", "dimension": name}
            for name in DIMENSIONS
        },
        "publish": {"target": "directory", "path": "published"},
    }
    (folder / "evalsite.toml").write_text(tomli_w.dumps(tables))


def _answer(recorder, job, texts):
    skill = random.Random(job.model.id).uniform(0.3, 0.9)
    chance = random.Random(job.model.id + job.benchmark.name)
    arrivals = sorted(
        enumerate(job.protocol.questions), key=lambda each: each[0] + chance.random() * CONCURRENCY
    )
    for _, posed in arrivals:
        is_right = chance.random() < skill
        given = posed.question.reference if is_right else "-1"
        text = f"{texts.reply(REPLY_LENGTH)}\nAnswer: {given}"
        reply = Reply(text, "stop", None, 90, len(text) // 4, chance.uniform(1, 9), job.model.id)
        request = digest([job.model.hash, posed.hash])
        stored = stored_reply(request, reply, now())
        recorder.add_reply(request, job.model.hash, job.run, stored)
        slot = posed.hash, 0
        row = answer_row(job.model.hash, job.benchmark.name, slot, [stored], job.run)
        answer = recorder.add_answer(row)
        grade = Grade(float(is_right), extracted=given, rule="the line that starts with Answer")
        recorder.add_grade(grade_row(answer, job.protocol.grader, grade, job.run))
