"""Optimizers, selectors, learners and test functions: arrays in, arrays out."""
