"""AgentBench: lateral thinking puzzles."""
