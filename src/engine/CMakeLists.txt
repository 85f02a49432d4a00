shoal_library(engine MOSTLY_WAITS
  SOURCES client.cpp containers.cpp describe.cpp images.cpp socket_redirect.cpp
  USES model io
  TESTS engine_test.cpp)
