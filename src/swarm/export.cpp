#include "swarm/export.hpp"

namespace shoal::swarm {
namespace {

Result<> check_same_objects(std::string_view kind, const RaftTable& stored, const Json::Array& shown) {
  for (const Json& object : shown) {
    const auto found = stored.find(object["ID"].string());
    if (found == stored.end() || std::cmp_not_equal(found->second.version, object["Version"]["Index"].integer())) {
      return fail(ErrorKind::conflict, "the Raft files and the API disagree about {} {}", kind,
                  object["Spec"]["Name"].string());
    }
  }
  if (stored.size() == shown.size()) return {};
  return fail(ErrorKind::conflict, "the Raft files have a {} that the API does not list", kind);
}

Result<> check_same_state(const RaftStore& store, const Export& api) {
  auto same = check_same_objects("swarm", store.clusters, {api.swarm});
  if (same) same = check_same_objects("service", store.services, api.services.items());
  return same ? check_same_objects("secret", store.secrets, api.secrets.items()) : same;
}

}  // namespace

Result<RaftStore> match_with_api(RaftStates states, const Export& api) {
  if (check_same_state(states.committed, api)) return std::move(states.committed);
  if (const auto same = check_same_state(states.appended, api); !same) return propagate(same);
  return std::move(states.appended);
}

}  // namespace shoal::swarm
