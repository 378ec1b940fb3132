"""Testing Java solutions with JUnit."""

from evalsite.grading.code.java.toolchain import Java

__all__ = ["Java"]
