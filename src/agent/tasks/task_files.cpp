#include "agent/tasks/task_files.hpp"

#include <algorithm>
#include <filesystem>

#include "agent/tasks/tar.hpp"
#include "base/log.hpp"
#include "base/text.hpp"
#include "io/os/file.hpp"

namespace shoal::agent {
namespace {

constexpr std::string_view windows_files_dir = R"(C:\ProgramData\Docker\internal\secrets)";

Result<File> to_file(const FileTarget& target, const Blob& blob, const TemplateScope& scope) {
  const auto owner = parse_integer<std::uint32_t>(target.uid.empty() ? "0" : target.uid);
  const auto group = parse_integer<std::uint32_t>(target.gid.empty() ? "0" : target.gid);
  if (!owner || !group) {
    return fail(ErrorKind::invalid, "the uid and gid of {} {} must be numbers", blob.kind, blob.spec.name);
  }
  auto path = path_in_container(target.name, blob.kind, scope.platform.os);
  if (!path) return propagate(path);
  return File{.path = std::move(*path), .options = {.mode = target.mode & 0777, .owner = *owner, .group = *group}};
}

Result<std::vector<File>> files_of(const TemplateScope& scope, const Table<Blob>& blobs) {
  std::vector<File> files;
  std::vector<const Blob*> sources;
  for (const BlobReference* reference : blob_references(scope.task_template.spec.container)) {
    if (!reference->file) continue;
    const Blob* blob = find_in(blobs, pinned_id(scope.task_template.pins, reference->id));
    if (blob == nullptr) return fail(ErrorKind::not_found, "the secret or config {} has been removed", reference->name);
    auto file = to_file(*reference->file, *blob, scope);
    if (!file) return propagate(file);
    files.push_back(std::move(*file));
    sources.push_back(blob);
  }
  auto contents = expand_blobs(sources, scope, blobs);
  if (!contents) return propagate(contents);
  for (std::size_t i = 0; i < files.size(); ++i) files[i].data = std::move((*contents)[i]);
  return files;
}

// The files are numbered, so that no name from a spec becomes part of a path on the host.
Result<std::vector<Mount>> write_files(const std::string& dir, const std::vector<File>& files) {
  if (const auto made = io::make_memory_dir(io::parent_dir(dir)); !made) return propagate(made);
  if (const auto made = io::make_dir(dir); !made) return propagate(made);
  std::vector<Mount> mounts;
  for (const File& file : files) {
    const std::string path = fmt::format("{}/{}", dir, mounts.size());
    if (const auto written = io::replace_file(path, file.data, file.options); !written) return propagate(written);
    mounts.push_back({.source = path, .target = file.path, .read_only = true});
  }
  return mounts;
}

// The tmpfs goes with the last task's files, so that it never keeps the data directory from being moved or removed.
Result<> remove_task_dir(const std::string& dir) {
  if (auto removed = io::remove_all(dir); !removed) return removed;
  const std::string parent = io::parent_dir(dir);
  if (io::list_dir(parent) == std::vector<std::string>{}) std::ignore = io::remove_memory_dir(parent);
  return {};
}

}  // namespace

Result<std::string> path_in_container(std::string target, BlobKind kind, std::string_view system) {
  const bool is_windows = system == "windows";
  if (is_windows) std::ranges::replace(target, '\\', '/');
  if (is_windows && target.size() > 1 && target[1] == ':') {
    if (!equal_ignoring_case(target.substr(0, 3), "c:/"))
      return fail(ErrorKind::invalid, "a {} cannot be put at {}; choose a path on drive C:", kind, target);
    target.erase(0, 2);
  }
  if (target.starts_with('/')) return target;
  if (kind == BlobKind::config) return "/" + target;
  return (is_windows ? "/ProgramData/Docker/secrets/" : "/run/secrets/") + target;
}

Result<std::string> links_to_files(const TemplateScope& scope, const Table<Blob>& blobs) {
  const auto files = files_of(scope, blobs);
  if (!files) return propagate(files);
  std::vector<File> links;
  for (const File& file : *files) {
    links.push_back({.path = file.path.substr(1),
                     .options = file.options,
                     .link_target = fmt::format(R"({}\{})", windows_files_dir, links.size())});
  }
  return links.empty() ? "" : to_archive(links);
}

Async<Result<std::vector<Mount>>> TaskFiles::write(const TemplateScope& scope, const Table<Blob>& blobs) {
  auto files = files_of(scope, blobs);
  if (!files) co_return propagate(files);
  if (files->empty()) co_return std::vector<Mount>{};
  auto write_call = worker_.run(std::bind_front(write_files, dir_of(scope.task.id), std::move(*files)));
  auto mounts = co_await write_call;
  if (mounts && scope.platform.os == "windows")
    mounts->assign(1, {.source = std::filesystem::path{dir_of(scope.task.id)}.make_preferred().string(),
                       .target = std::string{windows_files_dir},
                       .read_only = true});
  co_return mounts;
}

Async<Result<>> TaskFiles::remove(const TaskId& task) {
  return worker_.run([dir = dir_of(task)] { return remove_task_dir(dir); });
}

Async<std::vector<TaskId>> TaskFiles::list() {
  return worker_.run([this] {
    std::vector<TaskId> tasks;
    for (const std::string& name : io::list_dir(dir_).value_or(std::vector<std::string>{})) tasks.push_back({name});
    return tasks;
  });
}

}  // namespace shoal::agent
