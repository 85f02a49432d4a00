# The simulation replaces the SEPARATE sources at link time.
shoal_library(base PRIVATE Boost::json Boost::url spdlog::spdlog SEPARATE log.cpp random_id.cpp)
