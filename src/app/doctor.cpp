#include "app/doctor.hpp"

#include <algorithm>

#include "base/codec.hpp"
#include "base/text.hpp"
#include "io/http_connection.hpp"
#include "io/job.hpp"
#include "io/socket.hpp"

namespace shoal::app {
namespace {

constexpr Duration answer_limit = 1min;
constexpr std::size_t largest_answer = std::size_t{256} << 20;

Async<Result<Diagnosis>> ask_daemon(std::string socket) {
  auto stream = co_await io::connect_local(socket);
  if (!stream) co_return pass_on(stream);
  io::HttpConnection connection{std::move(*stream)};
  io::Request request{.method = "GET", .target = "/shoal/doctor"};
  request.headers.set("Host", "localhost");
  auto response = co_await connection.call(std::move(request));
  if (!response) co_return pass_on(response);
  auto body = co_await connection.read_body(largest_answer);
  if (!body) co_return pass_on(body);
  if (response->status == 200) co_return decode<Diagnosis>(*body);
  co_return fail(
      ErrorKind::unsupported,
      "{} answered with status {}; restart `shoal daemon` if it is an older release, or name its socket with --socket",
      socket, response->status);
}

// Some of the text comes from containers and from other nodes, and must not drive the terminal.
std::string printable(std::string text) {
  std::ranges::replace_if(text, [](char c) { return static_cast<unsigned char>(c) < ' ' || c == '\x7f'; }, ' ');
  return text;
}

}  // namespace

std::string to_text(const Diagnosis& diagnosis) {
  std::string text;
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

Async<Result<>> run_doctor(DoctorOptions options) {
  auto asking = io::within(answer_limit, "the daemon's answer", ask_daemon(options.socket));
  auto diagnosis = co_await asking;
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
