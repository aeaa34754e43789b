"""The compiled inner loops of the subset scorers."""
