shoal_library(base
  SOURCES address.cpp codec.cpp encoding.cpp error.cpp id.cpp json.cpp json_parse.cpp log.cpp text.cpp time.cpp
  PRIVATE Boost::json spdlog::spdlog
  TESTS address_test.cpp codec_test.cpp encoding_test.cpp time_test.cpp)
