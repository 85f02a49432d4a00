shoal_library(api USES model io engine)
