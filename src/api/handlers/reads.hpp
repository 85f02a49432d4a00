// The calls that only read the cluster. Each is a pure function from a snapshot and a request to the JSON of a reply.
// A list keeps the objects that it shows, so it stays true to one revision while it is being sent.
#pragma once

#include "api/render/json_list.hpp"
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
[[nodiscard]] ListReply list_nodes(const Query& query);
[[nodiscard]] JsonReply inspect_node(const Query& query);
[[nodiscard]] ListReply list_services(const Query& query);
[[nodiscard]] JsonReply inspect_service(const Query& query);
[[nodiscard]] ListReply list_tasks(const Query& query);
[[nodiscard]] JsonReply inspect_task(const Query& query);

template <BlobKind Kind>
[[nodiscard]] ListReply list_blobs(const Query& query);
template <BlobKind Kind>
[[nodiscard]] JsonReply inspect_blob(const Query& query);
template <BlobKind Kind>
[[nodiscard]] JsonReply show_blob_history(const Query& query);

}  // namespace shoal::api
