"""The four steps of the panel."""
