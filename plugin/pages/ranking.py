"""The line from which genotypes are ranked."""

from __future__ import annotations

import re

from ..bench import Workbench
from ..widgets import Buttons, button, choice, refill
from ..words import tr
from ..work import traits
from ..work.reading import genotype_column

TREATMENT = re.compile("treatment|nitrogen|n_rate", re.IGNORECASE)


class Ranker(Buttons):
    def __init__(self, bench: Workbench) -> None:
        genotype, treatment = choice({}), choice({})
        super().__init__(genotype, treatment, button(tr("Rank"), self._rank))
        self.bench, self.genotype, self.treatment, self.names = bench, genotype, treatment, set[str]()
        genotype.currentIndexChanged.connect(self.refresh)

    def offer(self, names: list[str]) -> None:
        """The plots' own columns, which come before the features."""
        self.names = {name.lower() for name in names}
        last = names.index("valid_share") if "valid_share" in names else len(names)
        own = {
            name: name
            for name in names[:last]
            if name not in ("fid", "trial", "plot_id", "date") and not name.startswith("pred_")
        }
        refill(self.genotype, {"": tr("genotype…"), **own}, genotype_column(names))
        refill(self.treatment, {"": tr("no treatment"), **own}, next(filter(TREATMENT.fullmatch, names), ""))

    def refresh(self) -> None:
        unnamed = tr("Choose the column of genotypes. Attach the field book in step 2 if there is none.")
        self.gate(
            "", "", self.bench.obstacle() or unnamed * (not self.genotype.currentData()), busy=self.bench.jobs.busy
        )

    def _rank(self) -> None:
        design = {"GENOTYPE": self.genotype.currentData(), "TREATMENT": self.treatment.currentData()}
        design |= (
            {"ROW": "range", "COLUMN": "row"}
            if {"range", "row"} <= self.names and "grid_block" not in self.names
            else {}
        )
        design["REPLICATE"] = next((name for name in ("replicate", "rep") if name in self.names), "")
        self.bench.jobs.start(traits.rank(self.bench, self.bench.state.results[self.bench.state.shown], design))
