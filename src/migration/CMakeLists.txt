shoal_library(migration MOSTLY_WAITS USES agent ha swarm)
