// The log of the simulated etcd, and the state machine that it drives.
//
// An entry points to the one before it, and holds the state that results from it. So a whole log is one pointer, which
// members share, and a request is executed only once. Entries last until the seed ends.
#pragma once

#include <map>
#include <set>

#include "model/objects/object.hpp"
#include "store/etcd_rpc.hpp"

namespace shoal::simulation::etcd {

namespace rpc = store::rpc;

struct Member {
  std::string id;
  std::string name;
  bool is_learner = false;
};

struct Membership {
  std::vector<Member> members;
  std::set<std::string> removed;  // IDs.

  const Member* find(const std::string& id) const;
  bool is_voter(const std::string& id) const;
  bool is_quorum(const std::set<std::string>& ids) const;
};

struct KeyValue {
  std::string key;
  std::optional<std::string> value;  // None in the event of a deletion.
  std::int64_t revision = 0;
};

// A client's request, still encoded. One without a method changes nothing.
struct Proposal {
  std::string id;
  std::string proposer;  // The name of the member that the client called.
  std::string method;
  std::string request;

  bool changes_members() const;
  // The ID of the member that it promotes or removes.
  std::string subject() const;
};

struct LogEntry {
  const LogEntry* previous = nullptr;
  std::uint64_t term = 0;
  std::uint64_t index = 0;
  std::size_t log_size = 0;  // The bytes of all entries up to this one.

  Ptr<Membership> membership = std::make_shared<Membership>();
  Ptr<std::map<std::string, Ptr<KeyValue>>> keys = std::make_shared<std::map<std::string, Ptr<KeyValue>>>();
  std::int64_t revision = 1;
  std::int64_t compacted = 0;

  std::string proposal;               // Its ID.
  std::vector<Ptr<KeyValue>> events;  // What it changed.
  Result<std::string> response;
};

const LogEntry& empty_log();
// Executes the proposal. It is a violation if that changes Shoal's records for any but the latest claimant.
const LogEntry& append(const LogEntry& log, std::uint64_t term, const Proposal& proposal);
// Makes that member the only one, as a new cluster and --force-new-cluster do.
const LogEntry& append_sole_member(const LogEntry& log, std::uint64_t term, const Member& member);

// Raft's order of logs: by the last entry's term, and then by length.
bool is_behind(const LogEntry& log, const LogEntry& other);

template <class Request>
Request decoded(std::string_view bytes) {
  return protobuf::decode<Request>(bytes).value();
}

// A member's ID as the API has it. Zero for an empty one.
std::uint64_t number_of(const std::string& id);
rpc::Member describe_member(const Member& member);
[[nodiscard]] Result<std::string> read_range(const LogEntry& log, const rpc::RangeRequest& request);
// The events in the request's range of keys, from that revision on.
std::vector<rpc::Event> events_since(const LogEntry& log, const rpc::WatchCreateRequest& request,
                                     std::int64_t revision);

}  // namespace shoal::simulation::etcd
