shoal_library(manager USES plan store protocol)
