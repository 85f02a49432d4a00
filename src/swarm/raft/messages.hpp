// What Swarm's Raft entries and snapshots hold, with the fields that an import reads. The names and numbers are those
// of SwarmKit's objects.proto, specs.proto, types.proto, raft.proto and snapshot.proto.
#pragma once

#include "base/protobuf.hpp"

namespace shoal::swarm::swarmkit {

using protobuf::Tag;

struct Version {
  std::uint64_t index = 0;

  static constexpr auto tags() { return std::tuple{Tag{1, &Version::index}}; }
};

struct Meta {
  Version version;

  static constexpr auto tags() { return std::tuple{Tag{1, &Meta::version}}; }
};

struct Annotations {
  std::string name;

  static constexpr auto tags() { return std::tuple{Tag{1, &Annotations::name}}; }
};

// Any spec of which only the name is needed.
struct NamedSpec {
  Annotations annotations;

  static constexpr auto tags() { return std::tuple{Tag{1, &NamedSpec::annotations}}; }
};

struct RootCa {
  std::string ca_key;

  static constexpr auto tags() { return std::tuple{Tag{1, &RootCa::ca_key}}; }
};

struct Cluster {
  std::string id;
  Meta meta;
  NamedSpec spec;
  RootCa root_ca;

  static constexpr auto tags() {
    return std::tuple{Tag{1, &Cluster::id}, Tag{2, &Cluster::meta}, Tag{3, &Cluster::spec}, Tag{4, &Cluster::root_ca}};
  }
};

struct PullOptions {
  std::string registry_auth;

  static constexpr auto tags() { return std::tuple{Tag{64, &PullOptions::registry_auth}}; }
};

struct ContainerSpec {
  PullOptions pull_options;

  static constexpr auto tags() { return std::tuple{Tag{10, &ContainerSpec::pull_options}}; }
};

struct TaskSpec {
  ContainerSpec container;

  static constexpr auto tags() { return std::tuple{Tag{1, &TaskSpec::container}}; }
};

struct ServiceSpec {
  Annotations annotations;
  TaskSpec task;

  static constexpr auto tags() { return std::tuple{Tag{1, &ServiceSpec::annotations}, Tag{2, &ServiceSpec::task}}; }
};

struct Service {
  std::string id;
  Meta meta;
  ServiceSpec spec;
  ServiceSpec previous_spec;

  static constexpr auto tags() {
    return std::tuple{Tag{1, &Service::id}, Tag{2, &Service::meta}, Tag{3, &Service::spec},
                      Tag{6, &Service::previous_spec}};
  }
};

struct SecretSpec {
  Annotations annotations;
  std::string data;

  static constexpr auto tags() { return std::tuple{Tag{1, &SecretSpec::annotations}, Tag{2, &SecretSpec::data}}; }
};

struct Secret {
  std::string id;
  Meta meta;
  SecretSpec spec;

  static constexpr auto tags() { return std::tuple{Tag{1, &Secret::id}, Tag{2, &Secret::meta}, Tag{3, &Secret::spec}}; }
};

struct Volume {
  std::string id;
  Meta meta;
  NamedSpec spec;

  static constexpr auto tags() { return std::tuple{Tag{1, &Volume::id}, Tag{2, &Volume::meta}, Tag{3, &Volume::spec}}; }
};

struct StoreSnapshot {
  std::vector<Service> services;
  std::vector<Cluster> clusters;
  std::vector<Secret> secrets;
  std::vector<Volume> volumes;

  static constexpr auto tags() {
    return std::tuple{Tag{2, &StoreSnapshot::services}, Tag{5, &StoreSnapshot::clusters},
                      Tag{6, &StoreSnapshot::secrets}, Tag{10, &StoreSnapshot::volumes}};
  }
};

struct Snapshot {
  StoreSnapshot store;

  static constexpr auto tags() { return std::tuple{Tag{3, &Snapshot::store}}; }
};

// It has one target, which may be of a kind that is not listed here.
struct StoreAction {
  enum class Kind : std::uint64_t { unknown, create, update, remove };

  Kind action = Kind::unknown;
  std::optional<Service> service;
  std::optional<Cluster> cluster;
  std::optional<Secret> secret;
  std::optional<Volume> volume;

  static constexpr auto tags() {
    return std::tuple{Tag{1, &StoreAction::action}, Tag{3, &StoreAction::service}, Tag{6, &StoreAction::cluster},
                      Tag{7, &StoreAction::secret}, Tag{11, &StoreAction::volume}};
  }
};

struct InternalRaftRequest {
  std::vector<StoreAction> actions;

  static constexpr auto tags() { return std::tuple{Tag{2, &InternalRaftRequest::actions}}; }
};

struct MaybeEncryptedRecord {
  enum class Algorithm : std::uint64_t { none, secretbox };

  Algorithm algorithm = Algorithm::none;
  std::string_view data;
  std::string_view nonce;

  static constexpr auto tags() {
    return std::tuple{Tag{1, &MaybeEncryptedRecord::algorithm}, Tag{2, &MaybeEncryptedRecord::data},
                      Tag{3, &MaybeEncryptedRecord::nonce}};
  }
};

}  // namespace shoal::swarm::swarmkit
