"""What all algorithms share: each declares its parameters and names the engine function that does the work."""

from __future__ import annotations

import html
import inspect
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from qgis.core import QgsProcessingAlgorithm, QgsProcessingContext, QgsProcessingException, QgsProcessingFeedback
from qgis.PyQt.QtGui import QIcon

from . import client, environment, installer
from .inputs import Parameter
from .outputs import Figure, Output
from .run import Run


class Algorithm(QgsProcessingAlgorithm):
    """The id is the class's name in lower case, and the help is its docstring."""

    title: str
    section: str
    function: str
    """'engine.module:name'"""
    parameters: Sequence[Parameter] = ()
    figures: Sequence[Figure] = ()

    def name(self) -> str:
        return type(self).__name__.lower()

    def displayName(self) -> str:
        return self.title

    def group(self) -> str:
        return self.section

    def groupId(self) -> str:
        return self.section.lower().replace("-", "")

    def icon(self) -> QIcon:
        return self.provider().icon() if self.provider() else super().icon()

    def paragraphs(self) -> list[str]:
        return [" ".join(paragraph.split()) for paragraph in inspect.cleandoc(self.__doc__ or "").split("\n\n")]

    def shortDescription(self) -> str:
        return self.paragraphs()[0]

    def shortHelpString(self) -> str:
        return "\n".join(html.escape(paragraph, quote=False) for paragraph in self.paragraphs())

    def createInstance(self) -> Algorithm:
        return type(self)()

    def initAlgorithm(self, config: dict[str, Any] | None = None) -> None:
        for parameter in self.parameters:
            self.addParameter(parameter.definition())
        for figure in self.figures:
            self.addOutput(figure.definition())

    def checkParameterValues(self, parameters: dict[str, Any], context: QgsProcessingContext) -> tuple[bool, str]:
        for parameter in self.parameters:
            value = parameters.get(parameter.name)
            if (
                value is None
                and parameter.default is None
                and not (parameter.optional or isinstance(parameter, Output))
            ):
                return False, f"'{parameter.label}' ({parameter.name}) is needed."
            checked = parameter.checked_by_qgis and value not in (None, "")
            if checked and not self.parameterDefinition(parameter.name).checkValueIsAcceptable(value, context):
                return False, f"'{value}' cannot be used as '{parameter.label}' ({parameter.name})."
        return True, ""

    def validateInputCrs(self, parameters: dict[str, Any], context: QgsProcessingContext) -> bool:
        """Inputs may differ in CRS. QGIS's own check would load, and so read, every raster."""
        return True

    def processAlgorithm(
        self, parameters: dict[str, Any], context: QgsProcessingContext, feedback: QgsProcessingFeedback | None
    ) -> dict[str, Any]:
        with tempfile.TemporaryDirectory(prefix="fieldtraits-") as folder:
            run = Run(self, parameters, context, feedback or QgsProcessingFeedback(), Path(folder))
            try:
                return self.work(run)
            except client.Cancelled:
                context.setLayersToLoadOnCompletion({})
                return {}
            except OSError as error:
                raise QgsProcessingException(
                    f"'{error.filename2 or error.filename}' could not be written: {error.strerror}. "
                    "Close it in other programs, check the free space, or choose another place."
                ) from None
            finally:
                run.discard_staged()
                client.start_ahead()

    def work(self, run: Run) -> dict[str, Any]:
        values = {parameter.argument: parameter.value(run) for parameter in self.parameters}
        arguments = {name: value for name, value in values.items() if value is not None}
        job = {"function": self.function, "arguments": arguments, "folder": str(run.folder)}
        try:
            results = client.run_job(job, run.feedback)
        except client.NeedsDeepLearning:
            if environment.chosen_python():
                raise
            run.feedback.pushInfo("This is the first use of a deep model, so its packages are installed now.")
            installer.set_up(run.feedback, deep=True)
            results = client.run_job(job, run.feedback)
        client.start_ahead()
        outputs = [parameter for parameter in self.parameters if isinstance(parameter, Output)]
        delivered = {output.name: output.deliver(results.get(output.name.lower()), run) for output in outputs}
        run.feedback.setProgress(100)
        return delivered | {figure.name: results[figure.name.lower()] for figure in self.figures}
