shoal_library(app MOSTLY_WAITS
  SOURCES
    addresses.cpp backup.cpp daemon.cpp daemon_client.cpp data_folder.cpp default_endpoint.cpp doctor.cpp life.cpp
    life_recovery.cpp member.cpp premises.cpp remote_api.cpp reset.cpp settings.cpp
  LINUX platform_linux.cpp
  WINDOWS platform_windows.cpp
  USES agent api council
  TESTS addresses_test.cpp default_endpoint_test.cpp)
target_compile_definitions(shoal_app PUBLIC SHOAL_VERSION="${PROJECT_VERSION}")

add_executable(shoal main.cpp)
target_link_libraries(shoal PRIVATE shoal_app CLI11::CLI11)
set_target_properties(shoal PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
