cmake_minimum_required(VERSION 3.25)
project(shoal VERSION 0.2.0 LANGUAGES CXX)

option(SHOAL_TESTS "Build the unit tests" OFF)
option(SHOAL_SANITIZE "Build with ASan and UBSan" OFF)
option(SHOAL_FUZZ "Build the fuzz targets; needs Clang" OFF)

include(cmake/toolchain.cmake)
if(WIN32)
  include(cmake/windows_dependencies.cmake)
else()
  include(cmake/dependencies.cmake)
endif()
include(cmake/targets.cmake)

foreach(folder base model plan io pki store protocol engine network manager ha agent api app)
  add_subdirectory(src/${folder})
endforeach()

if(NOT WIN32)
  add_subdirectory(tests/bench)
  add_subdirectory(tests/simulation)
endif()
if(SHOAL_TESTS OR SHOAL_FUZZ)
  add_subdirectory(tests/fuzz)
endif()

include(cmake/package.cmake)
