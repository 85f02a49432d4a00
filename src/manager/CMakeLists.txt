shoal_library(manager
  SOURCES admission.cpp control.cpp feed.cpp live_context.cpp manager.cpp roster.cpp session.cpp
  USES plan store protocol
  TESTS manager_test.cpp)
