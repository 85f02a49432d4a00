#include "simulation/etcd/log.hpp"

#include <deque>

#include "base/encoding.hpp"
#include "base/text.hpp"
#include "simulation/runtime.hpp"

namespace shoal::simulation::etcd {
namespace {

using Keys = std::map<std::string, Ptr<KeyValue>>;

std::string decoded(const Json& bytes) { return from_base64(bytes.string()).value(); }

// The keys that a request names: one, or those up to `range_end`.
struct KeyRange {
  explicit KeyRange(const Json& request)
      : first(decoded(request["key"])),
        end(request["range_end"].is_null() ? first + '\0' : decoded(request["range_end"])) {}

  bool contains(const std::string& key) const { return first <= key && key < end; }

  std::string first;
  std::string end;
};

Json describe_pair(const KeyValue& pair) {
  Json json = Json::Object{{"key", to_base64(pair.key)}, {"mod_revision", std::to_string(pair.revision)}};
  if (pair.value) json.set("value", *pair.value);
  return json;
}

void put_key(LogEntry& entry, Keys& keys, const Json& request) {
  const auto pair =
      std::make_shared<KeyValue>(KeyValue{decoded(request["key"]), request["value"].string(), entry.revision + 1});
  keys[pair->key] = pair;
  entry.events.push_back(pair);
  entry.log_size += pair->key.size() + pair->value->size();
}

void delete_keys(LogEntry& entry, Keys& keys, const Json& request) {
  const KeyRange range{request};
  for (auto next = keys.lower_bound(range.first); next != keys.end() && range.contains(next->first);) {
    entry.events.push_back(std::make_shared<KeyValue>(KeyValue{next->first, std::nullopt, entry.revision + 1}));
    next = keys.erase(next);
  }
}

bool comparison_holds(const Keys& keys, const Json& comparison) {
  check(comparison["target"].string() == "MOD" && comparison["result"].string() == "EQUAL",
        "etcd was asked to compare {}", comparison.dump());
  const auto found = keys.find(decoded(comparison["key"]));
  return (found != keys.end() ? found->second->revision : 0) == comparison["mod_revision"].integer();
}

Json transact(LogEntry& entry, const Json::Array& comparisons, const Json::Array& operations) {
  if (!std::ranges::all_of(comparisons, std::bind_front(comparison_holds, std::cref(*entry.keys))))
    return Json::Object{{"header", header_of(entry)}};
  const auto keys = std::make_shared<Keys>(*entry.keys);
  for (const Json& operation : operations) {
    if (const Json& put = operation["request_put"]; !put.is_null()) put_key(entry, *keys, put);
    if (const Json& removal = operation["request_delete_range"]; !removal.is_null()) delete_keys(entry, *keys, removal);
  }
  entry.keys = keys;
  if (!entry.events.empty()) ++entry.revision;
  return Json::Object{{"header", header_of(entry)}, {"succeeded", true}};
}

Result<Json> compact(LogEntry& entry, std::int64_t revision) {
  if (revision <= entry.compacted || revision > entry.revision)
    return fail(ErrorKind::invalid, "mvcc: required revision is compacted, or in the future");
  entry.compacted = revision;
  return Json::Object{};
}

Result<Json> add_learner(Membership& membership, const std::string& url) {
  const std::string name{cut(url.substr(url.rfind('/') + 1), ':').before};
  for (const Member& member : membership.members) {
    if (member.name == name) return fail(ErrorKind::invalid, "Peer URLs already exists");
    if (member.is_learner) return fail(ErrorKind::invalid, "too many learner members in cluster");
  }
  membership.members.push_back({std::to_string(1 + pick(SIZE_MAX / 2)), name, true});
  return Json::Object{{"member", describe_member(membership.members.back())}};
}

Result<Json> change_members(LogEntry& entry, std::string_view verb, const Json& request) {
  const auto membership = std::make_shared<Membership>(*entry.membership);
  entry.membership = membership;
  if (verb == "add") return add_learner(*membership, request["peerURLs"].items().at(0).string());
  const auto member = std::ranges::find(membership->members, request["ID"].string(), &Member::id);
  if (member == membership->members.end()) return fail(ErrorKind::not_found, "member not found");
  if (verb == "promote") {
    if (!std::exchange(member->is_learner, false)) return fail(ErrorKind::invalid, "can only promote a learner member");
  } else {
    membership->removed.insert(member->id);
    membership->members.erase(member);
  }
  return Json::Object{};
}

Result<Json> execute(LogEntry& entry, const std::string& path, const Json& request) {
  if (path.empty()) return Json{};
  if (path == "kv/put") return transact(entry, {}, {Json::Object{{"request_put", request}}});
  if (path == "kv/txn") return transact(entry, request["compare"].items(), request["success"].items());
  if (path == "kv/compaction") return compact(entry, request["revision"].integer());
  for (const std::string verb : {"add", "promote", "remove"}) {
    if (path == "cluster/member/" + verb) return change_members(entry, verb, request);
  }
  violation("etcd was asked for " + path);
}

// This does not look at the transaction's own comparison, which is what it tests.
void check_claim(const LogEntry& entry, const std::string& proposer) {
  if (std::ranges::none_of(entry.events, [](const auto& event) { return event->key.starts_with("state/"); })) return;
  const auto claim = entry.keys->find("leader");
  check(claim != entry.keys->end() && claim->second->value == to_base64(proposer), "node {} commits under an old claim",
        proposer);
}

LogEntry& add_entry(const LogEntry& log, std::uint64_t term) {
  return seed_local<std::deque<LogEntry>>().emplace_back(
      LogEntry{&log, term, log.index + 1, log.log_size, log.membership, log.keys, log.revision, log.compacted});
}

}  // namespace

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
  entry.response = execute(entry, proposal.path, proposal.body);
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

Json header_of(const LogEntry& log) { return Json::Object{{"revision", std::to_string(log.revision)}}; }

Json describe_member(const Member& member) {
  return Json::Object{{"ID", member.id},
                      {"peerURLs", Json::Array{fmt::format("unix://{}:0", member.name)}},
                      {"isLearner", member.is_learner}};
}

Result<Json> read_range(const LogEntry& log, const Json& request) {
  const std::int64_t revision = request["revision"].integer() > 0 ? request["revision"].integer() : log.revision;
  if (revision < log.compacted || revision > log.revision)
    return fail(ErrorKind::invalid, "mvcc: required revision is compacted, or in the future");
  const LogEntry* then = &log;
  while (then->revision > revision) then = then->previous;

  const KeyRange range{request};
  Json response = Json::Object{{"header", header_of(log)}};
  std::int64_t count = 0;
  const std::int64_t limit = request["limit"].integer();
  for (auto next = then->keys->lower_bound(range.first); next != then->keys->end() && range.contains(next->first);
       ++next) {
    if (++count <= limit || limit == 0) response.edit("kvs").push_back(describe_pair(*next->second));
  }
  response.set("count", std::to_string(count));
  response.set("more", limit > 0 && count > limit);
  return response;
}

Json::Array events_since(const LogEntry& log, const Json& request, std::int64_t revision) {
  std::vector<const LogEntry*> newest_first;
  for (const LogEntry* entry = &log; entry != nullptr && entry->revision >= revision; entry = entry->previous)
    newest_first.push_back(entry);
  const KeyRange range{request};
  Json::Array events;
  for (; !newest_first.empty(); newest_first.pop_back()) {
    for (const Ptr<KeyValue>& pair : newest_first.back()->events) {
      if (!range.contains(pair->key)) continue;
      Json& event = events.emplace_back();
      event.set("kv", describe_pair(*pair));
      if (!pair->value) event.set("type", "DELETE");
    }
  }
  return events;
}

}  // namespace shoal::simulation::etcd
