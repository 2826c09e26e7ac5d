# One invented table in each format that `prognosa self-test` reads. It needs haven and LibreOffice, neither of which is
# the program's own reader. Run it in this folder, in a UTF-8 locale: Rscript self_test_samples.R
library(haven)
setwd("../../resources/prognosa_resources/self_test/samples")
rows <- data.frame(
  age = c(61, 47, NA, 73, 55, 68),
  bili = c(1.25, 14.5, 0.6, 3.4, -0.5, 22.75),
  outcome = c("复发或死亡", "无事件生存", "复发或死亡", "失访", "无事件生存", "无事件生存"),
  surgery = as.Date(c("2019-03-14", "2020-02-29", "2018-12-31", NA, "2021-07-01", "2017-10-23"))
)
as_text <- function(name, encoding, sep = ",") {
  write.table(rows, name, quote = FALSE, sep = sep, na = "", row.names = FALSE, fileEncoding = encoding)
}
as_text("utf-8.csv", "UTF-8")
as_text("gbk.csv", "GBK")
as_text("utf-16.txt", "UTF-16", "\t")

cells <- read.csv("utf-8.csv", header = FALSE, colClasses = "character")
lines <- apply(cells, 1, function(row) paste0("<tr>", paste0("<td>", row, "</td>", collapse = ""), "</tr>"))
writeLines(c('<html><meta charset="utf-8"><table>', lines, "</table></html>"), "web-page.xls")

# R's own libraries would take the place of LibreOffice's.
Sys.unsetenv("LD_LIBRARY_PATH")
for (name in c("excel.xlsx", "excel.xls", "opendocument.ods")) {
  kind <- tools::file_ext(name)
  system2("soffice", c("--headless", "--infilter=CSV:44,34,76", "--convert-to", kind, "utf-8.csv"))
  stopifnot(file.rename(paste0("utf-8.", kind), name))
}

labelled <- transform(rows, outcome = factor(outcome))
write_sav(labelled, "spss.sav")
write_sav(labelled, "spss.zsav", compress = "zsav")
write_dta(labelled, "stata.dta")
suppressWarnings(write_sas(rows, "sas.sas7bdat"))
write_xpt(rows, "sas.xpt")
