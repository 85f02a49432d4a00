# The simulation replaces functions of the SEPARATE source at link time.
shoal_library(store USES model io PRIVATE SQLite::SQLite3 SEPARATE etcd_checks.cpp)
