"""AgentBench: tasks at a shell."""
