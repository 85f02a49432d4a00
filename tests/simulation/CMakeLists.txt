# The simulation defines the event loop, the clocks, threads, IDs, the log, sockets, cryptography, SQLite and etcd itself.
# Unity batches bring the real ones into the link as well, and the linker takes the first definition, which is the
# simulation's.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
set_source_files_properties(allocator.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
add_executable(simulation ${sources})
target_include_directories(simulation PRIVATE ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(simulation PRIVATE shoal_app)
target_link_options(simulation PRIVATE LINKER:--allow-multiple-definition)
set_target_properties(simulation PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
if(SHOAL_TESTS)
  add_test(NAME simulation COMMAND simulation --seeds 3)
else()
  set_target_properties(simulation PROPERTIES EXCLUDE_FROM_ALL ON)
endif()
