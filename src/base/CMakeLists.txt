shoal_library(base
  SOURCES
    address.cpp codec.cpp encoding.cpp error.cpp id.cpp json.cpp json_parse.cpp log.cpp random_id.cpp text.cpp
    time.cpp
  PRIVATE Boost::json spdlog::spdlog
  TESTS codec_test.cpp values_test.cpp)
