"""AgentBench: questions on a knowledge graph."""
