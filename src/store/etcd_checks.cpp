#include "store/etcd_checks.hpp"

#include <array>
#include <filesystem>
#include <fstream>
#include <optional>
#include <tuple>

#include "base/text.hpp"
#include "io/os/file.hpp"
#include "io/os/process.hpp"

namespace shoal::store {
namespace {

// The oldest that etcd's maintainers recommend for production (CHANGELOG/README.md in its repository). Earlier ones
// can lose or corrupt data when they are killed, which is how Shoal always stops etcd.
constexpr EtcdVersion oldest_safe_3_4{3, 4, 22};
constexpr EtcdVersion oldest_safe_3_5{3, 5, 6};
constexpr EtcdVersion first_3_5{3, 5, 0};
constexpr std::string_view install_advice =
    "install etcd 3.4.22 or a later 3.4, or 3.5.6 or later (on Debian, `apt install etcd-server`)";
constexpr Duration version_timeout = 20s;

// etcd allocates its log in files of 64 MB, and keeps the next one ready.
constexpr std::uintmax_t min_free_space = std::uintmax_t{128} << 20;
constexpr std::uint64_t max_log_entry_size_of_3_4 = std::uint64_t{10} << 20;

std::optional<EtcdVersion> parse_etcd_version(std::string_view output) {
  const auto [label, rest] = cut(cut(output, '\n').before, ':');
  const auto numbers = split(cut(trim(rest.value_or("")), '-').before, '.');
  if (label != "etcd Version" || numbers.size() != 3) return std::nullopt;
  const auto major = parse_integer<int>(numbers[0]);
  const auto minor = parse_integer<int>(numbers[1]);
  const auto patch = parse_integer<int>(numbers[2]);
  if (!major || !minor || !patch) return std::nullopt;
  return EtcdVersion{*major, *minor, *patch};
}

// Each frame of a log file starts with 8 bytes, little-endian: 56 bits of length, and then 3 bits of padding length.
bool has_oversized_frame(const std::string& path) {
  std::ifstream file{path, std::ios::binary};
  std::array<char, 8> prefix{};
  while (file.read(prefix.data(), prefix.size())) {
    std::uint64_t size = 0;
    for (int index = 6; index >= 0; --index) size = size << 8 | static_cast<unsigned char>(prefix.at(index));
    size += static_cast<unsigned char>(prefix.back()) & 7U;
    // A frame that the file does not hold is damage, which no other etcd would read either.
    const auto length = static_cast<std::streamsize>(size);
    if (size == 0 || file.ignore(length).gcount() != length) return false;
    if (size >= max_log_entry_size_of_3_4) return true;
  }
  return false;
}

}  // namespace

Result<EtcdVersion> accept_etcd_version(std::string_view output) {
  const auto version = parse_etcd_version(output);
  if (!version) return fail(ErrorKind::unsupported, "`etcd --version` prints no version; {}", install_advice);
  if (*version >= (*version < first_3_5 ? oldest_safe_3_4 : oldest_safe_3_5)) return *version;
  return fail(ErrorKind::unsupported, "etcd {}.{}.{} is known to lose or corrupt data; {}", version->major,
              version->minor, version->patch, install_advice);
}

Result<EtcdVersion> installed_etcd_version() {
  const auto program = io::find_program("etcd");
  if (!program) {
    return fail(ErrorKind::unsupported, "etcd is not installed, and each of several managers needs it; {}",
                install_advice);
  }
  std::error_code ignored;
  const std::tuple file{*program, std::filesystem::file_size(*program, ignored),
                        std::filesystem::last_write_time(*program, ignored)};
  thread_local std::remove_const_t<decltype(file)> known_file;
  thread_local std::string known_output;
  if (file != known_file) {
    const auto finished = io::run_program({*program, "--version"}, version_timeout);
    if (!finished) return propagate(finished, "asking etcd for its version");
    known_output = finished->output;
    if (finished->exit_code == 0) known_file = file;
  }
  return accept_etcd_version(known_output);
}

std::optional<EtcdVersion> cluster_version_in(const Json& log_entry) {
  // A new member logs the first field when it refuses to join, and any member logs the second when it refuses its data.
  for (const std::string_view field : {"remote-member-cluster-version", "determined-cluster-version"}) {
    const auto numbers = split(log_entry[field].string(), '.');
    if (numbers.size() < 2) continue;
    const auto major = parse_integer<int>(numbers[0]);
    const auto minor = parse_integer<int>(numbers[1]);
    if (major && minor) return EtcdVersion{*major, *minor};
  }
  return std::nullopt;
}

Result<> check_etcd_is_recent_enough(EtcdVersion version, EtcdVersion cluster_version) {
  if (version >= cluster_version) return {};
  const EtcdVersion needed = cluster_version == first_3_5 ? oldest_safe_3_5 : cluster_version;
  return fail(
      ErrorKind::unsupported,
      "etcd {0}.{1}.{2} is too old for the managers' store, which has moved to etcd {3}.{4} and cannot go "
      "back; put the `etcd` program of release {3}.{4}.{5} or a later {3}.{4} in that node's /usr/local/bin, or "
      "wherever is first on the daemon's PATH",
      version.major, version.minor, version.patch, needed.major, needed.minor, needed.patch);
}

Result<> check_etcd_has_space(const std::string& data_dir) {
  std::error_code error;
  const std::uintmax_t available = std::filesystem::space(data_dir, error).available;
  if (error || available >= min_free_space) return {};
  return fail(ErrorKind::unavailable,
              "the disk that holds {} is full: {} MiB are free, and etcd needs {}; free some space on that disk "
              "without deleting anything in that folder, and the manager goes on by itself",
              data_dir, available >> 20, min_free_space >> 20);
}

Result<> check_etcd_can_read_log(const std::string& data_dir, EtcdVersion version) {
  if (version >= first_3_5) return {};
  const std::string dir = data_dir + "/member/wal/";
  for (const std::string& name : io::list_dir(dir).value_or(std::vector<std::string>{})) {
    if (!name.ends_with(".wal") || !has_oversized_frame(dir + name)) continue;
    return fail(ErrorKind::too_large,
                "etcd 3.4 cannot read {}{}, which is intact but has an entry of over 10 MiB; on every manager, put "
                "the `etcd` program of release 3.5.6 or a later 3.5 in /usr/local/bin, or wherever is first on the "
                "daemon's PATH, and the managers go on by themselves",
                dir, name);
  }
  return {};
}

}  // namespace shoal::store
