"""FieldTraits: trait maps from drone flights over field trials."""


def classFactory(iface: object) -> object:
    """QGIS's entry point. The import waits until here so that the engine loads without QGIS."""
    from .plugin.main import FieldTraitsPlugin

    return FieldTraitsPlugin(iface)
