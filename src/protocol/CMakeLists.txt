# The simulation replaces the SEPARATE source at link time.
shoal_library(protocol USES model io pki SEPARATE transport.cpp)
