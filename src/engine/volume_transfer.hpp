// One node's part in copying a local volume to another node. GNU tar carries the files.
//
// A copy arrives in a volume with a temporary name, and gets its real one only once it has been verified. A part of a
// copy can therefore never be taken for a slot's data.
#pragma once

#include "engine/client.hpp"
#include "io/http/server.hpp"
#include "model/objects/object.hpp"

namespace shoal::engine {

struct VolumeSource {
  std::uint64_t size = 0;  // About that of its archive.
  Labels labels;

  static Fields<VolumeSource> fields();
};

// Refuses a volume that is not a plain directory of the engine's, or that a container runs with which is no task.
Async<Result<VolumeSource>> examine_source_volume(Client& client, std::string name);
// The volume as a tar archive. Refused while any container runs with it.
Async<Result<io::StreamPtr>> archive_volume(Client& client, std::string name);
// See io::digest_tree.
Async<Result<std::string>> digest_volume(Client& client, std::string name);

// Refuses if the node has a volume of that name, or lacks the space. It removes what earlier attempts have left.
Async<Result<>> check_can_receive_volume(Client& client, std::string name, std::uint64_t size);
// Unpacks the request's body into a new volume, and returns that volume's temporary name.
Async<Result<std::string>> receive_volume(Client& client, std::string name, io::Exchange& archive);
// Creates the volume `name` with the content of `temporary`, which it removes.
Async<Result<>> install_volume(Client& client, std::string temporary, std::string name, Labels labels);

// Also removes the ended containers of tasks that had it, without which the engine refuses.
Async<Result<>> remove_volume(Client& client, std::string name);

}  // namespace shoal::engine
