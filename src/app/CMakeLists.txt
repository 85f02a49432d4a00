shoal_library(app MOSTLY_WAITS USES agent api ha ${linux_folders})
target_compile_definitions(shoal_app PUBLIC SHOAL_VERSION="${PROJECT_VERSION}")

add_executable(shoal main.cpp)
target_link_libraries(shoal PRIVATE shoal_app CLI11::CLI11)
if(NOT WIN32)
  target_compile_options(shoal PRIVATE $<$<CONFIG:Release>:-Os>)
endif()
set_target_properties(shoal PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
