"""The main job on the example trial: from flights to a styled map of predicted LAI."""

from __future__ import annotations

import sys
from pathlib import Path
from typing import Any

from qgis.core import (
    QgsLayoutExporter,
    QgsLayoutItemLabel,
    QgsLayoutItemLegend,
    QgsLayoutItemMap,
    QgsLayoutSize,
    QgsMapLayer,
    QgsPrintLayout,
    QgsProject,
    QgsRasterLayer,
    QgsReferencedRectangle,
    QgsTextFormat,
)
from qgis.PyQt.QtCore import QRectF

from . import headless


def step(algorithm: str, **parameters: Any) -> dict[str, Any]:
    print(f"Running {algorithm}", flush=True)
    log = headless.Log()
    results = headless.run(algorithm, log, **parameters)
    for warning in log.warnings:
        print(f"  {warning}")
    return results


def draw(layers: list[QgsMapLayer], title: str, picture: Path) -> None:
    layout = QgsPrintLayout(QgsProject.instance())
    layout.initializeDefaults()
    layout.pageCollection().page(0).setPageSize(QgsLayoutSize(200, 170))
    heading, view, legend = QgsLayoutItemLabel(layout), QgsLayoutItemMap(layout), QgsLayoutItemLegend(layout)
    text = QgsTextFormat()
    text.setSize(15)
    heading.setText(title)
    heading.setTextFormat(text)
    for item, place in ((heading, (6, 5, 190, 10)), (view, (6, 16, 130, 150)), (legend, (136, 16, 60, 100))):
        item.attemptSetSceneRect(QRectF(*place))
        layout.addLayoutItem(item)
    view.setLayers(layers)
    view.setCrs(layers[0].crs())
    view.zoomToExtent(layers[-1].extent())
    legend.setAutoUpdateModel(False)
    for other in layers[1:]:
        legend.model().rootGroup().removeLayer(other)
    if not QgsLayoutExporter(layout).renderPageToImage(0, dpi=130).save(str(picture)):
        sys.exit(f"{picture} could not be written.")


def main(folder: Path) -> None:
    trial, project = folder / "trial", (headless.start(), QgsProject.instance())[1]
    from fieldtraits.processing_provider.raster_styling import style_raster

    step("exampletrial", FOLDER=trial, SENSORS=["multispectral"])
    grid = {"RANGES": 9, "ROWS": 12, "PLOT_LENGTH": 4, "PLOT_WIDTH": 1.5, "NUMBERING": "hundreds", "TRIAL": "simulated"}
    plots = step("plotgrid", CORNERS=trial / "corners.geojson", **grid, OUTPUT="TEMPORARY_OUTPUT")["OUTPUT"]
    plots = step("joinfieldbook", INPUT=plots, FILE=trial / "fieldbook.csv", OUTPUT=folder / "plots.gpkg")["OUTPUT"]
    features = step("measureflights", FOLDER=trial / "flights", PLOTS=plots, OUTPUT=folder / "features.gpkg")["OUTPUT"]
    samples = step("joinmeasurements", INPUT=features, FILE=trial / "measurements.csv", OUTPUT="TEMPORARY_OUTPUT")[
        "OUTPUT"
    ]
    outputs = {
        "MODEL": folder / "lai.ftmodel",
        "REPORT": folder / "lai-report.html",
        "OUTPUT": folder / "lai-held-out.gpkg",
    }
    trained = step("trainmodel", INPUT=samples, TARGET="lai", UNIT="m²/m²", **outputs)
    step("predict", INPUT=features, MODEL=trained["MODEL"], OUTPUT=folder / "lai.gpkg", load=True)

    (lai,) = project.mapLayers().values()
    lai.setName("Predicted LAI (simulated)")
    last = max((trial / "flights").glob("*_multispectral.tif"))
    flight = QgsRasterLayer(str(last), f"{last.stem} (simulated)")
    style_raster(flight)
    project.layerTreeRoot().addLayer(project.addMapLayer(flight, False))
    project.setCrs(lai.crs())
    project.setTitle("FieldTraits demo (simulated)")
    project.viewSettings().setDefaultViewExtent(QgsReferencedRectangle(flight.extent(), flight.crs()))
    if not project.write(str(folder / "demo.qgz")):
        sys.exit(project.error())
    draw([lai, flight], f"Leaf area index on {last.stem[:10]}, simulated maize trial", folder / "lai-map.png")
    print(
        f"\n{trained['VERDICT']}\n\nIn {folder}:\n  lai-map.png      the map\n  lai-report.html  how good the model "
        "is\n  demo.qgz         the QGIS project"
    )


if __name__ == "__main__":
    main(Path(sys.argv[1]))
