// Finds an object by what a client wrote: a full ID, else an exact name, else a prefix of an ID. It finds nothing
// that is deleted.
// Fails with Docker's wording: "<kind> X not found" (404), or "<kind> X is ambiguous (N matches found)" (400).
#pragma once

#include "model/state/snapshot.hpp"

namespace shoal {

[[nodiscard]] Result<const Service*> look_up_service(const Snapshot& snapshot, std::string_view reference);
[[nodiscard]] Result<const Task*> look_up_task(const Snapshot& snapshot, std::string_view reference);
[[nodiscard]] Result<const Node*> look_up_node(const Snapshot& snapshot, std::string_view reference);
[[nodiscard]] Result<const Blob*> look_up_blob(const Snapshot& snapshot, BlobKind kind, std::string_view reference);
[[nodiscard]] Result<const Network*> look_up_network(const Snapshot& snapshot, std::string_view reference);

// The task whose container a client means by a task's name, by SERVICE.SLOT or SERVICE.NODE, or by at least 12 digits
// of a container's ID. A slot stands for the task that runs in it, or else for the last one that had a container.
[[nodiscard]] Result<const Task*> look_up_container(const Snapshot& snapshot, std::string_view reference);

// Takes a table, so that a worker can search the networks of its view.
[[nodiscard]] Result<const Network*> look_up_network(const Table<Network>& networks, std::string_view reference);

}  // namespace shoal
