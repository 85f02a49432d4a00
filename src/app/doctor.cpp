#include "app/doctor.hpp"

#include <algorithm>

#include "app/daemon_client.hpp"
#include "base/codec.hpp"
#include "base/text.hpp"
#include "model/finding.hpp"

namespace shoal::app {
namespace {

// Some of the text comes from containers and from other nodes, and must not drive the terminal.
std::string printable(std::string text) {
  std::ranges::replace_if(text, [](char c) { return static_cast<unsigned char>(c) < ' ' || c == '\x7f'; }, ' ');
  return text;
}

using Row = std::array<std::string, 6>;

Row row_of(const PathReport& path) {
  const std::chrono::duration<double, std::milli> round_trip = path.round_trip;
  return {printable(path.from),
          printable(path.to),
          std::string{to_string(path.kind)},
          path.via.empty() ? "-" : printable(path.via),
          path.round_trip == 0s ? "-" : fmt::format("{:.1f} ms", round_trip.count()),
          path.mtu == 0 ? "-" : std::to_string(path.mtu)};
}

std::string table_of(const std::vector<PathReport>& paths) {
  if (paths.empty()) return "";
  std::vector<Row> rows{{"FROM", "TO", "PATH", "VIA", "ROUND TRIP", "MTU"}};
  std::ranges::transform(paths, std::back_inserter(rows), row_of);
  std::array<std::size_t, std::tuple_size_v<Row>> widths{};
  for (const Row& row : rows) {
    for (std::size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], row[i].size());
  }
  std::string text;
  for (const Row& row : rows) {
    for (std::size_t i = 0; i + 1 < row.size(); ++i) text += fmt::format("{:{}}  ", row[i], widths[i]);
    text += row.back() + "\n";
  }
  return text + "\n";
}

std::string to_text(const Diagnosis& diagnosis) {
  std::string text = table_of(diagnosis.paths);
  for (const Finding& finding : diagnosis.findings) {
    const std::string title =
        finding.node.empty() ? finding.subject : fmt::format("{}: {}", finding.node, finding.subject);
    text += fmt::format("{}\n  cause:  {}\n  remedy: {}\n\n", printable(title), printable(finding.cause),
                        printable(finding.remedy));
  }
  if (diagnosis.nodes.empty()) return text;
  return text + fmt::format("Examined {}.{}\n", printable(join(diagnosis.nodes, ", ")),
                            diagnosis.findings.empty() ? " All is as it should be." : "");
}

}  // namespace

Async<Result<>> run_doctor(DoctorOptions options) {
  auto calling = call_daemon(options.socket, "GET", "/shoal/doctor");
  const auto body = co_await calling;
  auto diagnosis = body ? decode<Diagnosis>(*body) : pass_on(body);
  if (!diagnosis) {
    diagnosis =
        Diagnosis{.findings = {to_finding("daemon", diagnosis.error().message,
                                          "run this as root, start `shoal daemon`, or name its socket with --socket")}};
  }
  fmt::print("{}", options.json ? encode(*diagnosis) + "\n" : to_text(*diagnosis));
  std::ignore = std::fflush(stdout);
  const std::size_t count = diagnosis->findings.size();
  if (count == 0) co_return {};
  co_return fail(ErrorKind::conflict, "found {} problem{}", count, count == 1 ? "" : "s");
}

}  // namespace shoal::app
