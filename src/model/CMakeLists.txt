shoal_library(model USES base)
