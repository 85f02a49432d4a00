shoal_library(manager
  SOURCES
    admission.cpp control.cpp examination.cpp feed.cpp live_context.cpp liveness.cpp manager.cpp reception.cpp
    roster.cpp session.cpp standing.cpp
  USES plan store protocol
  TESTS liveness_test.cpp manager_test.cpp)
