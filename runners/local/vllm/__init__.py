"""The vLLM runner."""
