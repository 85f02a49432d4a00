# Everything here is in Debian 12 and 13; scripts/deps installs it.
#
# The program must run on other distributions too, so it links dynamically only to C libraries whose names are the same
# everywhere. A sanitized build is never shipped, and compiles sooner with the shared fmt and spdlog.
set(Boost_USE_STATIC_LIBS ON)
find_package(Boost 1.81 CONFIG REQUIRED COMPONENTS json url)
find_package(CLI11 REQUIRED)
find_package(OpenSSL 3 REQUIRED)
find_package(PkgConfig REQUIRED)
find_package(SQLite3 REQUIRED)
find_package(Threads REQUIRED)
find_library(sodium libsodium.a REQUIRED)
find_library(libbpf libbpf.a REQUIRED)
find_library(libelf elf REQUIRED)
find_library(zlib z REQUIRED)
find_library(nghttp2 libnghttp2.a REQUIRED)
include(cmake/bpf.cmake)
# For time zones, which libstdc++ 12 lacks.
pkg_check_modules(absl_time REQUIRED absl_time)
list(FILTER absl_time_LIBRARIES INCLUDE REGEX ^absl_)
foreach(library ${absl_time_LIBRARIES})
  find_library(${library}_archive lib${library}.a REQUIRED)
  list(APPEND abseil_time ${${library}_archive})
endforeach()

if(SHOAL_SANITIZE)
  find_package(fmt REQUIRED)
  find_package(spdlog REQUIRED)
else()
  include(cmake/header_only_libraries.cmake)
  include(cmake/nftables_stub.cmake)
  add_link_options(-static-libstdc++ LINKER:--as-needed LINKER:--gc-sections)
  # Only std::random_device calls this function of glibc 2.36, but mold keeps the reference even if that is unused.
  add_link_options(LINKER:--wrap=arc4random)
endif()

if(SHOAL_TESTS)
  find_package(GTest CONFIG REQUIRED)
  enable_testing()
endif()
