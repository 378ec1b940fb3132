"""AgentBench: SQL on a real server."""
