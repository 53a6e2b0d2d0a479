"""The commands behind `dev.py`."""
