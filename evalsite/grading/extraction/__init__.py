"""Extracting the final answer from a reply. docs/explanation/extraction.md has the rules."""

from evalsite.grading.extraction.cleaning import clean
from evalsite.grading.extraction.numerals import read_number
from evalsite.grading.extraction.refusals import is_refusal
from evalsite.grading.extraction.scope import answering_part

__all__ = ["answering_part", "clean", "is_refusal", "read_number"]
