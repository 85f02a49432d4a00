shoal_library(agent MOSTLY_WAITS USES protocol engine network)
