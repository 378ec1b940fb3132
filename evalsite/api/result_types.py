"""The types that the public functions return. docs/reference/python.md lists their attributes."""

from evalsite.board.selection import Summary as Summary
from evalsite.board.types import Result as Result
from evalsite.evaluate.plan.estimate import Estimate as Estimate
from evalsite.evaluate.run.report import RunReport as RunReport
from evalsite.publishing.build.building import Build as Build
from evalsite.publishing.upload.sending import Publication as Publication
