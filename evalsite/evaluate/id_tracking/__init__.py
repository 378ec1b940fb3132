"""Ids in amendments, editions and files of replies keep their questions when rows move."""
