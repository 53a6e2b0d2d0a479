"""The HTML reports on models, written for an agronomist."""
