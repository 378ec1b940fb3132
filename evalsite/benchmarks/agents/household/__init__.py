"""AgentBench: chores in a text world."""
