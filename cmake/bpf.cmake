# Compiles eBPF programs, and puts the object file into a library. The result is the same on every architecture.
find_program(BPF_CLANG clang REQUIRED)

# The kernel's headers include asm/types.h, which Debian keeps with the machine's own architecture.
set(bpf_flags -target bpf -mcpu=v3 -std=gnu11 -O2 -g -Wall -Wextra -Wno-missing-field-initializers
    -idirafter /usr/include/${CMAKE_HOST_SYSTEM_PROCESSOR}-linux-gnu)
if(CMAKE_FIND_ROOT_PATH)
  list(APPEND bpf_flags -idirafter ${CMAKE_FIND_ROOT_PATH}/usr/include)
endif()
if(SHOAL_SANITIZE)
  list(APPEND bpf_flags -Werror)
endif()

# shoal_embed_bpf(FOLDER SOURCE FUNCTION)
#
# Defines `std::span<const unsigned char> shoal::FOLDER::FUNCTION()`, which returns the object file of SOURCE.
function(shoal_embed_bpf folder source function)
  set(source ${CMAKE_CURRENT_SOURCE_DIR}/${source})
  set(object ${CMAKE_CURRENT_BINARY_DIR}/${function}.bpf.o)
  add_custom_command(
    OUTPUT ${object} DEPENDS ${source} DEPFILE ${object}.d VERBATIM
    COMMAND ${BPF_CLANG} ${bpf_flags} -ffile-prefix-map=${PROJECT_SOURCE_DIR}/= -fdebug-compilation-dir=.
            -MD -MF ${object}.d -c ${source} -o ${object})
  set(wrapper ${CMAKE_CURRENT_BINARY_DIR}/${function}.cpp)
  configure_file(${PROJECT_SOURCE_DIR}/cmake/embedded_object.cpp.in ${wrapper} @ONLY)
  set_source_files_properties(${wrapper} PROPERTIES OBJECT_DEPENDS ${object} SKIP_UNITY_BUILD_INCLUSION ON)
  target_sources(shoal_${folder} PRIVATE ${wrapper})

  # For scripts/tidy, which finds the other sources' commands in compile_commands.json.
  list(JOIN bpf_flags " " flags)
  file(WRITE ${PROJECT_BINARY_DIR}/bpf/compile_commands.json
       "[{\"directory\": \"${PROJECT_BINARY_DIR}\", \"file\": \"${source}\", "
       "\"command\": \"${BPF_CLANG} ${flags} -o ${object} -c ${source}\"}]\n")
endfunction()
