"""The basic types that every stage shares: question, answer, grade and benchmark description."""
