"""The kinds of question, each a way of asking and grading. Built-ins and users' files share them.

A kind has two classes. `NumberKind` is a base for built-ins, and `OwnNumber` adds the
reading of a user's file to it.
"""
