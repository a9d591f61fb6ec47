"""Composition rules, the regressor that corrects them, and their scoring."""
