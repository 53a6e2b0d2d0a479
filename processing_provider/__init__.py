"""FieldTraits in QGIS Processing. Nothing here loads the engine's packages: jobs run in a child process."""
