// Keeps a container's own entry in its /etc/hosts an IPv4 address.
//
// Engine 28 writes an address from an IPAM plugin as ::ffff:10.0.1.5, and leaves it out if the container has no IPv6.
// `hostname -i` then prints that form, or the service's VIP. Earlier engines and Engine 29 write it correctly.
#pragma once

#include "base/address.hpp"
#include "engine/client.hpp"
#include "io/async/worker.hpp"

namespace shoal::network {

// The line that the engine should have written.
std::string hosts_entry(Ipv4 address, std::string_view hostname, std::string_view domain);

// `entry` takes the place of its IPv4-mapped form, or else is added, unless it is there.
std::string with_hosts_entry(std::string hosts, const std::string& entry);

class HostsFiles {
 public:
  explicit HostsFiles(io::Worker& worker) : worker_(worker) {}

  void use_engine(engine::Client& engine) { engine_ = &engine; }

  // `endpoint` is the engine's ID for a link, and `sandbox` where it has mounted the container's network namespace.
  void note_joined(const std::string& endpoint, std::string sandbox, Ipv4 address);
  // Call it once the engine has written the file. A second call does nothing.
  Async<Result<>> correct(std::string endpoint);
  // Removes a corrected entry, which the engine does not recognise as its own.
  Async<Result<>> withdraw(std::string endpoint);

 private:
  struct Link {
    std::string sandbox;
    Ipv4 address;
  };
  struct Correction {
    std::string path;  // Empty if the file was right.
    std::string entry;
  };

  static Result<Correction> correct_file(const std::string& engine_root, const Link& link);

  io::Worker& worker_;
  engine::Client* engine_ = nullptr;
  std::string engine_root_ = "/var/lib/docker";  // The engine is asked if a container is not found there.
  std::map<std::string, Link> joined_;
  std::map<std::string, Correction> corrections_;
};

}  // namespace shoal::network
