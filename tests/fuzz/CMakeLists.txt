# Without SHOAL_FUZZ the targets are only compiled, so that they keep up with the code.
add_library(fuzz_entry OBJECT entry.cpp)
target_link_libraries(fuzz_entry PRIVATE shoal_base)
add_custom_target(fuzzers)

# A parser outside base, model and pki is named by its sources, which spares building the rest of its folder.
function(fuzz_target name)
  add_library(fuzz_${name}_body OBJECT ${name}.cpp)
  target_link_libraries(fuzz_${name}_body PUBLIC shoal_model shoal_pki)
  if(SHOAL_FUZZ)
    list(TRANSFORM ARGN PREPEND ${PROJECT_SOURCE_DIR}/src/)
    add_executable(fuzz_${name} ${ARGN})
    target_link_libraries(fuzz_${name} PRIVATE fuzz_entry fuzz_${name}_body -fsanitize=fuzzer)
    add_dependencies(fuzzers fuzz_${name})
  endif()
endfunction()

fuzz_target(constraints)
fuzz_target(dns network/dns/message.cpp)
fuzz_target(filters api/filters.cpp)
fuzz_target(messages protocol/messages.cpp protocol/wire.cpp)
fuzz_target(templates)
fuzz_target(tokens)
