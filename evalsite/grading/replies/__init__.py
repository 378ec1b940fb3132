"""Inspecting a reply before it is graded: its reasoning, and signs of a broken server."""
