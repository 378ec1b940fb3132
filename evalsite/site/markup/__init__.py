"""Rendering the Markdown, code and maths in questions and replies as safe HTML."""
