"""Estimates that need no field samples, and so have not been checked against any."""
