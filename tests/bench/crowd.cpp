// crowd MANAGER TOKEN NODES routed|unrouted
//
// Many workers in one process. Each joins and holds its session over the real protocol, has no engine, and reports its
// tasks running as soon as it is told of them. `routed` ones never report a probe key, so real nodes route to them
// without verifying the path. Whenever the totals have changed it prints "<sessions> <tasks assigned>".
#include "base/text.hpp"
#include "io/async/job.hpp"
#include "io/async/sync.hpp"
#include "io/os/process.hpp"
#include "pki/secret.hpp"
#include "protocol/transport.hpp"

namespace shoal {
namespace {

constexpr Duration timeout = 1min;
constexpr Duration report_interval = 5ms;
constexpr std::size_t concurrent_joins = 20;
constexpr std::size_t key_size = 32;

class Crowd {
 public:
  Crowd(HostPort manager, std::string token, bool is_routed)
      : manager_(std::move(manager)), token_(std::move(token)), is_routed_(is_routed) {}

  Async<> run(int size) {
    io::JobGroup nodes;
    for (int number = 0; number < size; ++number) nodes.spawn(live(number));
    std::string printed;
    while (nodes.size() == static_cast<std::size_t>(size)) {
      const std::string totals = fmt::format("{} {}\n", sessions_, assigned_);
      if (std::exchange(printed, totals) != totals) fmt::print(stderr, "{}", totals);
      co_await io::sleep_for(report_interval);
    }
  }

 private:
  Async<> live(int number) {
    const auto ended = co_await attend(number);
    fmt::print(stderr, "node {}: {}\n", number, ended.error().message);
  }

  // Runs one node's session, which ends only by failing.
  Async<Result<>> attend(int number) {
    auto permit = co_await joining_.acquire();
    const NodeDescription description{fmt::format("crowd{}", number), {"x86_64", "linux"}};
    const protocol::Join join{.token = token_, .description = description};
    const auto credentials = co_await protocol::join_cluster(manager_, join);
    if (!credentials) co_return propagate(credentials);
    auto callee = co_await protocol::dial_manager(manager_, *credentials);
    if (!callee) co_return propagate(callee);

    protocol::NodeReport report{description};
    if (!is_routed_) report.network_info = NetworkInfo{.probe_key = {pki::random_bytes(key_size)}};
    std::vector<protocol::Message> replies{protocol::Hello{}, report};
    std::set<TaskId> known;
    while (true) {
      for (const protocol::Message& reply : replies) {
        const auto sent = co_await callee->channel.send(reply);
        if (!sent) co_return sent;
      }
      const auto message = co_await callee->channel.receive(timeout);
      if (!message) co_return propagate(message);
      replies = answer(*message, known);
      if (std::holds_alternative<protocol::WholeView>(*message)) {
        ++sessions_;
        permit.reset();
      }
    }
  }

  std::vector<protocol::Message> answer(const protocol::Message& message, std::set<TaskId>& known) {
    if (const auto* whole = std::get_if<protocol::WholeView>(&message)) return act_on(whole->view, known);
    if (const auto* changes = std::get_if<ViewChanges>(&message)) return act_on(changes->changed, known);
    if (std::holds_alternative<protocol::Heartbeat>(message)) return {message};
    return {};
  }

  std::vector<protocol::Message> act_on(const View& view, std::set<TaskId>& known) {
    protocol::Statuses statuses;
    for (const auto& [id, assignment] : view.assignments) {
      if (!assignment) continue;
      if (known.insert(id).second) ++assigned_;
      const Task& task = assignment->task;
      const TaskState state = is_wanted(task.desired) ? task.desired : TaskState::shutdown;
      if (task.status.state < state) statuses.tasks[id] = {.state = state};
    }
    std::vector<protocol::Message> replies{protocol::Applied{view.topology.view_version.revision}};
    if (!statuses.tasks.empty()) replies.emplace_back(std::move(statuses));
    return replies;
  }

  HostPort manager_;
  std::string token_;
  bool is_routed_;
  io::Semaphore joining_{concurrent_joins};
  std::size_t sessions_ = 0;
  std::size_t assigned_ = 0;
};

int run(const std::vector<std::string>& arguments) {
  const auto manager = HostPort::parse(arguments.size() == 4 ? arguments[0] : "");
  const auto size = parse_integer<int>(arguments.size() == 4 ? arguments[2] : "");
  if (!manager || !size) {
    fmt::print(stderr, "usage: crowd HOST:PORT TOKEN NODES routed|unrouted\n");
    return EXIT_FAILURE;
  }
  io::prepare_for_serving();
  Crowd crowd{*manager, arguments[1], arguments[3] == "routed"};
  io::run(crowd.run(*size));
  return EXIT_FAILURE;
}

}  // namespace
}  // namespace shoal

int main(int argc, char** argv) { return shoal::run(shoal::io::own_arguments(argc, argv)); }
