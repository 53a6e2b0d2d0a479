"""Measurements of each plot on each flight."""
