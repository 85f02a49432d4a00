// The container that a task runs, as Docker's API describes it.
#pragma once

#include <optional>
#include <vector>

#include "base/encoding.hpp"
#include "model/objects/mount.hpp"

namespace shoal {

struct CredentialSpec {
  std::string config;
  std::string file;
  std::string registry;

  bool operator==(const CredentialSpec&) const = default;
  static Fields<CredentialSpec> fields();
};

struct SelinuxContext {
  bool disable = false;
  std::string user;
  std::string role;
  std::string type;
  std::string level;

  bool operator==(const SelinuxContext&) const = default;
  static Fields<SelinuxContext> fields();
};

enum class SeccompMode { standard, unconfined, custom };
constexpr auto names(SeccompMode /*mode*/) { return std::array{"default", "unconfined", "custom"}; }

struct Seccomp {
  SeccompMode mode = SeccompMode::standard;
  Bytes profile;

  bool operator==(const Seccomp&) const = default;
  static Fields<Seccomp> fields();
};

enum class AppArmorMode { standard, disabled };
constexpr auto names(AppArmorMode /*mode*/) { return std::array{"default", "disabled"}; }

struct AppArmor {
  AppArmorMode mode = AppArmorMode::standard;

  bool operator==(const AppArmor&) const = default;
  static Fields<AppArmor> fields();
};

struct Privileges {
  std::optional<CredentialSpec> credential_spec;
  std::optional<SelinuxContext> selinux;
  std::optional<Seccomp> seccomp;
  std::optional<AppArmor> apparmor;
  bool no_new_privileges = false;

  bool operator==(const Privileges&) const = default;
  static Fields<Privileges> fields();
};

struct Healthcheck {
  std::vector<std::string> test;
  Duration interval{};
  Duration timeout{};
  Duration start_period{};
  Duration start_interval{};
  int retries = 0;

  bool operator==(const Healthcheck&) const = default;
  static Fields<Healthcheck> fields();
};

struct DnsConfig {
  std::vector<std::string> nameservers;
  std::vector<std::string> search;
  std::vector<std::string> options;

  bool operator==(const DnsConfig&) const = default;
  static Fields<DnsConfig> fields();
};

// Where a secret or config appears in the container, and who may read it.
struct FileTarget {
  std::string name;
  std::string uid;
  std::string gid;
  std::uint32_t mode = 0;

  bool operator==(const FileTarget&) const = default;
  static Fields<FileTarget> fields();
};

// A container's reference to a secret or config. The two derived types differ in the JSON keys that Docker gives them.
struct BlobReference {
  BlobId id;
  std::string name;
  std::optional<FileTarget> file;

  bool operator==(const BlobReference&) const = default;
};

struct SecretReference : BlobReference {
  bool operator==(const SecretReference&) const = default;
  static Fields<SecretReference> fields();
};

struct ConfigReference : BlobReference {
  std::optional<Flag> runtime;  // The config is a credential spec rather than a file.

  bool operator==(const ConfigReference&) const = default;
  static Fields<ConfigReference> fields();
};

struct Ulimit {
  std::string name;
  std::int64_t hard = 0;
  std::int64_t soft = 0;

  bool operator==(const Ulimit&) const = default;
  static Fields<Ulimit> fields();
};

enum class Isolation { standard, process, hyperv };
constexpr auto names(Isolation /*isolation*/) { return std::array{"default", "process", "hyperv"}; }

inline constexpr Duration default_stop_grace_period = 10s;

struct ContainerSpec {
  std::string image;
  Labels labels;
  std::vector<std::string> command;  // The engine's entrypoint.
  std::vector<std::string> args;
  std::string hostname;
  std::vector<std::string> env;
  std::string dir;
  std::string user;
  std::vector<std::string> groups;
  std::optional<Privileges> privileges;
  std::optional<bool> init;
  std::string stop_signal;
  bool tty = false;
  bool open_stdin = false;
  bool read_only = false;
  std::vector<Mount> mounts;
  std::optional<Duration> stop_grace_period;
  std::optional<Healthcheck> healthcheck;
  std::vector<std::string> hosts;  // Lines of a hosts file: "ADDRESS NAME...".
  std::optional<DnsConfig> dns;
  std::vector<SecretReference> secrets;
  std::vector<ConfigReference> configs;
  Isolation isolation = Isolation::standard;
  Labels sysctls;
  std::vector<std::string> capability_add;
  std::vector<std::string> capability_drop;
  std::vector<Ulimit> ulimits;
  std::int64_t oom_score_adj = 0;

  bool operator==(const ContainerSpec&) const = default;
  static Fields<ContainerSpec> fields();
};

// The secrets and then the configs that a container names.
std::vector<const BlobReference*> blob_references(const ContainerSpec& container);

// Whether a container to which these capabilities are added has NET_ADMIN, and so can forward packets for others.
bool grants_net_admin(const std::vector<std::string>& added, const std::vector<std::string>& dropped);

}  // namespace shoal
