"""Solving a hand's parameters and proportions."""
