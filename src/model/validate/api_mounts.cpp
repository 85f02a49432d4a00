#include "model/validate/api_mounts.hpp"

#include <algorithm>
#include <filesystem>

#include "base/text.hpp"
#include "model/validate/labels.hpp"

namespace shoal {
namespace {

// In lower case, with forward slashes, and with one at each end.
std::string comparable_source(const Mount& mount) {
  std::string source = to_lower(mount.source);
  std::ranges::replace(source, '\\', '/');
  source.erase(0, source.find_first_not_of('/'));
  return std::filesystem::path{"/" + source + (source.empty() ? "" : "/")}.lexically_normal().generic_string();
}

bool is_from_host(const Mount& mount) { return mount.type == MountType::bind || mount.type == MountType::npipe; }

bool may_expose_full_api(const Mount& mount) {
  if (!is_from_host(mount) || is_docker_socket(mount)) return false;
  const std::string source = comparable_source(mount);
  const auto overlaps = [&source](std::string_view path) {
    return path.starts_with(source) || source.starts_with(path);
  };
  constexpr std::array paths{"/run/shoal/", "/var/run/shoal/", "/run/docker-engine.sock/",
                             "/var/run/docker-engine.sock/", "/pipe/shoal/"};
  return std::ranges::any_of(paths, overlaps);
}

}  // namespace

bool is_docker_socket(const Mount& mount) {
  constexpr std::array paths{"/var/run/docker.sock/", "/run/docker.sock/", "/pipe/docker_engine/"};
  return is_from_host(mount) && std::ranges::count(paths, comparable_source(mount)) > 0;
}

Result<> check_api_mounts(const ServiceSpec& spec) {
  if (!wants_read_only_api(spec.labels)) return {};
  const std::vector<Mount>& mounts = spec.task.container.mounts;
  if (const auto wide = std::ranges::find_if(mounts, may_expose_full_api); wide != mounts.end()) {
    return fail(
        ErrorKind::invalid,
        "the mount of {} would give the tasks the full API in spite of the label {}; mount /var/run/docker.sock "
        "alone",
        wide->source, api_label);
  }
  if (std::ranges::any_of(mounts, is_docker_socket)) return {};
  return fail(ErrorKind::invalid,
              "label {} would have no effect, as it needs a mount of /var/run/docker.sock; remove it", api_label);
}

}  // namespace shoal
