#include "app/cli/doctor.hpp"

#include <algorithm>

#include "app/cli/daemon_client.hpp"
#include "app/cli/table.hpp"
#include "app/host/docker_socket.hpp"
#include "base/codec.hpp"
#include "base/text.hpp"
#include "io/async/job.hpp"
#include "io/os/process.hpp"
#include "io/os/systemd.hpp"
#include "model/finding.hpp"

namespace shoal::app {
namespace {

std::vector<std::string> row_of(const PathReport& path) {
  const std::chrono::duration<double, std::milli> round_trip = path.round_trip;
  return {path.from,
          path.to,
          std::string{to_string(path.kind)},
          path.via.empty() ? "-" : path.via,
          path.round_trip == 0s ? "-" : fmt::format("{:.1f} ms", round_trip.count()),
          path.mtu == 0 ? "-" : std::to_string(path.mtu)};
}

std::string table_of(const std::vector<PathReport>& paths) {
  if (paths.empty()) return "";
  std::vector<std::vector<std::string>> rows{{"FROM", "TO", "PATH", "VIA", "ROUND TRIP", "MTU"}};
  std::ranges::transform(paths, std::back_inserter(rows), row_of);
  return format_table(rows) + "\n";
}

std::string table_of(const std::vector<HostCheck>& checks) {
  if (checks.empty()) return "";
  std::vector<std::vector<std::string>> rows{{"CHECK", "RESULT"}};
  for (const HostCheck& check : checks) rows.push_back({check.subject, check.result});
  return format_table(rows) + "\n";
}

std::string table_of(const std::vector<FastPathReport>& reports) {
  if (reports.empty()) return "";
  std::vector<std::vector<std::string>> rows{{"NODE", "TCP PATH", "WHY"}};
  for (const auto& [node, kind, reason] : reports) rows.push_back({node, std::string{to_string(kind)}, reason});
  return format_table(rows) + "\n";
}

std::string to_text(const Diagnosis& diagnosis) {
  std::string text = table_of(diagnosis.host_checks) + table_of(diagnosis.paths) + table_of(diagnosis.fast_paths);
  for (const Finding& finding : diagnosis.findings) text += format_finding(finding) + "\n";
  if (diagnosis.nodes.empty()) return text;
  return text + fmt::format("Examined {}.{}\n", without_control_characters(join(diagnosis.nodes, ", ")),
                            diagnosis.findings.empty() ? " All is as it should be." : "");
}

// systemd accepts connections even for a daemon that cannot start, so a quick request goes ahead of the slow one.
// It has an API version that the daemon refuses by itself, because a real ping would start an engine that is stopped.
Async<Result<std::string>> fetch_diagnosis(DaemonAddress daemon) {
  constexpr Duration daemon_ping_timeout = 20s;
  auto ping = io::with_timeout(daemon_ping_timeout, "the daemon's answer", call_daemon(daemon, "GET", "/v1.0/_ping"));
  auto answer = co_await ping;
  if (failed_with(answer, ErrorKind::timed_out)) co_return answer;
  answer = co_await call_daemon(daemon, "GET", "/shoal/doctor");
  co_return answer;
}

std::string remedy_for_silent_daemon() {
  if (!io::is_root() || !io::is_systemd_running())
    return "run this as root, start `shoal daemon`, or name its socket with --socket";
  return fmt::format(
      "run `systemctl start shoal`, and see `journalctl -u shoal` if that fails{}",
      has_docker_socket() ? ". `shoal default-endpoint off` lets `docker` reach the engine meanwhile" : "");
}

}  // namespace

std::string format_finding(const Finding& finding) {
  const std::string title =
      finding.node.empty() ? finding.subject : fmt::format("{}: {}", finding.node, finding.subject);
  return fmt::format("{}\n  cause:  {}\n  remedy: {}\n", without_control_characters(title),
                     without_control_characters(finding.cause), without_control_characters(finding.remedy));
}

Async<Result<>> run_doctor(DaemonAddress daemon, bool json) {
  auto call = fetch_diagnosis(daemon);
  const auto body = co_await call;
  const bool is_refused = failed_with(body, ErrorKind::forbidden) || failed_with(body, ErrorKind::unauthorized);
  if (is_refused && !daemon.chosen_by.empty()) co_return propagate(body);
  auto diagnosis = body ? decode<Diagnosis>(*body) : propagate(body);
  if (!diagnosis) {
    diagnosis = Diagnosis{.findings = {to_finding("daemon", diagnosis.error().message, remedy_for_silent_daemon())}};
  }
  fmt::print("{}", json ? encode(*diagnosis) + "\n" : to_text(*diagnosis));
  std::ignore = std::fflush(stdout);
  const std::size_t count = diagnosis->findings.size();
  if (count == 0) co_return {};
  co_return fail(ErrorKind::conflict, "found {}", counted(count, "problem"));
}

}  // namespace shoal::app
