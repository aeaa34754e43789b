"""The results folder: job store, tidy tables, statistics, figures and report."""
