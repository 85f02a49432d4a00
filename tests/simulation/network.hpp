// Connections between simulated hosts, and from a daemon to its engine. They take the place of sockets and of TLS.
#pragma once

#include <deque>

#include "io/async/sync.hpp"
#include "io/net/socket.hpp"
#include "protocol/credentials.hpp"

namespace shoal::simulation {

struct Host {
  std::string name;
  Ipv4 address;
  protocol::Principal principal;
  bool is_on = false;
  bool is_cut_off = false;
  bool is_control_blocked = false;  // Its router can still be reached.
};

// Whether packets pass between the two.
bool can_reach(const Host& one, const Host& other);

// Accepts connections for as long as it exists: at a socket's path, or as the manager.
class Listener final : public io::Listener {
 public:
  static constexpr const char* manager = "manager";

  Listener(std::string name, const Host& host);
  ~Listener() override;

  Async<Result<io::StreamPtr>> accept() override;
  HostPort address() const override { return {name_}; }

  // The caller's end of a new connection.
  io::StreamPtr connect_from(const Host& caller);
  const Host& host() const { return host_; }

 private:
  std::string name_;
  const Host& host_;
  std::deque<io::StreamPtr> backlog_;
  io::Condition has_backlog_;
};

// An agent dials the manager at the name of its own host, which tells the simulated network who is calling.
void set_hosts(std::vector<const Host*> hosts);

}  // namespace shoal::simulation
