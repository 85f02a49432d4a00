shoal_library(council MOSTLY_WAITS USES manager)
