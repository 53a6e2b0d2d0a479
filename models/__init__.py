"""Trait models: training, validation, model files and reports. Plain Python: no QGIS here."""
