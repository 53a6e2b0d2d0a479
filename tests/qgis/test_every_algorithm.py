"""What must hold for all algorithms. A new one needs its line in `CALLS`."""

import re
from functools import cache

import pytest
from qgis.core import Qgis, QgsApplication, QgsFeatureRequest, QgsProcessingException, QgsProject, QgsRasterLayer
from reading import layer_of, rows

from devtools import headless
from devtools.headless import Log, run
from fieldtraits.processing_provider.layer_inputs import Layer
from fieldtraits.processing_provider.outputs import FileOutput, FolderOutput, LayerOutput, Output, RasterOutput

headless.start()
ALGORITHMS = {a.name(): a for a in QgsApplication.processingRegistry().providerById("fieldtraits").algorithms()}
ON_PLOTS = {"PLOTS": "plots.geojson"}
# "@rgb" is a flight, "name.ext" a file of the example, and "$algorithm" or "$algorithm.OUTPUT" another call's output.
CALLS = {
    "setup": {},
    "exampletrial": {"GENOTYPES": 2, "REPLICATES": 1, "FLIGHTS": 1},
    "prepareflight": {"INPUT": ["@multispectral"], "SENSOR": "rededge_mx"},
    "empiricalline": {"INPUT": "@multispectral", "PANELS": "panels.geojson"},
    "whitedarkreference": {"INPUT": "@multispectral", "PANEL": "$bright panel", "WHITE_REFLECTANCE": "0.56"},
    "indexmaps": {"INPUT": "$prepareflight"},
    "intercalibrate": {"SOURCE": "rededge_mx", "REFERENCE": "sequoia"},
    "applyintercalibration": {"INPUT": "$spectralfeatures", "LINES": "$intercalibrate"},
    "plotgrid": {"CORNERS": "corners.geojson", "RANGES": 6, "ROWS": 6, "NUMBERING": "hundreds"},
    "joinfieldbook": {"INPUT": "$plotgrid", "FILE": "fieldbook.csv"},
    "alignplots": {"INPUT": "@rgb", **ON_PLOTS},
    "extractplots": {"INPUT": ["@multispectral"], **ON_PLOTS},
    "spectralfeatures": {"INPUT": "$prepareflight", **ON_PLOTS},
    "texturefeatures": {"INPUT": "@multispectral", **ON_PLOTS},
    "shapefeatures": {"INPUT": "@rgb", **ON_PLOTS},
    "thermalfeatures": {"INPUT": "@thermal", **ON_PLOTS},
    "terrainmodel": {"INPUT": ["@lidar"]},
    "canopyheightmodel": {"INPUT": ["@lidar"], "TERRAIN": "$terrainmodel"},
    "heightfeatures": {"INPUT": "@surface", "TERRAIN": "terrain.tif", **ON_PLOTS},
    "lidarfeatures": {"INPUT": ["@lidar"], **ON_PLOTS},
    "combinefeatures": {"INPUT": ["$spectralfeatures", "$lidarfeatures"]},
    "measureflights": {"INPUT": "@@multispectral", **ON_PLOTS},
    "importtable": {"FILE": "measurements.csv"},
    "joinmeasurements": {"INPUT": "$measureflights", "FILE": "measurements.csv"},
    "trainmodel": {"INPUT": "$joinmeasurements", "TARGET": "lai", "METHOD": "ridge"},
    "predict": {"INPUT": "$measureflights", "MODEL": "$trainmodel.MODEL"},
}


def of_kind(name, kind):
    return [p for p in ALGORITHMS[name].parameters if isinstance(p, kind) and not (p.optional and kind is not Layer)]


class Calls:
    def __init__(self, example, flight):
        self.example, self.flight, self.saved = example, flight, cache(self._saved)

    def inputs(self, name):
        return {key: self._resolve(value) for key, value in CALLS[name].items()}

    def _resolve(self, value):
        if isinstance(value, list):
            return [self._resolve(item) for item in value]
        if value == "$bright panel":
            return layer_of(self.example / "panels.geojson").materialize(QgsFeatureRequest([2]))
        if str(value).startswith("@@"):
            return sorted(self.example.glob(f"flights/*_{value[2:]}.???"))
        if str(value).startswith("$"):
            name, _, output = value[1:].partition(".")
            return self.saved(name)[output or "OUTPUT"]
        named = self.example / str(value)
        return self.flight(value[1:]) if str(value).startswith("@") else named if named.exists() else value

    def files(self, name, folder, table="gpkg"):
        def ending(output):
            if isinstance(output, FileOutput):
                return re.search(r"\*(\.\w+)", output.kinds)[1]
            return "" if isinstance(output, FolderOutput) else f".{getattr(output, 'extension', table)}"

        return {output.name: folder / f"{name} {output.name}{ending(output)}" for output in of_kind(name, Output)}

    def _saved(self, name):
        return run(name, **self.inputs(name), **self.files(name, self.example.parent / "résultats 結果"))


@pytest.fixture(scope="module")
def calls(example, flight):
    return Calls(example, flight)


def test_none_is_left_out():
    assert set(CALLS) == set(ALGORITHMS)


@pytest.mark.parametrize("name", CALLS)
def test_help(name):
    algorithm = ALGORITHMS[name]
    assert len(algorithm.shortHelpString()) > 80 and algorithm.group()
    assert not algorithm.flags() & Qgis.ProcessingAlgorithmFlag.HideFromModeler
    for definition in algorithm.parameterDefinitions():
        assert definition.help().endswith((".", ")")) and definition.description()


@pytest.mark.parametrize("name", CALLS)
def test_files_in_a_folder_with_any_name(name, calls):
    results = calls.saved(name)
    assert set(results) == {output.name() for output in ALGORITHMS[name].outputDefinitions()}
    for key, path in calls.files(name, calls.example.parent / "résultats 結果").items():
        assert path.stat().st_size and results[key].startswith(str(path))
    assert all(rows(results[output.name]) for output in of_kind(name, LayerOutput))
    assert all(QgsRasterLayer(results[output.name]).isValid() for output in of_kind(name, RasterOutput))
    assert not list(calls.example.parent.rglob(".partial*"))


@pytest.mark.parametrize("name", [name for name in CALLS if of_kind(name, (LayerOutput, RasterOutput))])
def test_memory_layers_in_and_temporary_layers_out(name, calls):
    inputs = calls.inputs(name)
    for key in {p.name for p in of_kind(name, Layer)} & set(inputs):
        inputs[key] = layer_of(inputs[key]).materialize(QgsFeatureRequest())
    results = run(name, load=True, **inputs, **{output.name: "TEMPORARY_OUTPUT" for output in of_kind(name, Output)})
    loaded = QgsProject.instance().mapLayers()
    assert len(loaded) == len(of_kind(name, (LayerOutput, RasterOutput)))
    for output in of_kind(name, LayerOutput):
        assert loaded[results[output.name]].featureCount() == len(rows(calls.saved(name)[output.name]))


@pytest.mark.parametrize("name", [name for name in CALLS if {p.name for p in of_kind(name, Layer)} & set(CALLS[name])])
def test_an_empty_layer_is_refused_in_words(name, calls, tmp_path):
    inputs = calls.inputs(name)
    key = next(p.name for p in of_kind(name, Layer) if p.name in inputs)
    inputs[key] = layer_of(inputs[key]).materialize(QgsFeatureRequest().setFilterExpression("false"))
    with pytest.raises(QgsProcessingException) as refusal:
        run(name, **inputs, **calls.files(name, tmp_path))
    assert "did not expect" not in str(refusal.value) and not [path for path in tmp_path.rglob("*") if path.is_file()]


@pytest.mark.parametrize("name", CALLS)
def test_cancel(name, calls, tmp_path):
    (log := Log()).cancel()
    assert run(name, log, **calls.inputs(name), **calls.files(name, tmp_path)) == {}
    assert not [path for path in tmp_path.rglob("*") if path.is_file()]
