# The simulation replaces functions that the SEPARATE source calls, so those must not be inlined.
shoal_library(pki USES base PRIVATE OpenSSL::Crypto SEPARATE token.cpp)
