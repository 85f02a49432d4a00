# Language, warnings, and the tools that keep a build short where they are installed.
set(CMAKE_CXX_STANDARD 23)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

# Most sources are shorter than the headers that they include, so they are compiled in batches. Names with internal
# linkage must therefore be unique within a target.
option(CMAKE_UNITY_BUILD "Compile sources in batches" ON)
set(CMAKE_UNITY_BUILD_BATCH_SIZE 18)

# Designated initialisers leave fields at their defaults on purpose.
add_compile_options(-Wall -Wextra -Wno-missing-field-initializers)
add_compile_definitions(_GLIBCXX_ASSERTIONS)
# GCC takes each source of a unity batch for a header, and would warn of every coroutine that holds a file-local type.
add_compile_options($<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)

if(SHOAL_SANITIZE)
  add_compile_options(-fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer -Og -g1 -Werror)
  # These checks are much of the time to compile, and ASan catches the accesses that they warn of.
  add_compile_options(-fno-sanitize=null,pointer-overflow,object-size)
  add_link_options(-fsanitize=address,undefined)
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
if(MOLD AND NOT WIN32)
  add_link_options(-fuse-ld=mold)
endif()
