"""Orthomosaics: what their bands mean, and reading their pixels."""
