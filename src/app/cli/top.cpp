#include "app/cli/top.hpp"

#include <span>

#include "app/cli/daemon_client.hpp"
#include "app/cli/table.hpp"
#include "io/async/loop.hpp"
#include "io/os/terminal.hpp"

namespace shoal::app {
namespace {

constexpr Duration top_refresh_pause = 1s;
constexpr std::string_view clear_screen = "\x1b[H\x1b[2J";
constexpr double nearly_full = 0.9;

// As in `docker stats`, 100% is one core.
std::string format_cpu(const UsageRow& row) {
  const std::string used = fmt::format("{:.1f}%", 100 * row.usage.cpu);
  return row.cpu_limit > 0 ? fmt::format("{} / {:.0f}%", used, 100 * row.cpu_limit) : used;
}

std::string format_memory(const UsageRow& row) {
  const std::string used = format_bytes(row.usage.memory_bytes);
  return row.memory_limit > 0 ? fmt::format("{} / {}", used, format_bytes(row.memory_limit)) : used;
}

Colour colour_of(const UsageRow& row) {
  if (!row.error.empty()) return Colour::red;
  const bool lacks_cpu = row.cpu_limit > 0 && row.usage.cpu > nearly_full * row.cpu_limit;
  const bool lacks_memory = row.memory_limit > 0 && static_cast<double>(row.usage.memory_bytes) >
                                                        nearly_full * static_cast<double>(row.memory_limit);
  return lacks_cpu || lacks_memory ? Colour::yellow : Colour::none;
}

std::string usage_table(std::string kind, std::span<const UsageRow> all, std::size_t limit) {
  const bool is_of_tasks = kind == "TASK";
  std::vector<std::vector<std::string>> rows{
      {std::move(kind), is_of_tasks ? "NODE" : "TASKS", "CPU", "MEMORY", "RECEIVED", "SENT"}};
  if (all.size() > limit) rows.front().front() += fmt::format(" ({} of {})", limit, all.size());
  std::vector<Colour> colours;
  for (const UsageRow& row : all.first(std::min(all.size(), limit))) {
    rows.push_back({row.name, is_of_tasks ? row.node : std::to_string(row.tasks), format_cpu(row), format_memory(row),
                    format_bytes(row.usage.received) + "/s", format_bytes(row.usage.sent) + "/s"});
    if (!row.error.empty()) rows.back() = {row.name, "-", "-", "-", "-", "-"};
    colours.push_back(colour_of(row));
  }
  return format_table(rows, colours);
}

std::string describe_silent_nodes(const std::vector<UsageRow>& nodes) {
  const auto is_silent = [](const UsageRow& node) { return !node.error.empty(); };
  const auto first = std::ranges::find_if(nodes, is_silent);
  if (first == nodes.end()) return "";
  const std::string text =
      fmt::format("No figures from {} ({})", counted(std::ranges::count_if(nodes, is_silent), "node"), first->error);
  return coloured(Colour::red, without_control_characters(text)) + "\n";
}

}  // namespace

std::string format_usage(const UsageReport& report, std::optional<std::size_t> height) {
  constexpr std::size_t lines_without_rows = 7;
  std::size_t room = height ? std::max(*height, lines_without_rows + 3) - lines_without_rows : SIZE_MAX;
  const std::size_t nodes = std::min(report.nodes.size(), room / 3);
  room -= nodes;
  const std::size_t services = std::min(report.services.size(), room / 2);
  return fmt::format("{}{}\n{}\n{}", usage_table("NODE", report.nodes, nodes), describe_silent_nodes(report.nodes),
                     usage_table("SERVICE", report.services, services),
                     usage_table("TASK", report.tasks, room - services));
}

// Once it has shown something, an election or a lost connection only interrupts the figures.
Async<Result<>> show_top(DaemonAddress daemon, bool json, bool once) {
  auto report = co_await fetch_from_daemon<UsageReport>(daemon, "/shoal/top");
  if (!report) co_return propagate(report);
  if (json || once || !io::terminal_height())
    co_return io::write_standard_output(json ? encode(*report) + "\n" : format_usage(*report, std::nullopt));
  while (report || failed_with(report, ErrorKind::unavailable)) {
    const std::string screen = report ? format_usage(*report, io::terminal_height())
                                      : without_control_characters(report.error().message) + "\n";
    if (auto written = io::write_standard_output(fmt::format("{}{}", clear_screen, screen)); !written)
      co_return written;
    co_await io::sleep_for(top_refresh_pause);
    report = co_await fetch_from_daemon<UsageReport>(daemon, "/shoal/top");
  }
  co_return propagate(report);
}

}  // namespace shoal::app
