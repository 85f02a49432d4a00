#include "app/cli/rebalance.hpp"

#include "app/cli/daemon_client.hpp"
#include "app/cli/table.hpp"
#include "base/text.hpp"
#include "io/async/loop.hpp"
#include "io/http/url.hpp"
#include "model/command.hpp"
#include "model/reports/rollout.hpp"

namespace shoal::app {
namespace {

using RebalancePreviews = std::vector<RebalancePreview>;

constexpr Duration rebalance_poll_interval = 500ms;

Async<Result<RebalancePreviews>> fetch_previews(DaemonAddress daemon, std::vector<std::string> services) {
  const auto reply =
      co_await poll_daemon(std::move(daemon), "/shoal/rebalance?services=" + io::escape(join(services, ",")));
  co_return reply ? from_json<RebalancePreviews>(*reply) : propagate(reply);
}

// Returns the services that have moves to make.
std::vector<std::string> show_moves(const RebalancePreviews& previews) {
  std::vector<std::string> uneven;
  std::vector<std::vector<std::string>> rows{{"TASK", "FROM", "TO"}};
  for (const RebalancePreview& preview : previews) {
    if (!preview.obstacle.empty()) fmt::print("{} stays uneven, because {}.\n", preview.service, preview.obstacle);
    if (!preview.obstacle.empty() || preview.moves.empty()) continue;
    uneven.push_back(preview.service);
    for (const SlotMove& move : preview.moves)
      rows.push_back({fmt::format("{}.{}", preview.service, move.slot), move.from, move.to});
  }
  fmt::print("{}", uneven.empty() ? "Nothing is to be moved.\n" : format_table(rows));
  std::ignore = std::fflush(stdout);
  return uneven;
}

Async<Result<>> until_rebalanced(DaemonAddress daemon, std::vector<std::string> services, Duration limit) {
  const Instant began = io::now();
  while (true) {
    auto fetching = within_limit(began, limit, fetch_previews(daemon, services));
    const auto previews = co_await fetching;
    if (!previews) co_return propagate(previews);
    bool is_under_way = false;
    std::vector<std::string_view> stopped;
    for (const RebalancePreview& preview : *previews) {
      is_under_way = is_under_way || preview.is_under_way;
      if (!preview.is_under_way && !preview.moves.empty()) stopped.push_back(preview.service);
    }
    if (!is_under_way && stopped.empty()) co_return {};
    if (!is_under_way) {
      co_return fail(ErrorKind::conflict,
                     "a move of {} has failed, so no further one was made; see `docker service ps --no-trunc {}`",
                     join(stopped, ", "), join(stopped, " "));
    }
    if (io::now() - began >= limit)
      co_return fail(ErrorKind::timed_out, "the time is up, and the moves go on; see `shoal rebalance --dry-run`");
    co_await io::sleep_for(rebalance_poll_interval);
  }
}

}  // namespace

Async<Result<>> rebalance_services(DaemonAddress daemon, RebalanceOptions options) {
  const auto limit = wait_limit_of(options.wait);
  if (!limit) co_return propagate(limit);
  if (!options.services.empty() && list_items(join(options.services, ",")).empty())
    co_return fail(ErrorKind::invalid, "the service's name is empty; `docker service ls` lists the services");
  const auto previews = co_await fetch_previews(daemon, options.services);
  if (!previews) co_return propagate(previews);
  const Rebalance command{show_moves(*previews)};
  if (options.is_dry_run || command.references.empty()) co_return {};
  auto call = call_daemon(daemon, "POST", "/shoal/rebalance", encode(command));
  const auto started = co_await call;
  if (!started) co_return propagate(started);
  if (options.wait.detaches) co_return {};
  auto finished = co_await until_rebalanced(daemon, command.references, *limit);
  if (finished) fmt::print("All moves are done.\n");
  co_return finished;
}

}  // namespace shoal::app
