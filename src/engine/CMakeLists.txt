shoal_library(engine MOSTLY_WAITS USES model io)
