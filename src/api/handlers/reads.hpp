// The calls that only read the cluster. Each is a pure function from a snapshot and a request to the JSON of a reply.
#pragma once

#include "api/request.hpp"
#include "model/state/snapshot.hpp"

namespace shoal::api {

struct Query {
  const Snapshot& snapshot;
  const Request& request;
};

using JsonReply = Result<std::string>;

[[nodiscard]] JsonReply inspect_swarm(const Query& query);
[[nodiscard]] JsonReply show_unlock_key(const Query& query);
[[nodiscard]] JsonReply show_settings(const Query& query);
[[nodiscard]] JsonReply list_nodes(const Query& query);
[[nodiscard]] JsonReply inspect_node(const Query& query);
[[nodiscard]] JsonReply list_services(const Query& query);
[[nodiscard]] JsonReply inspect_service(const Query& query);
[[nodiscard]] JsonReply list_tasks(const Query& query);
[[nodiscard]] JsonReply inspect_task(const Query& query);

template <BlobKind Kind>
[[nodiscard]] JsonReply list_blobs(const Query& query);
template <BlobKind Kind>
[[nodiscard]] JsonReply inspect_blob(const Query& query);
template <BlobKind Kind>
[[nodiscard]] JsonReply show_blob_history(const Query& query);

}  // namespace shoal::api
