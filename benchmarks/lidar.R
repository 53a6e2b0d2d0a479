# lidR from an unclassified cloud to plot metrics: Rscript lidar.R CLOUD PLOTS
suppressMessages({library(lidR); library(sf)})
options(lidR.progress = FALSE)
set_lidr_threads(0)
files <- commandArgs(trailingOnly = TRUE)
cloud <- classify_ground(readLAS(files[1], select = "xyzirnc"), csf(class_threshold = 0.1, rigidness = 3L), last_returns = FALSE)
cloud <- normalize_height(cloud, rasterize_terrain(cloud, 0.25, knnidw()))
describe <- function(z, i) {
  plants <- z > 0.1
  c(list(p95 = unname(quantile(z[plants], 0.95))), stdmetrics_z(z[plants]), stdmetrics_i(i[plants]))
}
metrics <- polygon_metrics(cloud, ~describe(Z, Intensity), st_read(files[2], quiet = TRUE))
cat(sprintf('\n{"height_p95": [%s]}\n', paste(metrics$p95, collapse = ",")))
