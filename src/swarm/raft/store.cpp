#include "swarm/raft/store.hpp"

#include "swarm/raft/messages.hpp"

namespace shoal::swarm {
namespace {

RaftObject raft_object_of(const auto& object, std::string secret = "", std::string previous_secret = "") {
  return {object.spec.annotations.name, object.meta.version.index, std::move(secret), std::move(previous_secret)};
}

void put_object(RaftStore& store, const swarmkit::Cluster& cluster) {
  store.clusters[cluster.id] = raft_object_of(cluster, cluster.root_ca.ca_key);
}

void put_object(RaftStore& store, const swarmkit::Service& service) {
  store.services[service.id] = raft_object_of(service, service.spec.task.container.pull_options.registry_auth,
                                              service.previous_spec.task.container.pull_options.registry_auth);
}

void put_object(RaftStore& store, const swarmkit::Secret& secret) {
  store.secrets[secret.id] = raft_object_of(secret, secret.spec.data);
}

void put_object(RaftStore& store, const swarmkit::Volume& volume) { store.volumes[volume.id] = raft_object_of(volume); }

RaftStore raft_store_of(const swarmkit::StoreSnapshot& snapshot) {
  RaftStore store;
  for (const auto& cluster : snapshot.clusters) put_object(store, cluster);
  for (const auto& service : snapshot.services) put_object(store, service);
  for (const auto& secret : snapshot.secrets) put_object(store, secret);
  for (const auto& volume : snapshot.volumes) put_object(store, volume);
  return store;
}

void apply_action(RaftStore& store, const swarmkit::StoreAction& action) {
  const auto apply_to = [&](RaftTable& table, const auto& target) {
    if (!target) return;
    if (action.action == swarmkit::StoreAction::Kind::remove) {
      table.erase(target->id);
    } else {
      put_object(store, *target);
    }
  };
  apply_to(store.clusters, action.cluster);
  apply_to(store.services, action.service);
  apply_to(store.secrets, action.secret);
  apply_to(store.volumes, action.volume);
}

template <protobuf::Message T>
Result<T> decode_sealed(std::string_view record, const RaftKeys& keys) {
  const auto plain = unseal_record(record, keys);
  if (!plain) return propagate(plain);
  return protobuf::decode<T>(*plain);
}

}  // namespace

Result<RaftStates> replay(const RaftLog& log, const RaftKeys& keys) {
  const auto snapshot = decode_sealed<swarmkit::Snapshot>(log.snapshot, keys);
  if (!snapshot) return propagate(snapshot, "the snapshot");
  RaftStore store = raft_store_of(snapshot->store);
  std::optional<RaftStore> committed;
  for (const auto& [index, data] : log.entries) {
    if (index > log.commit_index && !committed) committed = store;
    const auto request = decode_sealed<swarmkit::InternalRaftRequest>(data, keys);
    if (!request) return propagate(request, fmt::format("entry {}", index));
    for (const swarmkit::StoreAction& action : request->actions) apply_action(store, action);
  }
  return RaftStates{committed.value_or(store), std::move(store)};
}

}  // namespace shoal::swarm
