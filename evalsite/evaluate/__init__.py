"""Evaluation: plan a run, ask models for missing replies, grade the answers, and store it all."""
