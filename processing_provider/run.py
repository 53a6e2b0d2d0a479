"""The state of one run of an algorithm, and its promise: an output appears whole or not at all."""

from __future__ import annotations

import os
import secrets
import shutil
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from qgis.core import (
    QgsCoordinateReferenceSystem,
    QgsCoordinateTransform,
    QgsProcessingAlgorithm,
    QgsProcessingContext,
    QgsProcessingException,
    QgsProcessingFeedback,
    QgsProcessingOutputLayerDefinition,
    QgsProperty,
)
from qgis.PyQt.QtCore import QVariant

_SIDECARS = (".aux.xml", ".ovr")  # They describe the file that was there before.


@dataclass
class Run:
    algorithm: QgsProcessingAlgorithm
    parameters: dict[str, Any]
    context: QgsProcessingContext
    feedback: QgsProcessingFeedback
    folder: Path
    """For the tables on their way to and from the engine."""
    inputs: set[Path] = field(default_factory=set)
    outputs: set[Path] = field(default_factory=set)
    staged: dict[str, tuple[Path, Path]] = field(default_factory=dict)
    """By output name: where the engine writes, and where that belongs."""
    flight_crs: QgsCoordinateReferenceSystem | None = None
    back_to_plots: QgsCoordinateTransform | None = None

    def raw(self, name: str) -> Any:
        """A parameter as it was given, with an expression evaluated; None if it is unset."""
        value = self.parameters.get(name)
        if isinstance(value, QgsProcessingOutputLayerDefinition):
            value = value.sink
        if isinstance(value, QgsProperty):
            value = value.value(self.context.expressionContext())[0]
        return (
            None
            if isinstance(value, QVariant) or (isinstance(value, (str, list)) and value in ("", [], [""]))
            else value
        )

    def reads(self, path: str) -> str:
        """Note an input file, and give its absolute path."""
        if not os.path.exists(path):  # noqa: PTH110 (`Path.exists` raises on a long layer address)
            return path
        self.inputs.add(Path(path).resolve())
        return str(Path(path).absolute())

    def writes(self, path: Path) -> None:
        if path.resolve() in self.inputs:
            raise QgsProcessingException(f"'{path.name}' is an input of this run. Choose another file for the output.")
        if path.resolve() in self.outputs:
            raise QgsProcessingException(f"'{path.name}' is chosen for two outputs. Give each its own file.")
        self.outputs.add(path.resolve())

    def stage_file(self, name: str, target: Path) -> str:
        """A name beside the target, so that relative paths inside the file hold and the last move is instant."""
        self.writes(target)
        target.parent.mkdir(parents=True, exist_ok=True)
        self.staged[name] = target.with_name(f".partial-{secrets.token_hex(4)}{target.suffix}"), target
        return str(self.staged[name][0])

    def stage_folder(self, name: str, target: Path) -> str:
        self.staged[name] = target / f".partial-{secrets.token_hex(4)}", target
        self.staged[name][0].mkdir(parents=True)
        return str(self.staged[name][0])

    def publish(self, name: str) -> str:
        """Move what the engine wrote to its place."""
        staged, target = self.staged[name]
        moves = {staged: target}
        if staged.is_dir():
            moves = {file: target / file.relative_to(staged) for file in staged.rglob("*") if file.is_file()}
            for place in moves.values():
                self.writes(place)
        for file, place in moves.items():
            place.parent.mkdir(parents=True, exist_ok=True)
            file.replace(place)
            for suffix in _SIDECARS:
                Path(f"{place}{suffix}").unlink(missing_ok=True)
        return str(target)

    def discard_staged(self) -> None:
        for staged, _ in self.staged.values():
            if staged.is_dir():
                shutil.rmtree(staged, ignore_errors=True)
            for leftover in staged.parent.glob(f"{staged.stem}*"):
                if leftover.is_file():
                    leftover.unlink()
