shoal_library(council MOSTLY_WAITS
  SOURCES backup.cpp keeper.cpp office.cpp office_calls.cpp peers.cpp roll.cpp steward.cpp term.cpp vault.cpp
  USES manager
  TESTS backup_test.cpp roll_test.cpp)
