"""Canopy reflectance from physics: PROSPECT-D and 4SAIL."""
