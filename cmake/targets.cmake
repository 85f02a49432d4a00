# shoal_library(NAME [MOSTLY_WAITS] [USES ...] [PRIVATE ...] [SEPARATE ...])
#
# Declares one folder of src/, with the unit tests in tests/unit/NAME. Sources in linux/ or named *_linux.cpp are for
# Linux alone, and those named *_windows.cpp for Windows. USES names other folders, PRIVATE outside libraries, and
# SEPARATE the sources that stay out of unity batches. A folder that MOSTLY_WAITS is optimised for size in a release,
# since code is most of an idle node's memory.
function(shoal_library name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "MOSTLY_WAITS" "" "USES;PRIVATE;SEPARATE")
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.cpp)
  list(REMOVE_ITEM sources main.cpp)
  if(WIN32)
    list(FILTER sources EXCLUDE REGEX "^linux/|_linux\\.cpp$")
  else()
    list(FILTER sources EXCLUDE REGEX "_windows\\.cpp$")
  endif()
  set_source_files_properties(${arg_SEPARATE} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

  list(TRANSFORM arg_USES PREPEND shoal_)
  add_library(shoal_${name} STATIC ${sources})
  target_include_directories(shoal_${name} PUBLIC ${PROJECT_SOURCE_DIR}/src)
  target_link_libraries(shoal_${name} PUBLIC ${arg_USES} fmt::fmt PRIVATE ${arg_PRIVATE})
  if(arg_MOSTLY_WAITS AND NOT WIN32)
    target_compile_options(shoal_${name} PRIVATE $<$<CONFIG:Release>:-Os>)
  endif()

  file(GLOB tests CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/tests/unit/${name}/*.cpp)
  if(SHOAL_TESTS AND tests)
    add_executable(${name}_test ${tests})
    target_include_directories(${name}_test PRIVATE ${PROJECT_SOURCE_DIR}/tests/unit)
    target_compile_options(${name}_test PRIVATE -O0)  # Test bodies run once, so optimising them only costs time.
    target_link_libraries(${name}_test PRIVATE shoal_${name} ${arg_PRIVATE} GTest::gmock GTest::gtest_main)
    add_test(NAME ${name} COMMAND ${name}_test --gtest_brief=1)
    set_tests_properties(${name} PROPERTIES TIMEOUT 300)
  endif()
endfunction()

# Lets a folder's unit tests use tests/unit/step_counter.hpp.
function(shoal_count_steps name)
  if(TARGET ${name}_test)
    set(counter ${PROJECT_SOURCE_DIR}/tests/unit/step_counter.cpp)
    set_source_files_properties(${counter} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
    target_sources(${name}_test PRIVATE ${counter})
    target_link_options(${name}_test PRIVATE "LINKER:--wrap=_Znwm"
                        "LINKER:--wrap=_ZSt18_Rb_tree_incrementPSt18_Rb_tree_node_base"
                        "LINKER:--wrap=_ZSt18_Rb_tree_incrementPKSt18_Rb_tree_node_base")
  endif()
endfunction()
