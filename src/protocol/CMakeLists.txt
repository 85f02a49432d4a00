shoal_library(protocol
  SOURCES channel.cpp commands.cpp credentials.cpp messages.cpp seek.cpp transport.cpp wire.cpp
  USES model io pki
  TESTS protocol_test.cpp)
