shoal_library(swarm MOSTLY_WAITS USES plan pki PRIVATE OpenSSL::Crypto ${sodium})
