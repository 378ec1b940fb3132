"""Testing Java solutions with JUnit."""
