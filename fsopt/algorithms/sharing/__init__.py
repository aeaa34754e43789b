"""Turns a fitted model into one that holds no training row."""
