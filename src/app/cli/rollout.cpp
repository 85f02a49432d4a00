#include "app/cli/rollout.hpp"

#include <algorithm>

#include "api/render/log_format.hpp"
#include "app/cli/daemon_client.hpp"
#include "app/cli/period.hpp"
#include "app/cli/table.hpp"
#include "base/text.hpp"
#include "io/async/loop.hpp"
#include "io/http/url.hpp"
#include "model/reports/rollout.hpp"

namespace shoal::app {
namespace {

using Rollouts = std::vector<Rollout>;

constexpr Duration rollout_poll_interval = 300ms;
constexpr int shown_log_lines = 20;

Async<Result<std::vector<api::LogMessage>>> read_log_tail(DaemonAddress daemon, TaskId id) {
  const std::string path = "/tasks/" + io::escape(to_string(id));
  const auto task = co_await fetch_from_daemon<Json>(daemon, path);
  if (!task) co_return propagate(task);
  if ((*task)["Status"]["ContainerStatus"]["ContainerID"].string().empty()) co_return std::vector<api::LogMessage>{};
  auto call = call_daemon(
      daemon, "GET", fmt::format("{}/logs?stdout=1&stderr=1&timestamps=1&details=1&tail={}", path, shown_log_lines));
  const auto log = co_await call;
  if (!log) co_return propagate(log);
  co_return api::LogDecoder{!(*task)["Spec"]["ContainerSpec"]["TTY"].boolean()}.feed(*log);
}

Async<> show_log_tail(DaemonAddress daemon, Rollout rollout) {
  const auto messages = co_await read_log_tail(std::move(daemon), rollout.failed_task);
  if (!messages)
    fmt::print(stderr, "The log of task {} cannot be read: {}\n", rollout.failed_task, messages.error().message);
  if (!messages || messages->empty()) co_return;
  fmt::print(stderr, "The last lines of {}, task {}:\n", rollout.service, rollout.failed_task);
  for (const api::LogMessage& message : *messages)
    fmt::print(stderr, "  | {}\n", without_control_characters(std::string{cut(message.line, '\n').before}));
}

Async<Result<Rollouts>> fetch_rollouts(DaemonAddress daemon, std::string path, std::set<std::string> services) {
  const auto reply = co_await poll_daemon(std::move(daemon), std::move(path));
  if (!reply) co_return propagate(reply);
  auto rollouts = from_json<Rollouts>(reply->members().empty() ? *reply : Json::Array{*reply});
  if (!rollouts) co_return rollouts;
  if (!services.empty())
    std::erase_if(*rollouts, [&](const Rollout& rollout) { return !services.contains(rollout.service); });
  if (rollouts->size() < std::max<std::size_t>(services.size(), 1))
    co_return fail(ErrorKind::conflict, "somebody has removed a service meanwhile; `shoal audit` says who");
  co_return rollouts;
}

std::vector<std::string_view> services_in(const Rollouts& rollouts, RolloutState state) {
  std::vector<std::string_view> services;
  for (const Rollout& rollout : rollouts) {
    if (rollout.state == state) services.push_back(rollout.service);
  }
  return services;
}

void show_progress(const Rollouts& rollouts, Labels& shown) {
  constexpr std::array prefixes{"", "", "rolling back: ", "failed: "};
  constexpr std::array colours{Colour::none, Colour::green, Colour::yellow, Colour::red};
  for (const Rollout& rollout : rollouts) {
    const auto state = static_cast<std::size_t>(rollout.state);
    const std::string line =
        without_control_characters(fmt::format("{}: {}{}", rollout.service, prefixes.at(state), rollout.message));
    if (std::exchange(shown[rollout.service], line) != line) fmt::print("{}\n", coloured(colours.at(state), line));
  }
  std::ignore = std::fflush(stdout);
}

// An automatic rollback is waited for, so that the command ends with the service running again.
Async<Result<>> await_rollouts(DaemonAddress daemon, std::string path, std::set<std::string> services, Duration limit) {
  const Instant began = io::now();
  Labels shown;
  while (true) {
    auto fetching = within_limit(began, limit, fetch_rollouts(daemon, path, services));
    const auto rollouts = co_await fetching;
    if (!rollouts) co_return propagate(rollouts);
    show_progress(*rollouts, shown);
    auto unfinished = services_in(*rollouts, RolloutState::failing);
    if (const auto failed = services_in(*rollouts, RolloutState::failed); !failed.empty() && unfinished.empty()) {
      for (const Rollout& rollout : *rollouts) {
        if (!rollout.failed_task.empty()) co_await show_log_tail(daemon, rollout);
      }
      co_return fail(ErrorKind::conflict, "{} failed; see `docker service ps --no-trunc {}`", join(failed, ", "),
                     join(failed, " "));
    }
    std::ranges::copy(services_in(*rollouts, RolloutState::under_way), std::back_inserter(unfinished));
    if (unfinished.empty()) co_return {};
    if (io::now() - began >= limit) {
      co_return fail(ErrorKind::timed_out,
                     "the time is up, and Shoal goes on with {}; see `docker service ps --no-trunc {}`",
                     join(unfinished, ", "), join(unfinished, " "));
    }
    co_await io::sleep_for(rollout_poll_interval);
  }
}

}  // namespace

Result<Duration> wait_limit_of(const WaitOptions& options) {
  return options.timeout ? parse_period("--timeout", *options.timeout) : Duration::max();
}

Async<Result<>> await_stack(DaemonAddress daemon, std::string stack, std::set<std::string> services, Duration limit) {
  return await_rollouts(std::move(daemon), fmt::format("/shoal/stacks/{}/rollout", io::escape(stack)),
                        std::move(services), limit);
}

Async<Result<>> run_job(DaemonAddress daemon, std::string job, WaitOptions options) {
  const auto limit = wait_limit_of(options);
  if (!limit) co_return propagate(limit);
  if (trim(job).empty())
    co_return fail(ErrorKind::invalid, "the job's name is empty; `docker service ls` lists the jobs");
  const std::string path = "/shoal/services/" + io::escape(trim(job));
  auto call = call_daemon(daemon, "POST", path + "/run");
  const auto started = co_await call;
  if (!started) co_return propagate(started);
  if (options.detaches) co_return {};
  auto waiting = await_rollouts(daemon, path + "/rollout", {}, *limit);
  auto finished = co_await waiting;
  co_return finished;
}

}  // namespace shoal::app
