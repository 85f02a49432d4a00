// What a node keeps on disk about its place in a cluster.
//
//   node.json         its identity, sealed under autolock. A node is a member while this exists
//   node.json.spare   a copy, which replaces a damaged node.json
//   store/, etcd/     a manager's state; see ha/state_dir.hpp
//   damaged/          what could not be read; see damaged_files.hpp
//   import/           what `shoal import` has done; see migration/
//   leaving           there from the start of a leave until nothing of the cluster is left on the node
#pragma once

#include "ha/manager_node.hpp"
#include "io/async/worker.hpp"
#include "protocol/credentials.hpp"

namespace shoal::app {

struct Identity {
  protocol::Credentials credentials;
  HostPort manager_address;  // The address that it joined through (possibly a name), or advertised at init.
  ManagerInfos managers;     // The last known list.
  std::optional<Ipv4> data_address;
  bool is_pinned = false;  // `data_address` came from --data-path-addr.
  // The addresses to use if this node is promoted.
  HostPort listen{"0.0.0.0", default_control_port};
  HostPort advertise{"", default_control_port};

  std::optional<ha::ManagerConfig> manager;
  std::string evicted_reason;       // Set if the cluster has removed this manager, which must then not run.
  std::uint64_t refused_epoch = 0;  // The epoch in which the manager's store was seen to go back in time, or zero.
  std::string unlock_key;           // If set, the key that encrypts the other fields on disk. It is never saved.

  static Fields<Identity> fields();
};

class DataDir {
 public:
  DataDir(std::string path, const std::string& run_dir) : path_(std::move(path)), state_dir_(path_, run_dir, worker_) {}

  // Returns nothing for a node in no cluster. Fails as `unauthorized` if the file is sealed with another key, as
  // `unsupported` if it is of a newer format, and otherwise if it is lost or is damaged together with its spare.
  Async<Result<std::optional<Identity>>> open_identity(std::string unlock_key);
  // Also true if the identity is lost, but other files show that there was one.
  bool has_identity() const;
  Async<Result<>> save_identity(const Identity& identity);

  const std::string& path() const { return path_; }
  ha::StateDir& state_dir() { return state_dir_; }
  // Marks the store that this identity names as Shoal's own, if it has no marker yet.
  Async<Result<>> adopt_store(Result<std::optional<Identity>> identity);

  // Moves the store and then the identity here from another data directory. It can be repeated.
  Async<Result<>> take_files_from(std::string other_dir);
  // Moves the identity and the store into damaged/, and returns where they are.
  Async<Result<std::string>> set_files_aside();
  // Removes the identity and the store. It first writes the `leaving` marker, so that a restart finishes the job.
  Async<Result<>> begin_leaving();
  bool is_leaving() const;
  Async<Result<>> finish_leaving();

 private:
  [[nodiscard]] Result<std::optional<Identity>> load_identity(const std::string& unlock_key) const;
  [[nodiscard]] Result<> repair_identity() const;
  std::string path_of(std::string_view name) const { return fmt::format("{}/{}", path_, name); }

  std::string path_;
  ha::StateDir state_dir_;
  io::Worker worker_;
};

}  // namespace shoal::app
