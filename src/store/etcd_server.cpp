#include "store/etcd_server.hpp"

#include "base/log.hpp"
#include "base/text.hpp"
#include "io/async/worker.hpp"
#include "io/os/file.hpp"
#include "store/transactions.hpp"

namespace shoal::store {
namespace {

constexpr Duration start_poll_interval = 50ms;
constexpr std::size_t max_line_length = 400;
// By default, Go lets its heap grow by 100 % before it collects garbage.
constexpr std::string_view garbage_limit = "GOGC=40";

std::vector<std::string> command_for(const EtcdMemberConfig& place, EtcdStart how,
                                     const std::vector<std::string>& others) {
  std::string cluster = fmt::format("{}={}", place.name, url_of(place.name));
  for (const std::string& other : others) cluster += fmt::format(",{}={}", other, url_of(other));
  return {
      "etcd",
      "--name=" + place.name,
      "--data-dir=" + place.data_dir,
      "--listen-client-urls=" + url_of("client"),
      "--advertise-client-urls=" + url_of("client"),
      "--listen-peer-urls=" + url_of(place.name),
      "--initial-advertise-peer-urls=" + url_of(place.name),
      "--initial-cluster=" + cluster,
      fmt::format("--initial-cluster-state={}", how == EtcdStart::found ? "new" : "existing"),
      fmt::format("--force-new-cluster={}", how == EtcdStart::force_new_cluster),
      // A leader is missed after 1.5 to 3 s. With a pre-vote, a member that was cut off cannot unseat a good one.
      "--heartbeat-interval=150",
      "--election-timeout=1500",
      "--pre-vote=true",
      // etcd's own check refuses every change for 5 s after the last. The leader asks each member instead.
      "--strict-reconfig-check=false",
      // Transactions are limited by their size alone, and etcd must refuse one that it could not read again.
      "--max-txn-ops=1000000",
      fmt::format("--max-request-bytes={}", max_record_size + (std::size_t{1} << 20)),
      "--quota-backend-bytes=8589934592",
      fmt::format("--snapshot-count={}", entries_between_snapshots),
      "--logger=zap",
      "--log-level=warn",
  };
}

}  // namespace

bool EtcdMemberConfig::has_data() const { return io::exists(data_dir + "/member/wal"); }

Result<> check_etcd_is_installed() {
  if (const auto version = installed_etcd_version(); !version) return propagate(version);
  return {};
}

Async<Result<>> check_etcd_can_run(EtcdMemberConfig place) {
  const auto version = installed_etcd_version();
  if (!version) co_return propagate(version);
  if (auto roomy = check_etcd_has_space(place.data_dir); !roomy) co_return roomy;
  io::Worker worker;
  auto reading = worker.run(std::bind_front(check_etcd_can_read_log, place.data_dir, *version));
  auto readable = co_await reading;
  co_return readable;
}

Result<std::unique_ptr<EtcdServer>> EtcdServer::start(const EtcdMemberConfig& place, EtcdStart how,
                                                      const std::vector<std::string>& others) {
  if (const auto installed = check_etcd_is_installed(); !installed) return propagate(installed);
  for (const std::string& own : {socket_name("client"), socket_name(place.name)}) {
    if (const auto removed = io::remove_all(place.socket_dir + "/" + own); !removed) return propagate(removed);
  }
  auto child = io::Child::start(command_for(place, how, others), place.socket_dir, {std::string{garbage_limit}});
  if (!child) return propagate(child);
  return std::make_unique<EtcdServer>(place.client(), std::move(*child));
}

EtcdServer::EtcdServer(Etcd client, std::unique_ptr<io::Child> child)
    : client_(std::move(client)), child_(std::move(child)), reading_(read_log()) {}

Async<Result<>> EtcdServer::until_serving() {
  while (!has_exited_) {
    const auto status = co_await client_.status();
    if (status && !status->leader.empty()) co_return {};
    co_await exited_.wait_until(io::now() + start_poll_interval);
  }
  auto exit = co_await until_exit();
  co_return exit;
}

Async<Result<>> EtcdServer::until_exit() {
  while (!has_exited_) co_await exited_.wait();
  if (const auto installed = installed_etcd_version(); installed && refused_version_) {
    if (auto recent = check_etcd_is_recent_enough(*installed, *refused_version_); !recent) co_return recent;
  }
  co_return fail(ErrorKind::internal, "etcd stopped{}{}", last_error_line_.empty() ? "" : ": ", last_error_line_);
}

Async<> EtcdServer::read_log() {
  std::string input;
  while (true) {
    const auto data = co_await child_->output().read();
    if (!data || data->empty()) break;
    input += *data;
    const std::size_t whole = input.rfind('\n') + 1;
    for (const std::string_view line : split(std::string_view{input}.substr(0, whole), '\n')) take_line(line);
    input.erase(0, whole);
  }
  has_exited_ = true;
  exited_.notify_all();
}

// Its log is JSON, but a panic or a refused flag is plain text, of which the first line tells most.
void EtcdServer::take_line(std::string_view line) {
  if (trim(line).empty()) return;
  const Json entry = Json::parse(line).value_or(Json{});
  if (const auto version = cluster_version_in(entry)) refused_version_ = version;
  std::string text = entry.is_null() ? std::string{line} : entry["msg"].string();
  if (!entry["error"].string().empty()) text += ": " + entry["error"].string();
  text.resize(std::min(text.size(), max_line_length));
  log::debug("etcd: {}", text);
  if (entry["level"].string() != "warn" && (!entry.is_null() || last_error_line_.empty()))
    last_error_line_ = std::move(text);
}

}  // namespace shoal::store
