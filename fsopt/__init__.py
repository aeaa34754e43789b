"""Fast, leak-free experiments in swarm-optimised feature selection."""
