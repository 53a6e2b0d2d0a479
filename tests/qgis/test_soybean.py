"""Seven real flights, through `qgis_process` as a user's script would run it."""

import json
import shutil
import statistics
import subprocess
import sys
from collections import Counter

from reading import rows

from devtools.workspace import ROOT


def process(algorithm, **inputs):
    done = subprocess.run(
        [sys.executable, ROOT / "dev.py", "process", "run", f"fieldtraits:{algorithm}", "-"],
        input=json.dumps({"inputs": inputs}, default=str),
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def test_from_flights_to_maturity(real_data, tmp_path):
    data = shutil.copytree(real_data / "soybean-rgb", tmp_path / "soybean")
    table, model, predicted = tmp_path / "table.gpkg", tmp_path / "m.ftmodel", tmp_path / "predicted.gpkg"
    measured = process(
        "measureflights", FOLDER=data, PLOTS=data / "LambertonPlots_shp.shp", ID_FIELD="MN_Plot__", OUTPUT=table
    )
    assert "891 of 931 plots lie outside" in " ".join(measured["log"]["warning"])
    everything = rows(table)
    seen = [row for row in everything if row["vi_gli"] is not None]
    assert len(everything) == 7 * 931 and list(Counter(row["date"] for row in seen).values()) == [40] * 7

    day = [row for row in seen if row["date"].toString("yyyyMMdd") == "20180905" and float(row["maturity_d"]) > 0]
    r = statistics.correlation([row["vi_gli"] for row in day], [float(row["maturity_d"]) for row in day])
    assert len(day) == 24 and round(r, 2) == 0.90

    outputs = {"MODEL": model, "REPORT": tmp_path / "r.html", "OUTPUT": tmp_path / "held.gpkg"}
    assert process("trainmodel", INPUT=table, TARGET="Maturity_D", **outputs)["results"]["R2"] >= 0.75
    process("predict", INPUT=table, MODEL=model, OUTPUT=predicted)
    once = rows(predicted)
    assert len({row["plot_id"] for row in once}) == len(once) == 931
    assert sum(row["pred_maturity_d"] is not None for row in once) == 40
