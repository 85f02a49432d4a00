#include "swarm/inventory.hpp"

#include "base/codec.hpp"
#include "pki/secret.hpp"

namespace shoal::swarm {
namespace {

template <class... Parts>
std::string digest_of(const Parts&... parts) {
  return to_base64(pki::sha256((encode(parts) + ...)));
}

}  // namespace

Inventory inventory_of(const Snapshot& state) {
  const Cluster& cluster = state.cluster();
  Inventory inventory{{"the swarm's configuration", digest_of(cluster.spec, cluster.encrypts_all)},
                      {"the swarm's CA", digest_of(cluster.authority.tls.trust_root)},
                      {"a join token", digest_of(cluster.tokens)},
                      {"the unlock key", digest_of(cluster.unlock_key)}};
  for (const auto& [id, node] : state.all<Node>())
    inventory["node " + node->description.hostname] += digest_of(id, node->spec);
  for (const auto& [id, network] : state.all<Network>()) {
    if (holds_name(*network)) inventory["network " + network->spec.name] = digest_of(id);
  }
  for (const auto& [id, blob] : state.all<Blob>()) {
    if (holds_name(*blob))
      inventory[fmt::format("{} {}", blob->kind, blob->spec.name)] = digest_of(id, blob->edition, blob->spec.labels);
  }
  for (const auto& [id, service] : state.all<Service>()) {
    if (holds_name(*service)) inventory["service " + service->spec.name] = digest_of(id, service->spec);
  }
  return inventory;
}

std::vector<std::string> changes_between(const Inventory& before, const Inventory& after) {
  std::vector<std::string> changes;
  for (const auto& [name, digest] : after) {
    if (!before.contains(name)) {
      changes.push_back(name + " was added");
    } else if (before.at(name) != digest) {
      changes.push_back(name + " was changed");
    }
  }
  for (const auto& [name, digest] : before) {
    if (!after.contains(name)) changes.push_back(name + " was removed");
  }
  return changes;
}

std::string summarise(const Snapshot& state) {
  const auto count = [](const auto& table, auto test) {
    return std::ranges::count_if(table, [&](const auto& entry) { return test(*entry.second); });
  };
  const auto secrets = count(state.all<Blob>(), [](const Blob& blob) { return blob.kind == BlobKind::secret; });
  return fmt::format(
      "{}, {}, {}, {}, {} and {}", counted(std::ssize(state.all<Node>()), "node"),
      counted(std::ssize(state.all<Service>()), "service"), counted(count(state.all<Task>(), is_live), "task"),
      counted(count(state.all<Network>(), [](const Network& network) { return !network.predefined; }), "network"),
      counted(secrets, "secret"), counted(std::ssize(state.all<Blob>()) - secrets, "config"));
}

}  // namespace shoal::swarm
