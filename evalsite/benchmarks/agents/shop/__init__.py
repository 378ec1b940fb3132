"""AgentBench: buying in a web shop."""
