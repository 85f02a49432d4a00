# Everything here is in Debian 12; scripts/deps installs it.
find_package(Boost 1.81 REQUIRED COMPONENTS json url)
find_package(CLI11 REQUIRED)
find_package(fmt REQUIRED)
find_package(OpenSSL 3 REQUIRED)
find_package(PkgConfig REQUIRED)
find_package(spdlog REQUIRED)
find_package(SQLite3 REQUIRED)
find_package(Threads REQUIRED)

if(SHOAL_TESTS)
  find_package(GTest REQUIRED)
  enable_testing()
endif()
