# The program is linked against this empty stand-in for libnftables, and loads the host's library when it runs. The real
# one would give its symbols a version, which nftables 1.0.2 lacks, and the loader would then warn at every start.
set(source "")
foreach(name ctx_new ctx_free ctx_buffer_output ctx_buffer_error ctx_get_output_buffer ctx_get_error_buffer
        run_cmd_from_buffer)
  string(APPEND source "extern \"C\" void nft_${name}() {}\n")
endforeach()
file(CONFIGURE OUTPUT nftables_stub.cpp CONTENT "${source}")
add_library(nftables SHARED ${PROJECT_BINARY_DIR}/nftables_stub.cpp)
set_target_properties(nftables PROPERTIES SOVERSION 1 LIBRARY_OUTPUT_DIRECTORY stub)
set(CMAKE_SKIP_RPATH ON)
