# mgcv on the first 200 series of a table, scaled up to 18,720: Rscript curves.R TABLE
suppressMessages(library(mgcv))
table <- read.csv(commandArgs(trailingOnly = TRUE)[1])
table$day <- as.numeric(as.Date(table$date))
daily <- data.frame(day = min(table$day):max(table$day))
series <- split(table, table$plot_id)[1:200]
peak <- function(own) max(predict(gam(vi_0 ~ s(day, k = min(10, nrow(own))), data = own), daily))
seconds <- system.time(peaks <- sapply(series, peak))[["elapsed"]]
cat(sprintf('\n{"seconds": %f, "season_0_peak": [%s]}\n', seconds * 18720 / 200, paste(peaks, collapse = ",")))
