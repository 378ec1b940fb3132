"""AgentBench: the card game."""
