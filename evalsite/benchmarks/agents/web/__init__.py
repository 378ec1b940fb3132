"""AgentBench: steps on web pages."""
