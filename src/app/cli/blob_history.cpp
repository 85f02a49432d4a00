#include "app/cli/blob_history.hpp"

#include "app/cli/daemon_client.hpp"
#include "app/cli/table.hpp"
#include "base/codec.hpp"
#include "io/http/url.hpp"
#include "model/state/blob_history.hpp"

namespace shoal::app {
namespace {

Result<std::string> blob_path(BlobKind kind, std::string_view name) {
  if (trim(name).empty()) return fail(ErrorKind::invalid, "the name is empty; `docker {} ls` lists the names", kind);
  return fmt::format("/shoal/{}s/{}", kind, io::escape(trim(name)));
}

std::string history_table(const std::vector<HistoryEntry>& history) {
  std::vector<std::vector<std::string>> rows{{"EDITION", "LAST WRITTEN", "STATE", "SERVICES"}};
  for (const HistoryEntry& entry : history) {
    const std::string written = format_timestamp(entry.written_at);
    rows.push_back({std::to_string(entry.edition), fmt::format("{}Z", cut(written, '.').before),
                    entry.is_current ? "current" : "earlier",
                    entry.services.empty() ? "-" : join(entry.services, ", ")});
  }
  return format_table(rows);
}

}  // namespace

Async<Result<>> show_history(DaemonAddress daemon, BlobKind kind, std::string name, bool json) {
  const auto path = blob_path(kind, name);
  if (!path) co_return propagate(path);
  auto call = call_daemon(std::move(daemon), "GET", *path + "/history");
  const auto body = co_await call;
  const auto history = body ? decode<std::vector<HistoryEntry>>(*body) : propagate(body);
  if (!history) co_return propagate(history);
  fmt::print("{}", json ? encode(*history) + "\n" : history_table(*history));
  co_return {};
}

Async<Result<>> roll_back_content(DaemonAddress daemon, BlobKind kind, std::string name,
                                  std::optional<std::string> edition) {
  const auto path = blob_path(kind, name);
  if (!path) co_return propagate(path);
  const std::string query = edition ? "?to=" + io::escape(*edition) : "";
  auto call = call_daemon(std::move(daemon), "POST", *path + "/rollback" + query);
  const auto body = co_await call;
  const auto reply = body ? Json::parse(*body) : propagate(body);
  if (!reply) co_return propagate(reply);
  for (const Json& line : (*reply)["Warnings"].items()) fmt::print("{}\n", line.string());
  fmt::print("If a stack defines this {}, correct its file too: the next deploy writes that file's content.\n", kind);
  co_return {};
}

}  // namespace shoal::app
