shoal_library(pki
  SOURCES certificate.cpp secret.cpp token.cpp
  USES base
  PRIVATE OpenSSL::Crypto
  TESTS pki_test.cpp)
