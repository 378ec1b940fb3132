"""The classes and functions that a plugin imports from `evalsite`."""

from evalsite.benchmarks.base import Benchmark as Benchmark
from evalsite.benchmarks.base import Chat as Chat
from evalsite.config.schema import BenchmarkEntry as BenchmarkEntry
from evalsite.core.answer import Answer as Answer
from evalsite.core.description import Mean as Mean
from evalsite.core.description import MeasureRatio as MeasureRatio
from evalsite.core.description import Methodology as Methodology
from evalsite.core.description import Scale as Scale
from evalsite.core.description import Scoring as Scoring
from evalsite.core.description import Source as Source
from evalsite.core.grade import Grade as Grade
from evalsite.core.grade import HarnessError as HarnessError
from evalsite.core.question import Question as Question
from evalsite.grading.judge import Judge as Judge
from runners import Message as Message
from runners import ModelUnusable as ModelUnusable
from runners import Reply as Reply
from runners import Request as Request
from runners import RequestFailed as RequestFailed
from runners import Runner as Runner
from runners import RunnerSettings as RunnerSettings
from runners import Tool as Tool
from runners import ToolCall as ToolCall
from runners import Unsupported as Unsupported
from runners.conversation import arguments_of as arguments_of
