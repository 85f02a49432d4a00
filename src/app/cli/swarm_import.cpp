#include "app/cli/swarm_import.hpp"

#include "app/cli/daemon_client.hpp"
#include "app/cli/prompt.hpp"
#include "app/cli/table.hpp"
#include "base/codec.hpp"

namespace shoal::app {
namespace {

constexpr Duration progress_poll_interval = 100ms;
// A step often fails for a moment, as while an engine starts. One that fails for long is left to the daemon.
constexpr Duration problem_delay = 5s;
constexpr Duration problem_timeout = 2min;

void print_line(const std::string& line) {
  fmt::print("{}\n", without_control_characters(line));
  std::ignore = std::fflush(stdout);
}

void print_findings(std::string_view title, const Findings& findings) {
  if (findings.empty()) return;
  fmt::print("\n{}\n", title);
  for (const auto& [node, subject, cause, remedy] : findings) {
    print_line(fmt::format("  {}{}{}", subject, subject.empty() ? "" : ": ", cause));
    if (!remedy.empty()) print_line("    remedy: " + remedy);
  }
}

Async<Result<ImportReport>> send_import_request(DaemonAddress daemon, ImportRequest request) {
  const auto answer = co_await call_daemon(daemon, "POST", "/shoal/import", encode(request));
  co_return answer ? decode<ImportReport>(*answer) : propagate(answer);
}

Result<> print_check(const ImportReport& report) {
  if (report.obstacles.empty()) {
    print_line(fmt::format("{} will move to Shoal.{}", report.summary,
                           report.restarts.empty() ? " No task will restart." : ""));
  }
  print_findings("What will restart:", report.restarts);
  print_findings("What will be different:", report.warnings);
  print_findings("What stands in the way:", report.obstacles);
  std::ignore = std::fflush(stdout);
  if (!report.obstacles.empty())
    return fail(ErrorKind::conflict, "the Swarm cannot move yet; mend that, and check again");
  print_line("\nNothing stands in the way. Move it with `sudo shoal import --go`.");
  return {};
}

Async<Result<>> follow_import(DaemonAddress daemon) {
  std::size_t printed = 0;
  std::string shown_problem;
  Instant healthy_at = io::now();
  while (true) {
    const auto answer = co_await call_daemon(daemon, "GET", "/shoal/import");
    const auto progress = answer ? decode<ImportProgress>(*answer) : propagate(answer);
    if (!progress)
      co_return fail(progress.error().kind, "{}; run this again once the daemon is back", progress.error().message);
    for (; printed < progress->lines.size(); ++printed) print_line(progress->lines[printed]);
    const std::string& problem = progress->problem;
    if (!progress->is_running) co_return problem.empty() ? Result<>{} : fail(ErrorKind::conflict, "{}", problem);
    if (problem.empty()) healthy_at = io::now();
    if (io::now() > healthy_at + problem_timeout)
      co_return fail(ErrorKind::timed_out, "{}. The daemon keeps trying, and this command follows it again", problem);
    if (io::now() > healthy_at + problem_delay && std::exchange(shown_problem, problem) != problem)
      print_line("  Still trying: " + problem);
    co_await io::sleep_for(progress_poll_interval);
  }
}

// Returns Swarm's unlock key, if the user has had to give it.
Async<Result<std::string>> confirm_undo(DaemonAddress daemon, bool force) {
  ImportRequest preview{.action = ImportAction::preview_undo};
  auto report = co_await send_import_request(daemon, preview);
  if (failed_with(report, ErrorKind::unauthorized)) {
    preview.unlock_key = ask("Please enter the unlock key that Swarm had at the import: ");
    report = co_await send_import_request(daemon, preview);
  }
  if (!report) co_return propagate(report);
  if (!report->summary.empty()) print_line(report->summary);
  if (report->losses.empty()) co_return preview.unlock_key;
  print_line("Swarm comes back as it was at the import, so this is lost:");
  for (const std::string& loss : report->losses) print_line("  " + loss);
  const std::string answer = force ? "y" : to_lower(ask("Go back to Swarm? [y/N] "));
  if (answer == "y" || answer == "yes") co_return preview.unlock_key;
  co_return fail(ErrorKind::conflict, "nothing was changed; answer y, or add --force");
}

}  // namespace

Async<Result<>> run_import(DaemonAddress daemon, ImportRequest request, bool force) {
  if (request.action == ImportAction::undo) {
    const auto unlock_key = co_await confirm_undo(daemon, force);
    if (!unlock_key) co_return propagate(unlock_key);
    request.unlock_key = *unlock_key;
  }
  const auto report = co_await send_import_request(daemon, request);
  if (!report) co_return propagate(report);
  if (request.action == ImportAction::check) co_return print_check(*report);
  if (request.action == ImportAction::go || request.action == ImportAction::undo) {
    print_line("The daemons do this, and go on if you interrupt this command.");
    auto followed = co_await follow_import(daemon);
    co_return followed;
  }
  print_line(report->summary);
  print_findings("What stands in the way:", report->obstacles);
  if (report->obstacles.empty()) co_return {};
  co_return fail(ErrorKind::conflict, "this node cannot move yet; mend that, and run this again");
}

}  // namespace shoal::app
