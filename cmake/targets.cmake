# shoal_library(NAME [MOSTLY_WAITS] SOURCES ... [LINUX ...] [WINDOWS ...] [USES ...] [PRIVATE ...] [TESTS ...])
#
# Declares one folder of src/. LINUX and WINDOWS name sources for that system alone, USES other folders, PRIVATE outside
# libraries, and TESTS files in tests/unit/NAME. A folder that MOSTLY_WAITS is optimised for size in a release,
# since code is most of an idle node's memory.
function(shoal_library name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "MOSTLY_WAITS" "" "SOURCES;LINUX;WINDOWS;USES;PRIVATE;TESTS")
  list(TRANSFORM arg_USES PREPEND shoal_)
  string(TOUPPER ${CMAKE_SYSTEM_NAME} system)
  add_library(shoal_${name} STATIC ${arg_SOURCES} ${arg_${system}})
  target_include_directories(shoal_${name} PUBLIC ${PROJECT_SOURCE_DIR}/src)
  target_link_libraries(shoal_${name} PUBLIC ${arg_USES} fmt::fmt PRIVATE ${arg_PRIVATE})
  if(arg_MOSTLY_WAITS AND NOT WIN32)
    target_compile_options(shoal_${name} PRIVATE $<$<CONFIG:Release>:-Os>)
  endif()

  if(SHOAL_TESTS AND arg_TESTS)
    list(TRANSFORM arg_TESTS PREPEND ${PROJECT_SOURCE_DIR}/tests/unit/${name}/)
    add_executable(${name}_test ${arg_TESTS})
    target_include_directories(${name}_test PRIVATE ${PROJECT_SOURCE_DIR}/tests/unit)
    target_link_libraries(${name}_test PRIVATE shoal_${name} ${arg_PRIVATE} GTest::gmock GTest::gtest_main)
    add_test(NAME ${name} COMMAND ${name}_test --gtest_brief=1)
    set_tests_properties(${name} PROPERTIES TIMEOUT 300)
  endif()
endfunction()
