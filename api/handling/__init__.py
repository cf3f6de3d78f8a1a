"""Carrying a prop and putting it down, handing it over, sitting, standing and returning."""
