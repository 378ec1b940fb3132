"""The reader of lm-evaluation-harness's results and samples."""
