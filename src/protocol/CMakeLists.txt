shoal_library(protocol USES model io pki)
