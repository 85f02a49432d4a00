#include "store/etcd.hpp"

#include <algorithm>

#include "base/encoding.hpp"
#include "base/text.hpp"
#include "io/async/job.hpp"
#include "io/http/json_lines.hpp"
#include "io/net/socket.hpp"
#include "store/records.hpp"
#include "store/transactions.hpp"

namespace shoal::store {
namespace {

constexpr std::string_view records_prefix = "state/";
constexpr std::string_view journal_prefix = "journal/";
// This key sorts just before the records, so that one watch covers both.
constexpr std::string_view unfinished_key = "state.unfinished";
constexpr std::string_view fence_key = "leader";

constexpr Duration status_timeout = 2s;
constexpr Duration call_timeout = 15s;
constexpr Duration bulk_timeout = 2min;
constexpr std::size_t max_reply_size = std::size_t{1} << 30;
constexpr int records_per_page = 256;

// The gateway writes 64-bit numbers as strings, and leaves out what is zero.
std::int64_t number(const Json& json) { return parse_integer<std::int64_t>(json.string()).value_or(0); }
std::string bytes(const Json& json) { return from_base64(json.string()).value_or(""); }

Json with(std::string_view key, Json value) {
  Json object;
  object.set(key, std::move(value));
  return object;
}

std::string record_key(std::string_view key) { return fmt::format("{}{}", records_prefix, key); }

// From `first` to the last key that has the prefix.
Json key_range(std::string_view first, std::string_view prefix) {
  std::string end{prefix};
  ++end.back();
  return Json::Object{{"key", to_base64(first)}, {"range_end", to_base64(end)}};
}

Entry entry_of(const Json& pair, std::string_view prefix) {
  std::string key = bytes(pair["key"]);
  return {key.erase(0, prefix.size()), bytes(pair["value"])};
}

// Zero if the key that was read does not exist.
EtcdRevision last_change_in(const Json& answer) {
  const Json::Array& pairs = answer["kvs"].items();
  return pairs.empty() ? 0 : number(pairs.front()["mod_revision"]);
}

Json operation_for(std::string_view key, const std::optional<std::string>& value) {
  Json operation;
  Json& request = operation.edit(value ? "request_put" : "request_delete_range");
  request.set("key", to_base64(key));
  if (value) request.set("value", to_base64(*value));
  return operation;
}

Json operations_for(const std::vector<Entry>& entries, std::string_view prefix) {
  Json operations = Json::Array{};
  for (const auto& [key, value] : entries) operations.push_back(operation_for(fmt::format("{}{}", prefix, key), value));
  return operations;
}

Json and_clear_journal(Json operations) {
  operations.push_back(operation_for(unfinished_key, std::nullopt));
  operations.push_back(with("request_delete_range", key_range(journal_prefix, journal_prefix)));
  return operations;
}

// In the journal, a removal is an empty value, and every other value starts with one extra byte.
void encode_for_journal(Entry& entry) { entry.value = entry.value ? "+" + *entry.value : ""; }

void decode_from_journal(Entry& entry) {
  if (entry.value->empty()) {
    entry.value.reset();
  } else {
    entry.value->erase(0, 1);
  }
}

std::optional<Entry> extract_header(std::vector<Entry>& entries) {
  const auto found = std::ranges::find(entries, header_key, &Entry::key);
  if (found == entries.end()) return std::nullopt;
  Entry header = std::move(*found);
  entries.erase(found);
  return header;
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
  const auto text = co_await connection->read_body(max_reply_size);
  const Json refusal = Json::parse(text.value_or("")).value_or(Json{});
  co_return fail(ErrorKind::timed_out, "etcd answered {}: {}", response->status, refusal["message"].string());
}

Async<Result<Json>> exchange(std::string socket, std::string path, std::string body) {
  const auto connection = co_await open(std::move(socket), std::move(path), std::move(body));
  if (!connection) co_return propagate(connection);
  const auto text = co_await (*connection)->read_body(max_reply_size);
  auto answer = text ? Json::parse(*text) : propagate(text);
  if (!answer) co_return fail(ErrorKind::timed_out, "etcd's answer broke off: {}", answer.error().message);
  co_return answer;
}

Async<Result<>> outcome_of(Async<Result<Json>> call) {
  const auto answer = co_await call;
  if (!answer) co_return propagate(answer);
  co_return {};
}

// Turns the events of a watch into whole commits.
class CommitAssembler {
 public:
  // One message may hold several revisions, but never a part of one.
  std::vector<Etcd::Records> take(const Json& message) {
    std::vector<Etcd::Records> commits;
    const Json::Array& events = message["events"].items();
    const auto revision_at = [&events](std::size_t index) { return number(events[index]["kv"]["mod_revision"]); };
    for (std::size_t index = 0; index < events.size(); ++index) {
      note(events[index]);
      if (index + 1 < events.size() && revision_at(index + 1) == revision_at(index)) continue;
      if (std::exchange(is_part_, false)) {
        extract_header(entries_);  // Only the last part's header counts.
      } else if (!entries_.empty()) {
        commits.push_back({std::exchange(entries_, {}), revision_at(index)});
      }
    }
    return commits;
  }

 private:
  void note(const Json& event) {
    const bool is_removal = event["type"].string() == "DELETE";
    if (bytes(event["kv"]["key"]) == unfinished_key) {
      is_part_ = !is_removal;
      return;
    }
    Entry& entry = entries_.emplace_back(entry_of(event["kv"], records_prefix));
    if (is_removal) entry.value.reset();
  }

  std::vector<Entry> entries_;
  bool is_part_ = false;
};

}  // namespace

Async<Result<Json>> Etcd::call(std::string_view path, const Json& request, Duration timeout) const {
  return io::with_timeout(timeout, "etcd's answer",
                          exchange(socket_, std::string{path}, request.is_null() ? "{}" : request.dump()));
}

Async<Result<Etcd::Status>> Etcd::status() const {
  auto calling = call("maintenance/status", {}, status_timeout);
  const auto answer = co_await calling;
  if (!answer) co_return propagate(answer);
  const Json& header = (*answer)["header"];
  co_return Status{header["member_id"].string(), (*answer)["leader"].string(), number(header["revision"]),
                   number((*answer)["dbSize"]), number((*answer)["dbSizeInUse"])};
}

// etcd has no call for this alone. It flushes before it begins to send a snapshot, which is then left unread.
Async<Result<>> Etcd::flush() const {
  auto opening = io::with_timeout(call_timeout, "etcd's answer", open(socket_, "maintenance/snapshot", "{}"));
  const auto opened = co_await opening;
  if (!opened) co_return propagate(opened);
  co_return {};
}

// A revision of zero is the current one.
Async<Result<Json>> Etcd::read_key(std::string key, EtcdRevision revision) const {
  Json request = with("key", to_base64(key));
  request.set("revision", revision);
  return call("kv/range", request, call_timeout);
}

Async<Result<std::vector<Entry>>> Etcd::read_range(std::string prefix, EtcdRevision revision) const {
  std::vector<Entry> entries;
  while (true) {
    Json request = key_range(entries.empty() ? prefix : prefix + entries.back().key + '\0', prefix);
    request.set("limit", records_per_page);
    request.set("revision", revision);
    auto calling = call("kv/range", request, bulk_timeout);
    const auto page = co_await calling;
    if (!page) co_return propagate(page);
    for (const Json& pair : (*page)["kvs"].items()) entries.push_back(entry_of(pair, prefix));
    if (!(*page)["more"].boolean()) co_return entries;
  }
}

Async<Result<EtcdRevision>> Etcd::whole_revision() const {
  auto reading_marker = read_key(std::string{unfinished_key}, 0);
  const auto marker = co_await reading_marker;
  if (!marker) co_return propagate(marker);
  const EtcdRevision revision = number((*marker)["header"]["revision"]);
  if (last_change_in(*marker) == 0) co_return revision;
  auto reading_header = read_key(record_key(header_key), revision);
  const auto header = co_await reading_header;
  if (!header) co_return propagate(header);
  // A later header is from a leader that knows no journal. It built on the parts, so the journal no longer applies.
  if (last_change_in(*header) > last_change_in(*marker)) co_return revision;
  co_return fail(ErrorKind::conflict, "a large commit is being written; try again");
}

Async<Result<Etcd::Records>> Etcd::load() const {
  const auto revision = co_await whole_revision();
  if (!revision) co_return propagate(revision);
  auto reading = read_range(std::string{records_prefix}, *revision);
  auto entries = co_await reading;
  if (!entries) co_return propagate(entries);
  co_return Records{std::move(*entries), *revision};
}

Async<Result<EtcdRevision>> Etcd::last_change_of(std::string key) const {
  auto reading = read_key(record_key(key), 0);
  const auto answer = co_await reading;
  if (!answer) co_return propagate(answer);
  co_return last_change_in(*answer);
}

Async<Result<>> Etcd::watch(EtcdRevision after, std::function<Result<>(Records)> take) const {
  Json wanted = key_range(unfinished_key, records_prefix);
  wanted.set("start_revision", after + 1);
  auto opening =
      io::with_timeout(call_timeout, "etcd's answer", open(socket_, "watch", with("create_request", wanted).dump()));
  auto connection = co_await opening;
  if (!connection) co_return propagate(connection);
  io::JsonLines lines{std::move(*connection)};
  CommitAssembler assembler;
  while (true) {
    const auto line = co_await lines.next();
    if (!line || !*line) co_return fail(ErrorKind::unavailable, "etcd ended the watch");
    const Json& message = (**line)["result"];
    if (message.is_null() || message["canceled"].boolean())
      co_return fail(ErrorKind::unavailable, "etcd ended the watch");
    for (Records& commit : assembler.take(message)) {
      if (auto taken = take(std::move(commit)); !taken) co_return taken;
    }
  }
}

Async<Result<EtcdRevision>> Etcd::claim(std::string claimant) const {
  Json request = with("key", to_base64(fence_key));
  request.set("value", to_base64(claimant));
  auto calling = call("kv/put", request, call_timeout);
  const auto answer = co_await calling;
  if (!answer) co_return propagate(answer);
  const EtcdRevision claim = number((*answer)["header"]["revision"]);
  const auto whole = co_await whole_revision();
  if (!whole && !failed_with(whole, ErrorKind::conflict)) co_return whole;
  auto settling = whole ? transact(and_clear_journal({}), claim) : replay_journal(claim);
  const auto settled = co_await settling;
  if (!settled) co_return propagate(settled);
  co_return claim;
}

Async<Result<>> Etcd::commit(std::vector<Entry> entries, EtcdRevision claim) const {
  std::size_t size = 0;
  for (const Entry& entry : entries) size += encoded_size(entry);
  if (size <= max_transaction_size) {
    auto writing = transact(operations_for(entries, records_prefix), claim);
    auto written = co_await writing;
    co_return written;
  }
  const auto journaled = co_await write_journal(entries, claim);
  if (!journaled) co_return journaled;
  const auto applied = co_await apply_in_parts(std::move(entries), claim);
  // Once the first part is in, the next leader finishes the commit.
  if (!applied) co_return fail(ErrorKind::timed_out, "{}", applied.error().message);
  co_return {};
}

Async<Result<>> Etcd::write_journal(std::vector<Entry> entries, EtcdRevision claim) const {
  std::ranges::for_each(entries, encode_for_journal);
  const auto parts = split_into_transactions(std::move(entries));
  if (!parts) co_return propagate(parts);
  for (const std::vector<Entry>& part : *parts) {
    auto writing = transact(operations_for(part, journal_prefix), claim);
    const auto written = co_await writing;
    if (!written) co_return written;
  }
  co_return {};
}

Async<Result<>> Etcd::apply_in_parts(std::vector<Entry> entries, EtcdRevision claim) const {
  const std::optional<Entry> header = extract_header(entries);
  auto parts = split_into_transactions(std::move(entries));
  if (!parts) co_return propagate(parts);
  for (std::vector<Entry>& part : *parts) {
    if (header) part.push_back(*header);
    Json operations = operations_for(part, records_prefix);
    if (&part == &parts->back()) {
      operations = and_clear_journal(std::move(operations));
    } else {
      operations.push_back(operation_for(unfinished_key, ""));
    }
    const auto written = co_await transact(std::move(operations), claim);
    if (!written) co_return written;
  }
  co_return {};
}

Async<Result<>> Etcd::replay_journal(EtcdRevision claim) const {
  // Only the holder of the latest claim writes the journal, so its pages need no common revision.
  auto reading = read_range(std::string{journal_prefix}, 0);
  auto entries = co_await reading;
  if (!entries) co_return propagate(entries);
  std::ranges::for_each(*entries, decode_from_journal);
  auto applied = co_await apply_in_parts(std::move(*entries), claim);
  co_return applied;
}

Async<Result<>> Etcd::transact(Json operations, EtcdRevision claim) const {
  Json is_latest = with("key", to_base64(fence_key));
  is_latest.set("target", "MOD");
  is_latest.set("result", "EQUAL");
  is_latest.set("mod_revision", claim);
  Json request;
  request.edit("compare").push_back(std::move(is_latest));
  request.set("success", std::move(operations));
  auto calling = call("kv/txn", request, bulk_timeout);
  const auto answer = co_await calling;
  if (!answer) co_return propagate(answer);
  if (!(*answer)["succeeded"].boolean())
    co_return fail(ErrorKind::unavailable, "another manager has taken the lead; try again");
  co_return {};
}

Async<Result<std::vector<Etcd::ClusterMember>>> Etcd::members() const {
  auto calling = call("cluster/member/list", {}, call_timeout);
  const auto answer = co_await calling;
  if (!answer) co_return propagate(answer);
  std::vector<ClusterMember> members;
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
  auto calling = call("cluster/member/add", request, call_timeout);
  const auto answer = co_await calling;
  if (!answer) co_return propagate(answer);
  co_return (*answer)["member"]["ID"].string();
}

Async<Result<>> Etcd::promote(const MemberId& learner) const {
  return outcome_of(call("cluster/member/promote", with("ID", learner), call_timeout));
}

Async<Result<>> Etcd::remove(const MemberId& member) const {
  return outcome_of(call("cluster/member/remove", with("ID", member), call_timeout));
}

Async<Result<>> Etcd::transfer_leadership(const MemberId& member) const {
  return outcome_of(call("maintenance/transfer-leadership", with("targetID", member), status_timeout));
}

Async<Result<>> Etcd::compact(EtcdRevision before) const {
  return outcome_of(call("kv/compaction", with("revision", before), bulk_timeout));
}

Async<Result<>> Etcd::touch() const {
  return outcome_of(call("kv/put", with("key", to_base64("touched")), call_timeout));
}

Async<Result<>> Etcd::defragment() const { return outcome_of(call("maintenance/defragment", {}, bulk_timeout)); }

}  // namespace shoal::store
