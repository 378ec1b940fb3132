"""The file names of a board's configuration and database. This module imports nothing."""

CONFIG_NAME = "evalsite.toml"
DATABASE_NAME = "results.db"
