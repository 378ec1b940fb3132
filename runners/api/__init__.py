"""What the runners of APIs are made of: providers, settings and response formats."""
