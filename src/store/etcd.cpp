#include "store/etcd.hpp"

#include "base/encoding.hpp"
#include "base/text.hpp"
#include "io/job.hpp"
#include "io/json_lines.hpp"
#include "io/socket.hpp"

namespace shoal::store {
namespace {

constexpr std::string_view records_begin = "state/";
constexpr std::string_view records_end = "state0";  // '0' follows '/'.
constexpr std::string_view fence_key = "leader";

constexpr Duration status_limit = 2s;
constexpr Duration call_limit = 15s;
constexpr Duration bulk_limit = 2min;
constexpr std::size_t largest_answer = std::size_t{1} << 30;
constexpr int records_per_page = 256;

// The gateway writes 64-bit numbers as strings, and leaves out what is zero.
std::int64_t number(const Json& json) { return parse_integer<std::int64_t>(json.string()).value_or(0); }
std::string bytes(const Json& json) { return from_base64(json.string()).value_or(""); }

std::string record_key(std::string_view key) { return to_base64(fmt::format("{}{}", records_begin, key)); }

Json records_from(std::string_view key) {
  return Json::Object{{"key", record_key(key)}, {"range_end", to_base64(records_end)}};
}

Entry entry_of(const Json& pair) {
  std::string key = bytes(pair["key"]);
  return {key.erase(0, records_begin.size()), bytes(pair["value"])};
}

Json operation_for(const Entry& entry) {
  Json operation;
  Json& request = operation.edit(entry.value ? "request_put" : "request_delete_range");
  request.set("key", record_key(entry.key));
  if (entry.value) request.set("value", to_base64(*entry.value));
  return operation;
}

Json with(std::string_view key, Json value) {
  Json object;
  object.set(key, std::move(value));
  return object;
}

Async<Result<std::unique_ptr<io::HttpConnection>>> open(std::string socket, std::string path, std::string body) {
  auto stream = co_await io::connect_local(socket);
  if (!stream) co_return fail(ErrorKind::unavailable, "etcd is not running");
  auto connection = std::make_unique<io::HttpConnection>(std::move(*stream));
  io::Request request{.method = "POST", .target = "/v3/" + path, .body = std::move(body)};
  request.headers.set("Host", "localhost");
  const auto response = co_await connection->call(std::move(request));
  if (!response) co_return fail(ErrorKind::timed_out, "etcd did not answer: {}", response.error().message);
  if (response->status == 200) co_return connection;
  const auto text = co_await connection->read_body(largest_answer);
  const Json refusal = Json::parse(text.value_or("")).value_or(Json{});
  co_return fail(ErrorKind::timed_out, "etcd answered {}: {}", response->status, refusal["message"].string());
}

Async<Result<Json>> exchange(std::string socket, std::string path, std::string body) {
  const auto connection = co_await open(std::move(socket), std::move(path), std::move(body));
  if (!connection) co_return pass_on(connection);
  const auto text = co_await (*connection)->read_body(largest_answer);
  auto answer = text ? Json::parse(*text) : pass_on(text);
  if (!answer) co_return fail(ErrorKind::timed_out, "etcd's answer broke off: {}", answer.error().message);
  co_return answer;
}

Async<Result<>> outcome_of(Async<Result<Json>> call) {
  const auto answer = co_await call;
  if (!answer) co_return pass_on(answer);
  co_return {};
}

// One message may hold several revisions, but never a part of one.
std::vector<Etcd::Records> commits_in(const Json& message) {
  std::vector<Etcd::Records> commits;
  for (const Json& event : message["events"].items()) {
    const EtcdRevision revision = number(event["kv"]["mod_revision"]);
    if (commits.empty() || commits.back().revision != revision) commits.push_back({.revision = revision});
    Entry& entry = commits.back().entries.emplace_back(entry_of(event["kv"]));
    if (event["type"].string() == "DELETE") entry.value.reset();
  }
  return commits;
}

}  // namespace

Async<Result<Json>> Etcd::call(std::string_view path, const Json& request, Duration limit) const {
  return io::within(limit, "etcd's answer",
                    exchange(socket_, std::string{path}, request.is_null() ? "{}" : request.dump()));
}

Async<Result<Etcd::Status>> Etcd::status() const {
  auto calling = call("maintenance/status", {}, status_limit);
  const auto answer = co_await calling;
  if (!answer) co_return pass_on(answer);
  const Json& header = (*answer)["header"];
  co_return Status{header["member_id"].string(), (*answer)["leader"].string(), number(header["revision"]),
                   number((*answer)["dbSize"]), number((*answer)["dbSizeInUse"])};
}

Async<Result<Etcd::Records>> Etcd::load() const {
  Records records;
  while (true) {
    Json request = records_from(records.entries.empty() ? "" : records.entries.back().key + '\0');
    request.set("limit", records_per_page);
    request.set("revision", records.revision);
    auto calling = call("kv/range", request, bulk_limit);
    const auto page = co_await calling;
    if (!page) co_return pass_on(page);
    if (records.revision == 0) records.revision = number((*page)["header"]["revision"]);
    for (const Json& pair : (*page)["kvs"].items()) records.entries.push_back(entry_of(pair));
    if (!(*page)["more"].boolean()) co_return records;
  }
}

Async<Result<EtcdRevision>> Etcd::last_change_of(std::string key) const {
  auto calling = call("kv/range", with("key", record_key(key)), call_limit);
  const auto answer = co_await calling;
  if (!answer) co_return pass_on(answer);
  const Json::Array& pairs = (*answer)["kvs"].items();
  co_return pairs.empty() ? 0 : number(pairs.front()["mod_revision"]);
}

Async<Result<>> Etcd::watch(EtcdRevision after, std::function<Result<>(Records)> take) const {
  Json wanted = records_from("");
  wanted.set("start_revision", after + 1);
  auto opening = io::within(call_limit, "etcd's answer", open(socket_, "watch", with("create_request", wanted).dump()));
  auto connection = co_await opening;
  if (!connection) co_return pass_on(connection);
  io::JsonLines lines{std::move(*connection)};
  while (true) {
    const auto line = co_await lines.next();
    if (!line || !*line) co_return fail(ErrorKind::unavailable, "etcd ended the watch");
    const Json& message = (**line)["result"];
    if (message.is_null() || message["canceled"].boolean())
      co_return fail(ErrorKind::unavailable, "etcd ended the watch");
    for (Records& commit : commits_in(message)) {
      if (auto taken = take(std::move(commit)); !taken) co_return taken;
    }
  }
}

Async<Result<EtcdRevision>> Etcd::claim(std::string claimant) const {
  Json request = with("key", to_base64(fence_key));
  request.set("value", to_base64(claimant));
  auto calling = call("kv/put", request, call_limit);
  const auto answer = co_await calling;
  if (!answer) co_return pass_on(answer);
  co_return number((*answer)["header"]["revision"]);
}

Async<Result<>> Etcd::commit(std::vector<Entry> entries, EtcdRevision claim) const {
  Json is_latest = with("key", to_base64(fence_key));
  is_latest.set("target", "MOD");
  is_latest.set("result", "EQUAL");
  is_latest.set("mod_revision", claim);
  Json request;
  request.edit("compare").push_back(std::move(is_latest));
  for (const Entry& entry : entries) request.edit("success").push_back(operation_for(entry));
  auto calling = call("kv/txn", request, bulk_limit);
  const auto answer = co_await calling;
  if (!answer) co_return pass_on(answer);
  if (!(*answer)["succeeded"].boolean())
    co_return fail(ErrorKind::unavailable, "another manager has taken the lead; try again");
  co_return {};
}

Async<Result<std::vector<Etcd::Member>>> Etcd::members() const {
  auto calling = call("cluster/member/list", {}, call_limit);
  const auto answer = co_await calling;
  if (!answer) co_return pass_on(answer);
  std::vector<Member> members;
  for (const Json& member : (*answer)["members"].items()) {
    // etcd learns a member's name only once that has started.
    for (const Json& url : member["peerURLs"].items()) {
      const std::string socket = url.string().substr(url.string().rfind('/') + 1);
      members.push_back({member["ID"].string(), std::string{cut(socket, ':').before}, member["isLearner"].boolean()});
    }
  }
  co_return members;
}

Async<Result<MemberId>> Etcd::add_learner(std::string name) const {
  Json request = with("isLearner", true);
  request.edit("peerURLs").push_back(url_of(name));
  auto calling = call("cluster/member/add", request, call_limit);
  const auto answer = co_await calling;
  if (!answer) co_return pass_on(answer);
  co_return (*answer)["member"]["ID"].string();
}

Async<Result<>> Etcd::promote(const MemberId& learner) const {
  return outcome_of(call("cluster/member/promote", with("ID", learner), call_limit));
}

Async<Result<>> Etcd::remove(const MemberId& member) const {
  return outcome_of(call("cluster/member/remove", with("ID", member), call_limit));
}

Async<Result<>> Etcd::hand_lead_to(const MemberId& member) const {
  return outcome_of(call("maintenance/transfer-leadership", with("targetID", member), status_limit));
}

Async<Result<>> Etcd::compact(EtcdRevision before) const {
  return outcome_of(call("kv/compaction", with("revision", before), bulk_limit));
}

Async<Result<>> Etcd::touch() const {
  return outcome_of(call("kv/put", with("key", to_base64("touched")), call_limit));
}

Async<Result<>> Etcd::defragment() const { return outcome_of(call("maintenance/defragment", {}, bulk_limit)); }

}  // namespace shoal::store
