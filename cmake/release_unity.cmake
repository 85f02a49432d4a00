# Builds the sources of the 0.1.0 release in unity batches, for the upgrade test. scripts/deps passes this file as
# CMAKE_PROJECT_INCLUDE. The sources listed here share a file-local name or a header guard with another in their folder.
set(CMAKE_UNITY_BUILD ON)
set(CMAKE_UNITY_BUILD_BATCH_SIZE 24)

function(keep_out_of_batches)
  foreach(source ${ARGN})
    string(REGEX MATCH "^[a-z]+" folder ${source})
    set_source_files_properties(src/${source} DIRECTORY src/${folder} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
  endforeach()
endfunction()

cmake_language(DEFER CALL keep_out_of_batches
  agent/socket_mounts.cpp app/reset.cpp council/keeper.cpp manager/standing.cpp model/backing.cpp
  network/held_ports.cpp network/linux/conntrack.cpp network/linux/wireguard.cpp network/relay/data_plane.cpp
  network/relay/doors.cpp network/relay/identity.cpp network/relay/trunks.cpp)
