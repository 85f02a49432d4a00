#include "agent/task_files.hpp"

#include "agent/resolv_conf.hpp"
#include "base/log.hpp"
#include "base/text.hpp"
#include "io/file.hpp"

namespace shoal::agent {
namespace {

struct File {
  std::string target;
  std::string data;
  io::FileOptions options;
};

Result<File> to_file(const FileTarget& target, const Blob& blob, const TemplateScope& scope, const Table<Blob>& blobs) {
  const auto owner = parse_integer<std::uint32_t>(target.uid.empty() ? "0" : target.uid);
  const auto group = parse_integer<std::uint32_t>(target.gid.empty() ? "0" : target.gid);
  if (!owner || !group) {
    return fail(ErrorKind::invalid, "the uid and gid of {} {} must be numbers", blob.kind, blob.spec.name);
  }
  auto data = expand_blob(blob, scope, blobs);
  if (!data) return pass_on(data);
  const std::string_view base = blob.kind == BlobKind::secret ? "/run/secrets/" : "/";
  return File{.target = target.name.starts_with('/') ? target.name : fmt::format("{}{}", base, target.name),
              .data = std::move(*data),
              .options = {.mode = target.mode & 0777, .owner = *owner, .group = *group}};
}

Result<std::vector<File>> files_of(const TemplateScope& scope, const Table<Blob>& blobs) {
  std::vector<File> files;
  for (const BlobReference* reference : blob_references(scope.blueprint.spec.container)) {
    if (!reference->file) continue;
    const Blob* blob = find_in(blobs, pinned_id(scope.blueprint.pins, reference->id));
    if (blob == nullptr) return fail(ErrorKind::not_found, "the secret or config {} has been removed", reference->name);
    auto file = to_file(*reference->file, *blob, scope, blobs);
    if (!file) return pass_on(file);
    files.push_back(std::move(*file));
  }
  return files;
}

// The files are numbered, so that no name from a spec becomes part of a path on the host.
Result<std::vector<Mount>> write_files(const std::string& folder, const std::vector<File>& files) {
  if (const auto made = io::make_memory_folder(io::parent_folder(folder)); !made) return pass_on(made);
  if (const auto made = io::make_folder(folder); !made) return pass_on(made);
  std::vector<Mount> mounts;
  for (const File& file : files) {
    const std::string path = fmt::format("{}/{}", folder, mounts.size());
    if (const auto written = io::replace_file(path, file.data, file.options); !written) return pass_on(written);
    mounts.push_back({.source = path, .target = file.target, .read_only = true});
  }
  return mounts;
}

}  // namespace

Async<Result<std::vector<Mount>>> TaskFiles::write(const TemplateScope& scope, const Table<Blob>& blobs) {
  auto files = files_of(scope, blobs);
  if (!files) co_return pass_on(files);
  if (files->empty()) co_return std::vector<Mount>{};
  auto writing = worker_.run(std::bind_front(write_files, folder_of(scope.task.id), std::move(*files)));
  auto mounts = co_await writing;
  co_return mounts;
}

Async<Result<>> TaskFiles::remove(const TaskId& task) {
  return worker_.run([folder = folder_of(task)] { return io::remove_all(folder); });
}

Async<std::vector<TaskId>> TaskFiles::list() {
  return worker_.run([this] {
    std::vector<TaskId> tasks;
    for (std::string& name : io::list_folder(folder_).value_or(std::vector<std::string>{}))
      tasks.push_back({std::move(name)});
    return tasks;
  });
}

Async<> TaskFiles::add_fallback_resolver(std::string path, std::string server) {
  const auto edit = [path, server] {
    return edit_resolv_conf(path, [&server](std::string_view text) { return with_fallback(text, server); });
  };
  const auto edited = co_await worker_.run(edit);
  if (!edited) log::warning("{}", edited.error().message);
}

}  // namespace shoal::agent
