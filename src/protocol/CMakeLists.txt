shoal_library(protocol
  SOURCES channel.cpp credentials.cpp messages.cpp transport.cpp wire.cpp
  USES model io pki
  TESTS protocol_test.cpp)
