// The calls that only read the cluster. Each is a pure function from a snapshot and a request to the JSON of a reply.
#pragma once

#include "api/request.hpp"
#include "model/state/snapshot.hpp"

namespace shoal::api {

struct Query {
  const Snapshot& snapshot;
  const Request& request;
};

using Answer = Result<std::string>;

[[nodiscard]] Answer inspect_swarm(const Query& query);
[[nodiscard]] Answer show_unlock_key(const Query& query);
[[nodiscard]] Answer show_settings(const Query& query);
[[nodiscard]] Answer list_nodes(const Query& query);
[[nodiscard]] Answer inspect_node(const Query& query);
[[nodiscard]] Answer list_services(const Query& query);
[[nodiscard]] Answer inspect_service(const Query& query);
[[nodiscard]] Answer list_tasks(const Query& query);
[[nodiscard]] Answer inspect_task(const Query& query);

template <BlobKind Kind>
[[nodiscard]] Answer list_blobs(const Query& query);
template <BlobKind Kind>
[[nodiscard]] Answer inspect_blob(const Query& query);
template <BlobKind Kind>
[[nodiscard]] Answer show_blob_history(const Query& query);

}  // namespace shoal::api
