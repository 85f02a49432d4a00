#include "simulation/etcd/log.hpp"

#include <deque>

#include "base/text.hpp"
#include "simulation/runtime.hpp"

namespace shoal::simulation::etcd {
namespace {

using Keys = std::map<std::string, Ptr<KeyValue>>;

// The keys that a request names: one, or those up to `range_end`.
struct KeyRange {
  explicit KeyRange(const auto& request)
      : first(request.key), end(request.range_end.empty() ? first + '\0' : request.range_end) {}

  bool contains(const std::string& key) const { return first <= key && key < end; }

  std::string first;
  std::string end;
};

rpc::KeyValue describe_pair(const KeyValue& pair) { return {pair.key, pair.revision, pair.value.value_or("")}; }

void put_key(LogEntry& entry, Keys& keys, const rpc::PutRequest& request) {
  const auto pair = std::make_shared<KeyValue>(KeyValue{request.key, request.value, entry.revision + 1});
  keys[pair->key] = pair;
  entry.events.push_back(pair);
  entry.log_size += pair->key.size() + pair->value->size();
}

void delete_keys(LogEntry& entry, Keys& keys, const rpc::DeleteRangeRequest& request) {
  const KeyRange range{request};
  for (auto next = keys.lower_bound(range.first); next != keys.end() && range.contains(next->first);) {
    entry.events.push_back(std::make_shared<KeyValue>(KeyValue{next->first, std::nullopt, entry.revision + 1}));
    next = keys.erase(next);
  }
}

bool comparison_holds(const Keys& keys, const rpc::Compare& comparison) {
  check(comparison.target == rpc::Compare::Target::mod, "etcd was asked to compare something but a revision");
  const auto found = keys.find(comparison.key);
  return (found != keys.end() ? found->second->revision : 0) == comparison.mod_revision;
}

rpc::TxnResponse transact(LogEntry& entry, const rpc::TxnRequest& request) {
  if (!std::ranges::all_of(request.compare, std::bind_front(comparison_holds, std::cref(*entry.keys)))) return {};
  const auto keys = std::make_shared<Keys>(*entry.keys);
  for (const auto& [put, delete_range] : request.success) {
    if (put) put_key(entry, *keys, *put);
    if (delete_range) delete_keys(entry, *keys, *delete_range);
  }
  entry.keys = keys;
  if (!entry.events.empty()) ++entry.revision;
  return {.succeeded = true};
}

Result<std::string> compact(LogEntry& entry, std::int64_t revision) {
  if (revision <= entry.compacted || revision > entry.revision)
    return fail(ErrorKind::invalid, "mvcc: required revision is compacted, or in the future");
  entry.compacted = revision;
  return "";
}

Result<std::string> add_learner(Membership& membership, const std::string& url) {
  const std::string name{cut(url.substr(url.rfind('/') + 1), ':').before};
  for (const Member& member : membership.members) {
    if (member.name == name) return fail(ErrorKind::invalid, "Peer URLs already exists");
    if (member.is_learner) return fail(ErrorKind::invalid, "too many learner members in cluster");
  }
  membership.members.push_back({std::to_string(1 + pick(SIZE_MAX / 2)), name, true});
  return protobuf::encode(rpc::MemberAddResponse{describe_member(membership.members.back())});
}

Result<std::string> change_members(LogEntry& entry, const Proposal& proposal) {
  const auto membership = std::make_shared<Membership>(*entry.membership);
  entry.membership = membership;
  if (proposal.method == rpc::MemberAddRequest::method)
    return add_learner(*membership, decoded<rpc::MemberAddRequest>(proposal.request).peer_urls.at(0));
  const auto member = std::ranges::find(membership->members, proposal.subject(), &Member::id);
  if (member == membership->members.end()) return fail(ErrorKind::not_found, "member not found");
  if (proposal.method == rpc::MemberPromoteRequest::method) {
    if (!std::exchange(member->is_learner, false)) return fail(ErrorKind::invalid, "can only promote a learner member");
  } else {
    membership->removed.insert(member->id);
    membership->members.erase(member);
  }
  return "";
}

Result<std::string> execute(LogEntry& entry, const Proposal& proposal) {
  const auto& [id, proposer, method, request] = proposal;
  if (method.empty()) return "";
  if (method == rpc::PutRequest::method) {
    transact(entry, {.success = {{.put = decoded<rpc::PutRequest>(request)}}});
    return protobuf::encode(rpc::PlainResponse{{.revision = entry.revision}});
  }
  if (method == rpc::TxnRequest::method) return protobuf::encode(transact(entry, decoded<rpc::TxnRequest>(request)));
  if (method == rpc::CompactionRequest::method)
    return compact(entry, decoded<rpc::CompactionRequest>(request).revision);
  if (proposal.changes_members()) return change_members(entry, proposal);
  violation("etcd was asked for " + method);
}

// This does not look at the transaction's own comparison, which is what it tests.
void check_claim(const LogEntry& entry, const std::string& proposer) {
  if (std::ranges::none_of(entry.events, [](const auto& event) { return event->key.starts_with("state/"); })) return;
  const auto claim = entry.keys->find("leader");
  check(claim != entry.keys->end() && claim->second->value == proposer, "node {} commits under an old claim", proposer);
}

LogEntry& add_entry(const LogEntry& log, std::uint64_t term) {
  return seed_local<std::deque<LogEntry>>().emplace_back(
      LogEntry{&log, term, log.index + 1, log.log_size, log.membership, log.keys, log.revision, log.compacted});
}

}  // namespace

bool Proposal::changes_members() const {
  return method == rpc::MemberAddRequest::method || method == rpc::MemberPromoteRequest::method ||
         method == rpc::MemberRemoveRequest::method;
}

std::string Proposal::subject() const {
  return std::to_string(method == rpc::MemberPromoteRequest::method ? decoded<rpc::MemberPromoteRequest>(request).id
                                                                    : decoded<rpc::MemberRemoveRequest>(request).id);
}

const Member* Membership::find(const std::string& id) const {
  const auto found = std::ranges::find(members, id, &Member::id);
  return found != members.end() ? &*found : nullptr;
}

bool Membership::is_voter(const std::string& id) const { return find(id) != nullptr && !find(id)->is_learner; }

bool Membership::is_quorum(const std::set<std::string>& ids) const {
  return 2 * std::ranges::count_if(ids, std::bind_front(&Membership::is_voter, this)) >
         std::ranges::count(members, false, &Member::is_learner);
}

const LogEntry& empty_log() {
  static const LogEntry empty;
  return empty;
}

const LogEntry& append(const LogEntry& log, std::uint64_t term, const Proposal& proposal) {
  LogEntry& entry = add_entry(log, term);
  entry.proposal = proposal.id;
  entry.response = execute(entry, proposal);
  check_claim(entry, proposal.proposer);
  return entry;
}

const LogEntry& append_sole_member(const LogEntry& log, std::uint64_t term, const Member& member) {
  LogEntry& entry = add_entry(log, term);
  entry.membership = std::make_shared<Membership>(Membership{{member}});
  return entry;
}

bool is_behind(const LogEntry& log, const LogEntry& other) {
  return std::pair{log.term, log.index} < std::pair{other.term, other.index};
}

std::uint64_t number_of(const std::string& id) { return id.empty() ? 0 : parse_integer<std::uint64_t>(id).value(); }

rpc::Member describe_member(const Member& member) {
  return {number_of(member.id), {fmt::format("unix://{}:0", member.name)}, member.is_learner};
}

Result<std::string> read_range(const LogEntry& log, const rpc::RangeRequest& request) {
  const std::int64_t revision = request.revision > 0 ? request.revision : log.revision;
  if (revision < log.compacted || revision > log.revision)
    return fail(ErrorKind::invalid, "mvcc: required revision is compacted, or in the future");
  const LogEntry* then = &log;
  while (then->revision > revision) then = then->previous;

  const KeyRange range{request};
  rpc::RangeResponse response{.header = {.revision = log.revision}};
  for (auto next = then->keys->lower_bound(range.first); next != then->keys->end() && range.contains(next->first);
       ++next) {
    response.more = request.limit > 0 && std::ssize(response.kvs) == request.limit;
    if (response.more) break;
    response.kvs.push_back(describe_pair(*next->second));
  }
  return protobuf::encode(response);
}

std::vector<rpc::Event> events_since(const LogEntry& log, const rpc::WatchCreateRequest& request,
                                     std::int64_t revision) {
  std::vector<const LogEntry*> newest_first;
  for (const LogEntry* entry = &log; entry != nullptr && entry->revision >= revision; entry = entry->previous)
    newest_first.push_back(entry);
  const KeyRange range{request};
  std::vector<rpc::Event> events;
  for (; !newest_first.empty(); newest_first.pop_back()) {
    for (const Ptr<KeyValue>& pair : newest_first.back()->events) {
      if (range.contains(pair->key))
        events.push_back({pair->value ? rpc::Event::Type::put : rpc::Event::Type::deletion, describe_pair(*pair)});
    }
  }
  return events;
}

}  // namespace shoal::simulation::etcd
