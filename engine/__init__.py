"""Rasters, point clouds, tables, plots, calibration and features. Plain Python: no QGIS here."""
