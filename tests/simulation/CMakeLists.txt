# The simulation defines the clock, the worker thread, IDs, the log, sockets and TLS itself. Unity batches bring the real
# ones into the link as well, and the linker takes the first definition, which is the simulation's.
add_executable(simulation
  checks.cpp engine.cpp kernel.cpp machine.cpp main.cpp network.cpp runtime.cpp scenario.cpp workload.cpp)
target_include_directories(simulation PRIVATE ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(simulation PRIVATE shoal_agent shoal_manager)
target_link_options(simulation PRIVATE LINKER:--allow-multiple-definition)
set_target_properties(simulation PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
if(SHOAL_TESTS)
  add_test(NAME simulation COMMAND simulation --seeds 1)
else()
  set_target_properties(simulation PROPERTIES EXCLUDE_FROM_ALL ON)
endif()
