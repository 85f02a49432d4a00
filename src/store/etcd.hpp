// A client of the etcd on this machine, through its gRPC API.
//
// The records are the keys under "state/". The key "leader" is the fence: to write it is to claim the store, and a
// commit goes through only under the latest claim.
//
// A commit that is too large for one transaction (see transactions.hpp) is first copied to the keys under "journal/",
// and then applied in parts. Each part rewrites the header, and all but the last also write the key "state.unfinished".
// Readers show no part until the last has come. If the writer dies after the first, the next claim applies the journal.
#pragma once

#include <functional>

#include "base/time.hpp"
#include "store/backend.hpp"

namespace shoal::store {

namespace rpc {
struct RequestOp;
}

// etcd's own count of its changes, which is not Shoal's revision.
using EtcdRevision = std::int64_t;
using MemberId = std::string;

// Every call has a timeout. A call that fails, but that etcd may have acted on all the same, fails as `timed_out`.
class Etcd {
 public:
  explicit Etcd(std::string socket) : socket_(std::move(socket)) {}

  struct Status {
    MemberId self;
    MemberId leader;  // Empty while it knows none.
    EtcdRevision revision = 0;
    std::int64_t size = 0;  // Of its database, in bytes.
    std::int64_t size_in_use = 0;
  };
  Async<Result<Status>> status() const;

  // The records as they were at one revision, or those that one revision changed.
  struct Records {
    std::vector<Entry> entries;
    EtcdRevision revision = 0;
  };
  // These two need a quorum, and see every commit that has been acknowledged. `load` fails while one is unfinished.
  Async<Result<Records>> load() const;
  Async<Result<EtcdRevision>> last_change_of(std::string key) const;
  // Gives `take` each commit that follows `after`, in order, until either fails.
  Async<Result<>> watch(EtcdRevision after, std::function<Result<>(Records)> take) const;

  // Also finishes the commit that the last claimant left unfinished, if there is one.
  Async<Result<EtcdRevision>> claim(std::string claimant) const;
  Async<Result<>> commit(std::vector<Entry> entries, EtcdRevision claim) const;

  struct ClusterMember {
    MemberId id;
    std::string name;
    bool is_learner = false;  // It is sent the log, but has no vote.
  };
  Async<Result<std::vector<ClusterMember>>> members() const;
  Async<Result<MemberId>> add_learner(std::string name) const;
  // Fails until the learner has caught up.
  Async<Result<>> promote(const MemberId& learner) const;
  Async<Result<>> remove(const MemberId& member) const;
  Async<Result<>> transfer_leadership(const MemberId& member) const;

  // Drops history from every member.
  Async<Result<>> compact(EtcdRevision before) const;
  // A write that changes no record.
  Async<Result<>> touch() const;
  // Gives this member's free space back to the disk. It serves nothing meanwhile.
  Async<Result<>> defragment() const;
  // Has this member write what it has applied to its database file, which it otherwise does only every 100 ms.
  Async<Result<>> flush() const;

 private:
  Async<Result<std::vector<Entry>>> read_range(std::string prefix, EtcdRevision revision) const;
  // The current revision. Fails as `conflict` if a commit is unfinished at it.
  Async<Result<EtcdRevision>> whole_revision() const;
  Async<Result<>> transact(std::vector<rpc::RequestOp> operations, EtcdRevision claim) const;
  Async<Result<>> write_journal(std::vector<Entry> entries, EtcdRevision claim) const;
  Async<Result<>> apply_in_parts(std::vector<Entry> entries, EtcdRevision claim) const;
  Async<Result<>> replay_journal(EtcdRevision claim) const;

  std::string socket_;
};

// Members know each other by sockets in their working directories. etcd wants the name of one to look like HOST:PORT.
inline std::string socket_name(std::string_view member) { return fmt::format("{}:0", member); }
inline std::string url_of(std::string_view member) { return "unix://" + socket_name(member); }

// A backend that commits under the claim. After one failure the store's content is unknown, so the backend calls
// `on_failure` and refuses all further commits.
std::unique_ptr<Backend> open_etcd(Etcd etcd, EtcdRevision claim, std::function<void()> on_failure);

}  // namespace shoal::store
