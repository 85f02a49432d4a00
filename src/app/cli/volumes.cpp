#include "app/cli/volumes.hpp"

#include "app/cli/daemon_client.hpp"
#include "app/cli/table.hpp"
#include "io/async/loop.hpp"
#include "io/http/url.hpp"
#include "io/os/terminal.hpp"
#include "model/objects/volume_move.hpp"
#include "model/volumes/volume_listing.hpp"

namespace shoal::app {
namespace {

std::string volume_table(const std::vector<ListedVolume>& volumes) {
  std::vector<std::vector<std::string>> rows{{"VOLUME", "NODE", "DRIVER", "SLOTS", "STATE"}};
  for (const ListedVolume& volume : volumes) {
    for (const ListedCopy& copy : volume.copies) {
      rows.push_back({volume.name, copy.node, or_dash(copy.driver) + (copy.is_shared ? " (shared)" : ""),
                      or_dash(join(copy.slots, ",")), std::string{to_string(copy.state)}});
    }
  }
  return format_table(rows);
}

// A service's name has no dots.
Result<ReleaseVolumes> parse_release_target(std::string_view target) {
  const auto [service, slot] = cut(trim(target), '.');
  const auto number = slot ? parse_integer<std::uint64_t>(*slot) : std::nullopt;
  if (service.empty() || (slot && !number))
    return fail(ErrorKind::invalid, "\"{}\" names no slot; write SERVICE, or SERVICE.SLOT such as db.1", target);
  return ReleaseVolumes{std::string{service}, number};
}

// A terminal has one line for the bytes, which is redrawn. A log gets a line every few seconds.
class ProgressPrinter {
 public:
  void print(const MoveProgress& progress) {
    constexpr Duration log_interval = 5s;
    const bool is_terminal = io::terminal_height().has_value();
    const bool is_last_count = progress.copied == progress.total;
    if (is_terminal) fmt::print("\r\x1b[K");
    if (!progress.message.empty()) {
      fmt::print("{}\n", without_control_characters(progress.message));
    } else if (progress.total > 0 && (is_terminal || is_last_count || io::now() - printed_at_ >= log_interval)) {
      fmt::print("  {} of {} ({}%){}", format_bytes(progress.copied), format_bytes(progress.total),
                 100 * progress.copied / progress.total, is_terminal && !is_last_count ? "" : "\n");
      printed_at_ = io::now();
    }
    std::ignore = std::fflush(stdout);
  }

 private:
  Instant printed_at_ = io::now();
};

}  // namespace

Async<Result<>> list_volumes(DaemonAddress daemon, bool json) {
  const auto volumes = co_await fetch_from_daemon<std::vector<ListedVolume>>(daemon, "/shoal/volumes");
  if (!volumes) co_return propagate(volumes);
  fmt::print("{}", json ? encode(*volumes) + "\n" : volume_table(*volumes));
  co_return {};
}

Async<Result<>> release_volumes(DaemonAddress daemon, std::string target) {
  const auto command = parse_release_target(target);
  if (!command) co_return propagate(command);
  auto call = call_daemon(std::move(daemon), "POST", "/shoal/volumes/release", encode(*command));
  const auto answer = co_await call;
  const auto reply = answer ? Json::parse(*answer) : propagate(answer);
  if (!reply) co_return propagate(reply);
  for (const Json& line : (*reply)["Warnings"].items()) fmt::print("{}\n", without_control_characters(line.string()));
  fmt::print("Shoal removes no copy; see `shoal volume ls`.\n");
  co_return {};
}

Async<Result<>> move_volume(DaemonAddress daemon, BeginVolumeMove request) {
  for (std::string* name : {&request.volume, &request.to, &request.from}) *name = std::string{trim(*name)};
  auto lines = co_await post_for_stream(daemon, "/shoal/volumes/move", encode(request));
  if (!lines) co_return propagate(lines);
  ProgressPrinter printer;
  while (true) {
    const auto line = co_await lines->next();
    if (!line || !*line) {
      co_return fail(
          ErrorKind::unavailable,
          "the manager was lost during the move. Unless they have started on the new node, the slots go on with "
          "their old copy within {}; see `shoal volume ls`",
          format_duration(volume_move_lease));
    }
    const auto progress = from_json<MoveProgress>(**line);
    if (!progress) co_return propagate(progress);
    printer.print(*progress);
    if (!progress->error.empty())
      co_return fail(ErrorKind::conflict, "{}", without_control_characters(progress->error));
    if (progress->is_done) co_return {};
  }
}

Async<Result<>> remove_volume_copies(DaemonAddress daemon, std::vector<std::string> volumes, std::string node) {
  if (std::ranges::any_of(volumes, [](const std::string& volume) { return trim(volume).empty(); }))
    co_return fail(ErrorKind::invalid, "a volume's name is empty; `shoal volume ls` lists them");
  Result<> outcome;
  for (const std::string& volume : volumes) {
    auto call = call_daemon(daemon, "DELETE",
                            fmt::format("/shoal/volumes/{}?node={}", io::escape(trim(volume)), io::escape(trim(node))));
    const auto removed = co_await call;
    if (removed) {
      fmt::print("Removed {} from {}.\n", trim(volume), trim(node));
      continue;
    }
    // The caller prints the last error.
    if (!outcome) fmt::print(stderr, "shoal: {}\n", without_control_characters(outcome.error().message));
    outcome = propagate(removed);
  }
  co_return outcome;
}

}  // namespace shoal::app
