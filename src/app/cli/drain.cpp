#include "app/cli/drain.hpp"

#include "app/cli/daemon_client.hpp"
#include "app/cli/period.hpp"
#include "app/cli/table.hpp"
#include "io/async/loop.hpp"
#include "io/http/url.hpp"
#include "model/reports/drain_preview.hpp"

namespace shoal::app {
namespace {

using DrainedTasks = std::vector<DrainedTask>;

constexpr Duration drain_poll_interval = 500ms;
constexpr std::size_t max_slots_listed = 5;

std::string describe_outcome(const DrainedTask& task) {
  const std::string volumes = join(task.volumes, ", ");
  switch (task.outcome) {
    case DrainOutcome::moves: return "moves to another node";
    case DrainOutcome::leaves_data:
      return fmt::format("moves without its data in volume {}, as shoal.failover allows", volumes);
    case DrainOutcome::waits_for_data:
      if (volumes.empty()) return "stops, and waits for this node, as shoal.failover asks";
      return fmt::format("stops, and waits for its data; `shoal volume move {} --to NODE` starts it elsewhere",
                         task.volumes.front());
    case DrainOutcome::finds_no_node: return "stops, and waits, since there is " + task.obstacle;
    case DrainOutcome::stops: return "stops, and gets no successor elsewhere";
    case DrainOutcome::is_stopping: return "is stopping already";
  }
  std::unreachable();
}

std::string drain_table(const DrainedTasks& tasks) {
  if (tasks.empty()) return "";
  std::vector<std::vector<std::string>> rows{{"TASK", "IN A DRAIN IT"}};
  std::vector<Colour> colours;
  for (const DrainedTask& task : tasks) {
    rows.push_back({task.slot, describe_outcome(task)});
    const bool is_routine = task.outcome == DrainOutcome::moves || task.outcome >= DrainOutcome::stops;
    colours.push_back(is_routine ? Colour::none : Colour::yellow);
  }
  return format_table(rows, colours);
}

std::string describe_remaining(const DrainedTasks& tasks) {
  std::vector<std::string> slots;
  for (const DrainedTask& task : tasks) {
    if (slots.size() < max_slots_listed)
      slots.push_back(task.error.empty() ? task.slot : fmt::format("{} ({})", task.slot, task.error));
  }
  return without_control_characters(fmt::format("{} left: {}{}", counted(tasks.size(), "task"), join(slots, ", "),
                                                tasks.size() > slots.size() ? ", ..." : ""));
}

Async<Result<Json>> inspect_node(DaemonAddress daemon, std::string reference) {
  auto call = call_daemon(std::move(daemon), "GET", "/nodes/" + io::escape(reference));
  const auto body = co_await call;
  co_return body ? Json::parse(*body) : propagate(body);
}

Async<Result<>> set_drained(DaemonAddress daemon, Json node) {
  Json spec = node["Spec"];
  if (spec["Availability"].string() == "drain") co_return {};
  spec.set("Availability", "drain");
  auto call = call_daemon(
      std::move(daemon), "POST",
      fmt::format("/nodes/{}/update?version={}", io::escape(node["ID"].string()), node["Version"]["Index"].integer()),
      spec.dump());
  const auto updated = co_await call;
  if (!updated) co_return propagate(updated);
  co_return {};
}

std::string preview_path(const std::string& id) { return fmt::format("/shoal/nodes/{}/drain", io::escape(id)); }

Async<Result<>> until_empty(DaemonAddress daemon, std::string id, Instant deadline) {
  std::string shown;
  while (true) {
    const auto reply = co_await poll_daemon(daemon, preview_path(id));
    const auto tasks = reply ? from_json<DrainedTasks>(*reply) : propagate(reply);
    if (!tasks) co_return propagate(tasks);
    if (tasks->empty()) co_return {};
    if (std::exchange(shown, describe_remaining(*tasks)) != shown) {
      fmt::print("{}\n", shown);
      std::ignore = std::fflush(stdout);
    }
    const auto node = co_await inspect_node(daemon, id);
    if (node && (*node)["Spec"]["Availability"].string() != "drain")
      co_return fail(ErrorKind::conflict, "somebody has ended the drain; `shoal audit` says who");
    if (io::now() >= deadline)
      co_return fail(ErrorKind::timed_out, "the node is not empty yet, and the drain goes on; see `shoal doctor`");
    co_await io::sleep_for(drain_poll_interval);
  }
}

}  // namespace

Async<Result<>> drain_node(DaemonAddress daemon, DrainOptions options) {
  const auto timeout = options.timeout ? parse_period("--timeout", *options.timeout) : Duration{};
  if (!timeout) co_return propagate(timeout);
  if (trim(options.node).empty())
    co_return fail(ErrorKind::invalid, "the node's name is empty; `docker node ls` lists the nodes");
  const auto node = co_await inspect_node(daemon, std::string{trim(options.node)});
  if (!node) co_return propagate(node);
  const std::string id = (*node)["ID"].string();
  const std::string name = without_control_characters((*node)["Description"]["Hostname"].string());
  const auto tasks = co_await fetch_from_daemon<DrainedTasks>(daemon, preview_path(id));
  if (!tasks) co_return propagate(tasks);
  fmt::print("{}", drain_table(*tasks));
  std::ignore = std::fflush(stdout);
  if (options.is_dry_run) {
    fmt::print("{} has {}. Nothing was changed.\n", name, counted(tasks->size(), "task"));
    co_return {};
  }
  auto done = co_await set_drained(daemon, *node);
  const Instant deadline = options.timeout ? io::now() + *timeout : Instant::max();
  if (done) done = co_await until_empty(daemon, id, deadline);
  if (!done) co_return done;
  const auto drained = co_await inspect_node(daemon, id);
  if (drained && (*drained)["Status"]["State"].string() == "down") {
    fmt::print("{} is drained. It is down, so any containers that it still runs stop when it returns.\n", name);
  } else {
    fmt::print("{0} is empty. `docker node update --availability active {0}` puts it back to work.\n", name);
  }
  co_return {};
}

}  // namespace shoal::app
