shoal_library(pki USES base PRIVATE OpenSSL::Crypto)
