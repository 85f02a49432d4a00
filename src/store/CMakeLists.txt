shoal_library(store USES model io PRIVATE SQLite::SQLite3)
