"""Step 4: the maps, their table, the ranking and the exports."""

from __future__ import annotations

import re
from collections import defaultdict
from pathlib import Path
from typing import Any

from qgis.core import (
    Qgis,
    QgsApplication,
    QgsDateTimeRange,
    QgsFeatureRequest,
    QgsPointXY,
    QgsRasterLayer,
    QgsTask,
    QgsVectorLayer,
)
from qgis.gui import QgsMapToolEmitPoint
from qgis.PyQt.QtWidgets import QFileDialog, QMenu, QPushButton, QTabBar

from ...processing_provider.styling import style_plots
from ..bench import Workbench
from ..state import Result
from ..table import Row, Table
from ..timeline import day_shown, show_day
from ..tools.outlines import plots_at
from ..widgets import Buttons, Note, Page, button, choice, in_line, open_file, refill
from ..words import plain, tr
from ..work import traits
from ..work.exporting import export_table, print_layout
from ..work.files import rows_of
from .details import Details

GENOTYPE = re.compile("genotype|geno?|hybrid|variety|cultivar|entry|accession|sorte|pedigree", re.IGNORECASE)
TREATMENT = re.compile("treatment|nitrogen|n_rate", re.IGNORECASE)
_tasks: set[QgsTask] = set()  # Python must keep a task alive while it runs.


def _genotype_column(names: list[str]) -> str:
    return next(filter(GENOTYPE.fullmatch, names), "")


def _read(task: QgsTask, result: Result) -> tuple[list[str], dict[str, list[Row]]]:
    """The layer's columns, and the table's rows by date."""
    layer, days = QgsVectorLayer(result.path), defaultdict(list)
    names, column = layer.fields().names(), result.column
    wanted = [
        layer.fields().lookupField(name)
        for name in (
            "date",
            "plot_id",
            _genotype_column(names),
            column,
            f"{column}_low",
            f"{column}_high",
            f"{column}_outside",
        )
    ]
    request = (
        QgsFeatureRequest()
        .setFlags(Qgis.FeatureRequestFlag.NoGeometry)
        .setSubsetOfAttributes([n for n in wanted if n >= 0])
    )
    for feature in layer.getFeatures(request):
        day, *cells = (plain(feature.attribute(n)) if n >= 0 else None for n in wanted)
        days[day or ""].append((feature.id(), *cells))
    return names, dict(sorted(days.items()))


class ResultsPage(Page):
    def __init__(self, bench: Workbench) -> None:
        super().__init__(bench)
        self.title, self.showing, self.ranked = tr("Results"), ("", ""), ""
        self.names: list[str] = []
        self.days: dict[str, list[Row]] = {}
        self.ranking: list[dict[str, Any]] = []
        self.trait, self.date, self.verdict, self.details, self.table = (
            choice({}),
            choice({}),
            Note(),
            Details(),
            Table(),
        )
        self.genotype, self.treatment, self.views, self.picker = (
            choice({}),
            choice({}),
            QTabBar(),
            QgsMapToolEmitPoint(bench.canvas),
        )
        for name in (tr("Plots"), tr("Genotypes")):
            self.views.addTab(name)
        self.export, menu = QPushButton(tr("Export")), QMenu(self)
        for name, ending in (("Excel", "xlsx"), ("CSV", "csv"), ("GeoPackage", "gpkg")):
            menu.addAction(f"{name} (.{ending})…", lambda ending=ending: self._export(ending))
        menu.addAction(tr("Print layout"), self._lay_out)
        self.export.setMenu(menu)
        self.actions_line = Buttons(
            self.tool_button(tr("Inspect"), self.picker, "mActionIdentify"),
            button(tr("Report"), self._open_report),
            self.export,
        )
        self.ranker = Buttons(self.genotype, self.treatment, button(tr("Rank"), self._rank))
        self.empty = Note(tr("Map a trait in step 3, and it appears here."))
        self.parts = (
            in_line(self.trait, self.date),
            self.verdict,
            self.actions_line,
            self.details,
            self.views,
            self.ranker,
            self.table,
        )
        self.parts[0].layout().setStretch(0, 2)
        self.parts[0].layout().setStretch(1, 1)
        for widget in (self.empty, *self.parts):
            self.form.addRow(widget)
        self.trait.currentIndexChanged.connect(self._trait_chosen)
        self.date.currentIndexChanged.connect(lambda: self._go_to(self.date.currentData()))
        self.views.currentChanged.connect(self._fill_table)
        self.views.currentChanged.connect(bench.announce)
        self.genotype.currentIndexChanged.connect(bench.announce)
        self.table.selectionModel().selectionChanged.connect(self._row_chosen)
        self.picker.canvasClicked.connect(self._pick)
        bench.canvas.temporalController().updateTemporalRange.connect(self._time_changed)

    @property
    def result(self) -> Result | None:
        state = self.bench.state
        return state.results[state.shown] if 0 <= state.shown < len(state.results) else None

    def layer(self, restore: bool = False) -> QgsVectorLayer | None:
        """The shown result's layer. With `restore`, one that the user has removed is put back."""
        if (result := self.result) is None:
            return None
        found = [
            layer
            for layer in self.bench.layers_of(result.path)
            if layer.customProperty("fieldtraits/column") == result.column
        ]
        if not found and restore and (layer := self.bench.add_layer(result.path, result.title)) is not None:
            layer.setCustomProperty("fieldtraits/column", result.column)
            style_plots(layer, result.column, result.unit)
            layer.temporalProperties().setAccumulateFeatures(False)
            return layer
        return found[0] if found else None

    def restore(self) -> None:
        super().restore()
        self.showing, self.days = ("", ""), {}

    def refresh(self) -> None:
        result, state = self.result, self.bench.state
        self.empty.setVisible(result is None)
        for part in self.parts:
            part.setVisible(result is not None and (part is not self.ranker or self.views.currentIndex() == 1))
        if result is None:
            return
        refill(
            self.trait,
            {n: f"{each.title} ({each.unit})" if each.unit else each.title for n, each in enumerate(state.results)},
            state.shown,
        )
        if self.showing != (result.path, result.column):
            self._show(result)
        if self.ranked != result.ranking:
            self.ranked, self.ranking = (
                result.ranking,
                rows_of(QgsVectorLayer(result.ranking)) if result.ranking else [],
            )
            self._fill_table()
        gone = tr("Its file, {}, is not there any more.").format(result.path) * (not Path(result.path).exists())
        self.verdict.say(gone or result.verdict, "bad" if gone else result.grade)
        unranked = tr("Rank the genotypes first.") * (self.views.currentIndex() == 1 and not result.ranking)
        self.actions_line.gate(
            gone, unranked or tr("This result has no report.") * (not self._report()), gone or unranked, busy=True
        )
        unnamed = tr("Choose the column of genotypes. Attach the field book in step 2 if there is none.") * (
            not self.genotype.currentData()
        )
        self.ranker.gate("", "", self.bench.obstacle() or unnamed, busy=self.bench.jobs.busy)

    def _show(self, result: Result) -> None:
        self.showing, self.days = (result.path, result.column), {}
        self.details.clear()
        self._fill_table()
        layer = self.layer(restore=True)
        for path in {self.bench.state.plots, *(other.path for other in self.bench.state.results)}:
            for other in self.bench.layers_of(path):
                self.bench.set_visible(other, other is layer)
                self.bench.project.layerTreeRoot().findLayer(other).setExpanded(other is layer)

        def finished(error: Exception | None, found: Any = None) -> None:
            _tasks.discard(task)
            if found and self.showing == (result.path, result.column):
                self._loaded(*found)

        _tasks.add(
            task := QgsTask.fromFunction(
                tr("Reading the results"), _read, result, on_finished=finished, flags=QgsTask.Flag.Hidden
            )
        )
        QgsApplication.taskManager().addTask(task)

    def _loaded(self, names: list[str], days: dict[str, list[Row]]) -> None:
        self.names, self.days, dated = names, days, list(filter(None, days))
        last = names.index("valid_share") if "valid_share" in names else len(names)
        own = {
            name: name
            for name in names[:last]
            if name not in ("fid", "trial", "plot_id", "date") and not name.startswith("pred_")
        }
        refill(self.genotype, {"": tr("genotype…"), **own}, _genotype_column(names))
        refill(self.treatment, {"": tr("no treatment"), **own}, next(filter(TREATMENT.fullmatch, names), ""))
        day = self.bench.state.date if self.bench.state.date in dated else dated[len(dated) // 2] if dated else ""
        refill(self.date, {each: each for each in dated} or {"": tr("Season")}, day)
        self._go_to(day)
        if self.isVisible():
            self.bench.canvas.setMapTool(self.picker)
        self.refresh()

    def _trait_chosen(self) -> None:
        self.bench.state.shown = self.trait.currentData()
        self.refresh()

    def _go_to(self, day: str) -> None:
        plot = next((row[1] for row in self.table.content.rows if row[0] == self.table.chosen()), None)
        if day:
            self.bench.state.date = day
            self.blockSignals(True)
            show_day(self.bench.canvas, list(filter(None, self.days)), day)
            self.blockSignals(False)
        self._fill_table()
        self.table.choose(next((row[0] for row in self.table.content.rows if row[1] == plot), None))

    def _time_changed(self, span: QgsDateTimeRange) -> None:
        if (
            not self.signalsBlocked()
            and len(self.days) > 1
            and (day := day_shown(span, list(self.days))) != self.date.currentData()
        ):
            refill(self.date, {each: each for each in self.days}, day)
            self.bench.state.date = day
            self._fill_table()

    def _fill_table(self) -> None:
        day, result = self.date.currentData() or "", self.result
        if self.views.currentIndex() == 0 or result is None:
            self.table.fill(
                [tr("Plot"), tr("Genotype"), tr("Value"), tr("Low"), tr("High"), tr("Unsure")],
                list(self.days.get(day, [])),
            )
            self.table.setColumnHidden(1, not _genotype_column(self.names))
            return
        keys = ("genotype", "rank", "genotype", f"{result.column}_blup", f"{result.column}_blup_se", "top")
        rows = [tuple(row.get(key) for key in keys) for row in self.ranking if row["date"] in (day, None)]
        self.table.fill([tr("Rank"), tr("Genotype"), tr("BLUP"), "±", tr("Top")], rows)
        self.table.setColumnHidden(1, False)

    def _row_chosen(self) -> None:
        if (key := self.table.chosen()) is None or (layer := self.layer(restore=True)) is None or self.result is None:
            return
        if self.views.currentIndex() == 1:
            layer.selectByIds([row[0] for row in self.days.get(self.date.currentData(), []) if row[2] == key])
            return
        layer.selectByIds([key])
        plot, names = layer.getFeature(key), layer.fields().names()
        same = (
            [f for f in plots_at(layer, plot.geometry().pointOnSurface().asPoint()) if f["plot_id"] == plot["plot_id"]]
            if plot.hasGeometry()
            else [plot]
        )
        self.details.show_plot(
            self.result, [dict(zip(names, map(plain, f.attributes()))) for f in same], self.date.currentData()
        )

    def _pick(self, point: QgsPointXY) -> None:
        if (layer := self.layer()) is not None:
            under = {feature.id() for feature in plots_at(layer, self.picker.toLayerCoordinates(layer, point))}
            if keys := [row[0] for row in self.days.get(self.date.currentData(), []) if row[0] in under]:
                self.views.setCurrentIndex(0)
                self.table.choose(keys[0])

    def _rank(self) -> None:
        names = {name.lower() for name in self.names}
        design = {"GENOTYPE": self.genotype.currentData(), "TREATMENT": self.treatment.currentData()}
        design |= {"ROW": "range", "COLUMN": "row"} if {"range", "row"} <= names and "grid_block" not in names else {}
        design["REPLICATE"] = next((name for name in ("replicate", "rep") if name in names), "")
        if self.result:
            self.bench.jobs.start(traits.rank(self.bench, self.result, design))

    def _report(self) -> str:
        return (
            ""
            if self.result is None
            else self.result.ranking_report
            if self.views.currentIndex()
            else self.result.report
        )

    def _open_report(self) -> None:
        open_file(self._report())

    def _export(self, ending: str) -> None:
        if (result := self.result) is None:
            return
        source = result.ranking if self.views.currentIndex() else result.path
        target = QFileDialog.getSaveFileName(
            self, tr("Export"), f"{self.bench.new_stem(Path(source).stem + '-export')}.{ending}", f"*.{ending}"
        )[0]
        if not target:
            return
        target, bench = target if target.lower().endswith(f".{ending}") else f"{target}.{ending}", self.bench
        if Path(target) == Path(source) or bench.layers_of(target):
            bench.say([tr("That file is in use here. Choose another name.")], Qgis.MessageLevel.Critical)
            return

        def finished(error: Exception | None, _: Any = None) -> None:
            _tasks.discard(task)
            level = Qgis.MessageLevel.Critical if error else Qgis.MessageLevel.Success
            bench.say(
                [tr("{} could not be saved: {}").format(target, error) if error else tr("Saved as {}").format(target)],
                level,
            )

        _tasks.add(
            task := QgsTask.fromFunction(tr("Exporting"), lambda _: export_table(source, target), on_finished=finished)
        )
        QgsApplication.taskManager().addTask(task)

    def _lay_out(self) -> None:
        if (layer := self.layer(restore=True)) is not None and self.result:
            below, day = (
                [each for each in self.bench.canvas.layers() if isinstance(each, QgsRasterLayer)],
                self.date.currentData(),
            )
            layout = print_layout(
                [layer, *below], ", ".join(filter(None, [layer.name(), day])), self.result.verdict, day
            )
            self.bench.iface.openLayoutDesigner(layout)

    def close_down(self) -> None:
        super().close_down()
        self.showing = ("", "")
        self.bench.canvas.temporalController().updateTemporalRange.disconnect(self._time_changed)
