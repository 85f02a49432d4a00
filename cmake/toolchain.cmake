# Language, warnings, and the tools that keep a build short where they are installed.
set(CMAKE_CXX_STANDARD 23)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

# Most sources are shorter than the headers that they include, so each target's are compiled as one batch. Names with
# internal linkage must therefore be unique within a target.
option(CMAKE_UNITY_BUILD "Compile the sources of a target as one batch" ON)
set(CMAKE_UNITY_BUILD_BATCH_SIZE 0)

# A batch needs up to 2 GiB, so more of them run at once only if there are both the cores and the memory.
cmake_host_system_information(RESULT host QUERY NUMBER_OF_LOGICAL_CORES TOTAL_PHYSICAL_MEMORY)
list(POP_FRONT host cores memory_mib)
math(EXPR batches "(${memory_mib} + 1024) / 2048")
if(batches GREATER cores)
  set(batches ${cores})
elseif(batches LESS 1)
  set(batches 1)
endif()
set_property(GLOBAL PROPERTY JOB_POOLS compile=${batches})
set(CMAKE_JOB_POOL_COMPILE compile)
# By default GCC collects its garbage from 128 MiB on, which takes a sixth of its time.
add_compile_options($<$<CXX_COMPILER_ID:GNU>:--param=ggc-min-heapsize=1048576>)

# Designated initialisers leave fields at their defaults on purpose.
add_compile_options(-Wall -Wextra -Wno-missing-field-initializers)
add_compile_definitions(_GLIBCXX_ASSERTIONS)
# GCC takes each source of a unity batch for a header, and would warn of every coroutine that holds a file-local type.
add_compile_options($<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)

if(SHOAL_SANITIZE)
  add_compile_options(-fsanitize=address,undefined -fno-omit-frame-pointer -Og -g1 -Werror)
  # These checks are much of the time to compile, and ASan catches the accesses that they warn of.
  add_compile_options(-fno-sanitize=null,pointer-overflow,object-size)
  # UBSan's messages would be most of the program's data. A failed check traps instead, and ASan prints the stack.
  add_compile_options(-fsanitize-undefined-trap-on-error -fno-sanitize=vptr)
  add_link_options(-fsanitize=address)
elseif(NOT WIN32)
  add_compile_options(-fstack-protector-strong)
endif()

if(SHOAL_FUZZ)
  add_compile_options(-fsanitize=fuzzer-no-link -O1)
endif()

find_program(CCACHE ccache)
if(CCACHE)
  # Relative paths let every checkout share one cache. A unity batch names its sources by their full paths.
  add_compile_options(-ffile-prefix-map=${PROJECT_SOURCE_DIR}/=)
  set(CMAKE_CXX_COMPILER_LAUNCHER
      ${CMAKE_COMMAND} -E env CCACHE_BASEDIR=${PROJECT_SOURCE_DIR} CCACHE_NOHASHDIR=1 ${CCACHE})
endif()

find_program(MOLD mold)
if(MOLD AND NOT CMAKE_CROSSCOMPILING)
  add_link_options(-fuse-ld=mold)
endif()
