// A Docker Engine that runs nothing. It speaks HTTP to the real client, takes its time, and misbehaves when told to.
//
// What a container does follows from its image: "stubborn" ignores SIGTERM, "checked" has a health check, "crashing"
// exits within seconds, and "missing" cannot be pulled.
#pragma once

#include "base/json.hpp"
#include "io/async/job.hpp"
#include "io/http/server.hpp"
#include "io/http/url.hpp"
#include "simulation/kernel.hpp"
#include "simulation/runtime.hpp"

namespace shoal::simulation {

struct Container {
  std::string id;
  std::string name;
  Json config;
  std::map<std::string, Ipv4> addresses;  // By the network's name.
  std::vector<std::string> volumes;
  std::string status = "created";
  bool is_healthy = false;
  int exit_code = 0;
  io::Semaphore lock{1};
  io::Job process;

  bool is_running() const { return status == "running"; }
  TaskId task() const { return {name.substr(name.rfind('.') + 1)}; }
  std::string service() const { return name.substr(0, name.find('.')); }
};

class Engine {
 public:
  struct Observer {
    std::function<void(const Container&)> starting;
    std::function<void(const Container&)> signalled;  // By a stop that the daemon asked for.
  };

  Engine(Kernel& kernel, Observer observer) : kernel_(kernel), observer_(std::move(observer)) {}

  std::string socket() const { return "/" + kernel_.host.name; }
  bool is_up() const { return process_.has_value(); }
  void start();
  // Without live-restore, a clean stop ends the containers, and after a kill the next start does.
  void stop(bool is_clean);
  void end_all(int exit_code);
  void end(Container& container, int exit_code);
  void remove_volumes();

  std::map<std::string, std::shared_ptr<Container>> containers;  // By name.
  std::set<std::string> networks;
  std::set<std::string> volumes;
  bool has_live_restore = false;
  bool is_hung = false;
  bool has_faulty_removals = false;  // Stops and deletes fail, hang, or take effect without an answer.

 private:
  using Reply = Async<Result<Json>>;

  struct Process {
    explicit Process(const std::string& socket) : listener(must(io::listen_local(socket))) {}

    io::ListenerPtr listener;
    std::vector<std::weak_ptr<std::string>> subscribers;  // What is still to be sent to each.
    io::Condition happened;
    io::Job serving;
  };

  Async<> handle(io::Exchange& exchange);
  Async<> stream_events(io::Exchange& exchange);
  Reply route(std::string method, io::Target target, Json body);
  Reply route_container(std::string method, std::string reference, std::string verb);
  Result<Json> route_network(std::string_view method, const std::string& name, std::string_view verb, const Json& body);
  Result<Json> create(const std::string& name, const Json& body);
  Result<Json> launch(Container& container);
  Async<> live(Container& container);
  Json list_containers() const;
  Json list_volumes() const;
  std::shared_ptr<Container> find(const std::string& reference) const;
  void announce(std::string_view type, std::string_view action, const Container* container = nullptr);
  void announce_volume(std::string_view action, const std::string& name);
  void publish(const Json& event);

  Kernel& kernel_;
  Observer observer_;
  std::optional<Process> process_;
};

}  // namespace shoal::simulation
