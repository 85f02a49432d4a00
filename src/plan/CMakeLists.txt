shoal_library(plan USES model)
