#include "migration/coordinator/swarm_client.hpp"

#include "base/codec.hpp"
#include "io/async/job.hpp"
#include "io/http/url.hpp"
#include "model/labels/swarm.hpp"

namespace shoal::migration {
namespace {

constexpr int max_attempts = 5;  // Against writes that come between two calls.
constexpr Duration attempt_pause = 200ms;
constexpr Duration task_poll_interval = 100ms;

std::string filtered(std::string_view path, std::string_view filters) {
  return fmt::format("{}?filters={}", path, io::escape(filters));
}

}  // namespace

Async<Result<swarm::Export>> SwarmClient::read_api() {
  swarm::Export state;
  Json unlock;
  Json host;
  Json bridge;
  const std::vector<std::pair<std::string, Json*>> readings{
      {"/swarm/unlockkey", &unlock},
      {"/swarm", &state.swarm},
      {"/nodes", &state.nodes},
      {filtered("/networks", R"({"scope":["swarm"]})"), &state.networks},
      {"/networks/host?scope=swarm", &host},
      {"/networks/bridge?scope=swarm", &bridge},
      {"/secrets", &state.secrets},
      {"/configs", &state.configs},
      {filtered("/services", R"({"runtime":["container","plugin"]})"), &state.services},
      {"/tasks", &state.tasks}};
  for (const auto& [path, into] : readings) {
    auto reply = co_await engine_.call("GET", path);
    if (!reply) co_return propagate(reply, "reading the Swarm");
    *into = std::move(*reply);
  }
  for (Json* predefined : {&host, &bridge}) {
    predefined->edit("Labels").set(swarm_predefined_label, "true");  // The API hides Swarm's own labels.
    state.networks.push_back(std::move(*predefined));
  }
  state.unlock_key = unlock["UnlockKey"].string();
  co_return state;
}

Async<Result<swarm::Export>> SwarmClient::export_state(SwarmDirectory directory, io::Worker& worker) {
  for (int attempt = 1;; ++attempt) {
    auto state = co_await read_api();
    if (!state) co_return state;
    const auto read_files = [directory, key = state->unlock_key] { return directory.raft_states(key); };
    auto states = co_await worker.run(read_files);
    auto raft = states ? swarm::match_with_api(std::move(*states), *state) : propagate(states);
    if (raft) {
      state->raft = std::move(*raft);
      co_return state;
    }
    if (attempt == max_attempts) {
      co_return fail(raft.error().kind, "{}; stop whatever keeps changing the Swarm, or run this on another manager",
                     raft.error().message);
    }
    co_await io::sleep_for(attempt_pause);
  }
}

Async<Result<SwarmTasks>> SwarmClient::tasks() {
  const auto listed = co_await engine_.call("GET", "/tasks");
  if (!listed) co_return propagate(listed);
  SwarmTasks tasks;
  for (const Json& task : listed->items()) {
    tasks.push_back({{task["ServiceID"].string()},
                     {task["NodeID"].string()},
                     from_json<TaskState>(task["DesiredState"]).value_or(TaskState::running),
                     from_json<TaskState>(task["Status"]["State"]).value_or(TaskState::created)});
  }
  co_return tasks;
}

Async<Result<bool>> SwarmClient::until_tasks(std::function<bool(const SwarmTasks&)> test, Duration timeout) {
  const Instant deadline = io::now() + timeout;
  while (true) {
    const auto listed = co_await tasks();
    if (!listed) co_return propagate(listed);
    if (const bool passes = test(*listed); passes || io::now() >= deadline) co_return passes;
    co_await io::sleep_for(task_poll_interval);
  }
}

Async<Result<std::set<NodeId>>> SwarmClient::ready_nodes() {
  const auto listed = co_await engine_.call("GET", "/nodes");
  if (!listed) co_return propagate(listed);
  std::set<NodeId> ready;
  for (const Json& node : listed->items()) {
    if (node["Status"]["State"].string() == "ready") ready.insert({node["ID"].string()});
  }
  co_return ready;
}

Async<Result<>> SwarmClient::update(std::string path, std::function<bool(Json& spec)> edit) {
  for (int attempt = 1;; ++attempt) {
    const auto object = co_await engine_.call("GET", path);
    if (failed_with(object, ErrorKind::not_found)) co_return {};
    if (!object) co_return propagate(object);
    Json spec = (*object)["Spec"];
    if (!edit(spec)) co_return {};
    const std::string target = fmt::format("{}/update?version={}", path, (*object)["Version"]["Index"].integer());
    const auto updated = co_await engine_.call("POST", target, spec);
    if (updated) co_return {};
    if (attempt == max_attempts) co_return propagate(updated);
    co_await io::sleep_for(attempt_pause);
  }
}

Async<> SwarmClient::set_availability(NodeId node, Availability availability, Result<>& outcome) {
  const auto edit = [wanted = to_string(availability)](Json& spec) {
    return std::exchange(spec.edit("Availability"), wanted).string() != wanted;
  };
  const auto updated = co_await update("/nodes/" + to_string(node), edit);
  if (!updated) outcome = updated;
}

Async<Result<>> SwarmClient::set_availabilities(Availabilities wanted) {
  Result<> outcome;
  std::vector<Async<>> updates;
  for (const auto& [node, availability] : wanted) updates.push_back(set_availability(node, availability, outcome));
  co_await io::when_all(std::move(updates));
  co_return outcome;
}

Async<Result<>> SwarmClient::scale(ServiceId service, std::uint64_t replicas) {
  return update("/services/" + to_string(service), [replicas](Json& spec) {
    Json& count = spec.edit("Mode").edit("Replicated").edit("Replicas");
    return std::cmp_not_equal(std::exchange(count, replicas).integer(), replicas);
  });
}

}  // namespace shoal::migration
