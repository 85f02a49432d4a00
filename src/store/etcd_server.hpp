// One run of etcd, as a child of this process.
//
// etcd opens no network port. Its clients and peers are local sockets in a directory that only root can enter, and the
// daemon tunnels each peer's socket to that peer.
#pragma once

#include "io/async/job.hpp"
#include "io/async/sync.hpp"
#include "io/os/child_process.hpp"
#include "store/etcd.hpp"
#include "store/etcd_checks.hpp"

namespace shoal::store {

struct EtcdMemberConfig {
  std::string name;
  std::string data_dir;
  std::string socket_dir;  // It must exist.

  Etcd client() const { return Etcd{socket_dir + "/" + socket_name("client")}; }
  bool has_data() const;
};

// etcd keeps the latest entries of its log in memory, however large they are: 5,000, which no flag of 3.4 changes, and
// those since its last snapshot.
inline constexpr int entries_between_snapshots = 1000;
inline constexpr int max_entries_in_memory = 5000 + entries_between_snapshots;

enum class EtcdStart {
  found,              // A new cluster of one, in an empty directory.
  join,               // As a member that the others have just added, in an empty directory.
  resume,             // From its data. It never starts empty, as a member that has forgotten its votes.
  force_new_cluster,  // From its data, dropping all other members.
};

// Says what to install, if etcd is missing or its version is unsafe.
[[nodiscard]] Result<> check_etcd_is_installed();

// For an etcd that has failed. Fails with the cause if that lies in this machine's etcd program or disk.
Async<Result<>> check_etcd_can_run(EtcdMemberConfig place);

class EtcdServer {
 public:
  // `others` are the names of the other members, for `join`.
  [[nodiscard]] static Result<std::unique_ptr<EtcdServer>> start(const EtcdMemberConfig& place, EtcdStart how,
                                                                 const std::vector<std::string>& others = {});
  EtcdServer(Etcd client, std::unique_ptr<io::Child> child);

  // etcd serves only once it has been in touch with a quorum.
  Async<Result<>> until_serving();
  // Finishes when etcd exits, with the last error that it logged.
  Async<Result<>> until_exit();
  // The cluster's version, if etcd has logged that it is not compatible with its own.
  const std::optional<EtcdVersion>& refused_version() const { return refused_version_; }

 private:
  Async<> read_log();
  void take_line(std::string_view line);

  Etcd client_;
  std::unique_ptr<io::Child> child_;
  std::string last_error_line_;
  std::optional<EtcdVersion> refused_version_;
  bool has_exited_ = false;
  io::Condition exited_;
  io::Job reading_;
};

}  // namespace shoal::store
