// The self-test's calls to its own daemon. A call that fails as `unavailable` may succeed later.
#pragma once

#include "app/cli/daemon_address.hpp"
#include "base/json.hpp"

namespace shoal::app {

// Repeats `attempt` for as long as it fails as `unavailable`, up to the limit.
Async<Result<>> eventually(std::function<Async<Result<>>()> attempt, Duration limit = 1min);

// Whether anything answers an HTTP request at that port of 127.0.0.1.
Async<Result<>> check_port_answers(std::uint16_t port);

class TestSwarm {
 public:
  // The image serves HTTP at `port`, and has curl.exe.
  TestSwarm(DaemonAddress daemon, std::string image, std::uint16_t port)
      : daemon_(std::move(daemon)), image_(std::move(image)), port_(port) {}

  std::uint16_t port() const { return port_; }

  Async<Result<Json>> get(std::string path) const;
  Async<Result<Json>> post(std::string path, Json body) const;

  // A spec to be edited and given to `run`. Its ports are published on 127.0.0.1 alone.
  Json service_spec(std::string_view name, std::string_view network, std::vector<std::uint16_t> published = {}) const;
  // Creates the service and, unless it exists, its network. Returns its containers once they all run.
  Async<Result<std::vector<std::string>>> run(Json spec) const;

  // Fetches the URL from inside the container.
  Async<Result<>> check_reaches(std::string container, std::string url) const;

  // Asks for every service, secret and network to be removed, as `docker stack rm` does.
  Async<Result<>> remove_objects() const;
  Async<Result<>> check_has_no_containers() const;

 private:
  Async<Result<>> find_running(std::string service, std::size_t count, std::vector<std::string>* containers) const;
  Async<Result<>> read_exit_code(std::string exec, std::int64_t* exit_code) const;
  Async<Result<>> remove_all_of(std::string kind) const;

  DaemonAddress daemon_;
  std::string image_;
  std::uint16_t port_;
};

}  // namespace shoal::app
