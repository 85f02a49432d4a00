shoal_library(ha MOSTLY_WAITS USES manager)
