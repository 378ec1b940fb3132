"""A reader for each file format: CSV, JSON, Parquet and Excel."""
