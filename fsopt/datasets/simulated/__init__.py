"""Seeded simulations of the papers' data. None of their rows is a real measurement."""
