"""`dev.py bench`: each job through Processing, beside its fastest peer, on simulated files."""

INDICES = "ndvi gndvi ndre dvi rvi cire savi osavi msavi evi evi2 mtvi2 exg wdrvi gli".split()  # noqa: SIM905
