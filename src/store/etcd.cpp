#include "store/etcd.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "io/async/job.hpp"
#include "io/http/grpc.hpp"
#include "io/net/socket.hpp"
#include "store/etcd_rpc.hpp"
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
constexpr int records_per_page = 256;

using Operations = std::vector<rpc::RequestOp>;

MemberId member_id_of(std::uint64_t number) { return number != 0 ? std::to_string(number) : ""; }
std::uint64_t number_of(const MemberId& member) { return parse_integer<std::uint64_t>(member).value_or(0); }

std::string record_key(std::string_view key) { return fmt::format("{}{}", records_prefix, key); }

// The first key after all that have the prefix.
std::string end_of(std::string_view prefix) {
  std::string end{prefix};
  ++end.back();
  return end;
}

Entry entry_of(rpc::KeyValue pair, std::string_view prefix) {
  return {pair.key.substr(prefix.size()), std::move(pair.value)};
}

// Zero if the key that was read does not exist.
EtcdRevision last_change_in(const rpc::RangeResponse& answer) {
  return answer.kvs.empty() ? 0 : answer.kvs.front().mod_revision;
}

rpc::RequestOp operation_for(std::string key, std::optional<std::string> value) {
  if (value) return {.put = rpc::PutRequest{std::move(key), std::move(*value)}};
  return {.delete_range = rpc::DeleteRangeRequest{std::move(key)}};
}

Operations operations_for(std::vector<Entry> entries, std::string_view prefix) {
  Operations operations;
  for (auto& [key, value] : entries)
    operations.push_back(operation_for(fmt::format("{}{}", prefix, key), std::move(value)));
  return operations;
}

Operations and_clear_journal(Operations operations) {
  operations.push_back(operation_for(std::string{unfinished_key}, std::nullopt));
  operations.push_back({.delete_range = rpc::DeleteRangeRequest{std::string{journal_prefix}, end_of(journal_prefix)}});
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

Async<Result<std::unique_ptr<io::GrpcCall>>> open_call(std::string socket, std::string_view method,
                                                       std::string request) {
  auto stream = co_await io::connect_local(socket);
  if (!stream) co_return fail(ErrorKind::unavailable, "etcd is not running");
  co_return io::start_grpc_call(std::move(*stream), method, request);
}

template <class Response>
Async<Result<Response>> next_response(io::GrpcCall& call) {
  const auto bytes = co_await call.next();
  auto response = bytes ? protobuf::decode<Response>(*bytes) : propagate(bytes);
  if (!response) co_return fail(ErrorKind::timed_out, "a call to etcd failed: {}", response.error().message);
  co_return response;
}

template <class Response>
Async<Result<Response>> first_response(Async<Result<std::unique_ptr<io::GrpcCall>>> opening) {
  const auto call = co_await opening;
  if (!call) co_return propagate(call);
  auto response = co_await next_response<Response>(**call);
  co_return response;
}

template <class Request>
Async<Result<typename Request::Response>> call(const std::string& socket, const Request& request, Duration timeout) {
  auto opening = open_call(socket, Request::method, protobuf::encode(request));
  return io::with_timeout(timeout, "etcd's answer", first_response<typename Request::Response>(std::move(opening)));
}

template <class Response>
Async<Result<>> outcome_of(Async<Result<Response>> call) {
  const auto answer = co_await call;
  if (!answer) co_return propagate(answer);
  co_return {};
}

// A revision of zero is the current one.
Async<Result<rpc::RangeResponse>> read_key(const std::string& socket, std::string_view key, EtcdRevision revision) {
  return call(socket, rpc::RangeRequest{.key = std::string{key}, .revision = revision}, call_timeout);
}

// Turns the events of a watch into whole commits.
class CommitAssembler {
 public:
  // One message may hold several revisions, but never a part of one.
  std::vector<Etcd::Records> take(std::vector<rpc::Event> events) {
    std::vector<Etcd::Records> commits;
    for (std::size_t index = 0; index < events.size(); ++index) {
      const EtcdRevision revision = events[index].kv.mod_revision;
      note(std::move(events[index]));
      if (index + 1 < events.size() && events[index + 1].kv.mod_revision == revision) continue;
      if (std::exchange(is_part_, false)) {
        extract_header(entries_);  // Only the last part's header counts.
      } else if (!entries_.empty()) {
        commits.push_back({std::exchange(entries_, {}), revision});
      }
    }
    return commits;
  }

 private:
  void note(rpc::Event event) {
    const bool is_removal = event.type == rpc::Event::Type::deletion;
    if (event.kv.key == unfinished_key) {
      is_part_ = !is_removal;
      return;
    }
    Entry& entry = entries_.emplace_back(entry_of(std::move(event.kv), records_prefix));
    if (is_removal) entry.value.reset();
  }

  std::vector<Entry> entries_;
  bool is_part_ = false;
};

}  // namespace

Async<Result<Etcd::Status>> Etcd::status() const {
  auto calling = call(socket_, rpc::StatusRequest{}, status_timeout);
  const auto answer = co_await calling;
  if (!answer) co_return propagate(answer);
  co_return Status{member_id_of(answer->header.member_id), member_id_of(answer->leader), answer->header.revision,
                   answer->db_size, answer->db_size_in_use};
}

// etcd has no call for this alone. It flushes before it begins to send a snapshot, which is then left unread.
Async<Result<>> Etcd::flush() const { return outcome_of(call(socket_, rpc::SnapshotRequest{}, call_timeout)); }

Async<Result<std::vector<Entry>>> Etcd::read_range(std::string prefix, EtcdRevision revision) const {
  std::vector<Entry> entries;
  rpc::RangeRequest request{prefix, end_of(prefix), records_per_page, revision};
  while (true) {
    auto page = co_await call(socket_, request, bulk_timeout);
    if (!page) co_return propagate(page);
    for (rpc::KeyValue& pair : page->kvs) entries.push_back(entry_of(std::move(pair), prefix));
    if (!page->more) co_return entries;
    request.key = prefix + entries.back().key + '\0';
  }
}

Async<Result<EtcdRevision>> Etcd::whole_revision() const {
  auto reading_marker = read_key(socket_, unfinished_key, 0);
  const auto marker = co_await reading_marker;
  if (!marker) co_return propagate(marker);
  const EtcdRevision revision = marker->header.revision;
  if (last_change_in(*marker) == 0) co_return revision;
  auto reading_header = read_key(socket_, record_key(header_key), revision);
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
  auto reading = read_key(socket_, record_key(key), 0);
  const auto answer = co_await reading;
  if (!answer) co_return propagate(answer);
  co_return last_change_in(*answer);
}

Async<Result<>> Etcd::watch(EtcdRevision after, std::function<Result<>(Records)> take) const {
  const rpc::WatchRequest request{{std::string{unfinished_key}, end_of(records_prefix), after + 1}};
  auto opening = open_call(socket_, rpc::WatchRequest::method, protobuf::encode(request));
  const auto watch = co_await opening;
  if (!watch) co_return propagate(watch);
  // The first response only says that the watch exists.
  auto next = io::with_timeout(call_timeout, "etcd's answer", next_response<rpc::WatchResponse>(**watch));
  auto response = co_await next;
  CommitAssembler assembler;
  while (response && !response->canceled) {
    for (Records& commit : assembler.take(std::move(response->events))) {
      if (auto taken = take(std::move(commit)); !taken) co_return taken;
    }
    response = co_await next_response<rpc::WatchResponse>(**watch);
  }
  co_return fail(ErrorKind::unavailable, "etcd ended the watch");
}

Async<Result<EtcdRevision>> Etcd::claim(std::string claimant) const {
  auto calling = call(socket_, rpc::PutRequest{std::string{fence_key}, claimant}, call_timeout);
  const auto answer = co_await calling;
  if (!answer) co_return propagate(answer);
  const EtcdRevision claim = answer->header.revision;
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
    auto writing = transact(operations_for(std::move(entries), records_prefix), claim);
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
    const bool is_last = &part == &parts->back();
    Operations operations = operations_for(std::move(part), records_prefix);
    if (is_last) {
      operations = and_clear_journal(std::move(operations));
    } else {
      operations.push_back(operation_for(std::string{unfinished_key}, ""));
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

Async<Result<>> Etcd::transact(Operations operations, EtcdRevision claim) const {
  const rpc::Compare is_latest{rpc::Compare::Target::mod, std::string{fence_key}, claim};
  auto calling = call(socket_, rpc::TxnRequest{{is_latest}, std::move(operations)}, bulk_timeout);
  const auto answer = co_await calling;
  if (!answer) co_return propagate(answer);
  if (!answer->succeeded) co_return fail(ErrorKind::unavailable, "another manager has taken the lead; try again");
  co_return {};
}

Async<Result<std::vector<Etcd::ClusterMember>>> Etcd::members() const {
  auto calling = call(socket_, rpc::MemberListRequest{}, call_timeout);
  const auto answer = co_await calling;
  if (!answer) co_return propagate(answer);
  std::vector<ClusterMember> members;
  for (const rpc::Member& member : answer->members) {
    // etcd learns a member's name only once that has started.
    for (const std::string& url : member.peer_urls) {
      const std::string socket = url.substr(url.rfind('/') + 1);
      members.push_back({member_id_of(member.id), std::string{cut(socket, ':').before}, member.is_learner});
    }
  }
  co_return members;
}

Async<Result<MemberId>> Etcd::add_learner(std::string name) const {
  rpc::MemberAddRequest request{.is_learner = true};
  request.peer_urls.push_back(url_of(name));
  const auto answer = co_await call(socket_, request, call_timeout);
  if (!answer) co_return propagate(answer);
  co_return member_id_of(answer->member.id);
}

Async<Result<>> Etcd::promote(const MemberId& learner) const {
  return outcome_of(call(socket_, rpc::MemberPromoteRequest{number_of(learner)}, call_timeout));
}

Async<Result<>> Etcd::remove(const MemberId& member) const {
  return outcome_of(call(socket_, rpc::MemberRemoveRequest{number_of(member)}, call_timeout));
}

Async<Result<>> Etcd::transfer_leadership(const MemberId& member) const {
  return outcome_of(call(socket_, rpc::MoveLeaderRequest{number_of(member)}, status_timeout));
}

Async<Result<>> Etcd::compact(EtcdRevision before) const {
  return outcome_of(call(socket_, rpc::CompactionRequest{before}, bulk_timeout));
}

Async<Result<>> Etcd::touch() const { return outcome_of(call(socket_, rpc::PutRequest{"touched"}, call_timeout)); }

Async<Result<>> Etcd::defragment() const { return outcome_of(call(socket_, rpc::DefragmentRequest{}, bulk_timeout)); }

}  // namespace shoal::store
