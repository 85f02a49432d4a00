// The directory in which an engine keeps its place in a Swarm. Every call blocks.
//
// An import renames it to swarm.before-shoal, and changes nothing in it. That copy is the way back.
#pragma once

#include "protocol/credentials.hpp"
#include "swarm/raft/store.hpp"

namespace shoal::migration {

// As they were given to `swarm init` or `swarm join`. Each may be empty.
struct SwarmAddresses {
  std::string listen;
  std::string advertise;
  std::string data_path;
};

class SwarmDirectory {
 public:
  explicit SwarmDirectory(const std::string& engine_root)
      : active_(engine_root + "/swarm"), saved_(active_ + ".before-shoal") {}

  bool is_in_swarm() const;
  bool is_set_aside() const;
  const std::string& saved_path() const { return saved_; }

  // These read the copy, if there is one.
  [[nodiscard]] Result<protocol::Credentials> credentials(std::string_view unlock_key) const;
  [[nodiscard]] Result<Timestamp> certificate_expiry() const;
  [[nodiscard]] Result<SwarmAddresses> addresses() const;
  [[nodiscard]] Result<swarm::RaftStates> raft_states(std::string_view unlock_key) const;

  [[nodiscard]] Result<> check_can_set_aside() const;
  // The engine must be stopped for these two.
  [[nodiscard]] Result<> set_aside() const;
  [[nodiscard]] Result<> put_back() const;

 private:
  std::string path_of(std::string_view name) const;
  [[nodiscard]] Result<swarm::NodeKey> node_key(std::string_view unlock_key) const;

  std::string active_;
  std::string saved_;
};

}  // namespace shoal::migration
