"""What FieldTraits adds to the QGIS application."""
