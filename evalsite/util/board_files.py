"""The names of a board's two files, for code that must not wait for its configuration's imports."""

CONFIG_NAME = "evalsite.toml"
DATABASE_NAME = "results.db"
