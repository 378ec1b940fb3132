"""Rendering finished releases as a static site. Nothing here computes a statistic."""
