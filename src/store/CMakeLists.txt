shoal_library(store
  SOURCES records.cpp sqlite.cpp store.cpp
  USES model io
  PRIVATE SQLite::SQLite3
  TESTS store_test.cpp)
