shoal_library(store
  SOURCES etcd.cpp etcd_backend.cpp etcd_server.cpp records.cpp replica.cpp sqlite.cpp store.cpp
  USES model io
  PRIVATE SQLite::SQLite3
  TESTS etcd_test.cpp store_test.cpp)
