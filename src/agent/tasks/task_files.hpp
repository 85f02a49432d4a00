// A task's secrets and configs on its node: files in memory, in a directory for each task, which its container mounts.
// Windows can neither keep files in memory nor mount one alone. There, as on Swarm, the directory is on the disk, the
// container mounts all of it, and each file's path is a link into it.
#pragma once

#include "io/async/worker.hpp"
#include "model/template/template.hpp"

namespace shoal::agent {

// The absolute path of a secret or config in the container, with forward slashes. `system` is the engine's OS.
[[nodiscard]] Result<std::string> path_in_container(std::string target, BlobKind kind, std::string_view system);

// Those links, as a tar archive for a Windows container. Empty if the task has no files.
[[nodiscard]] Result<std::string> links_to_files(const TemplateScope& scope, const Table<Blob>& blobs);

class TaskFiles {
 public:
  explicit TaskFiles(std::string dir) : dir_(std::move(dir)) {}

  // Writes the files, and returns the mounts that put them in place.
  Async<Result<std::vector<Mount>>> write(const TemplateScope& scope, const Table<Blob>& blobs);
  Async<Result<>> remove(const TaskId& task);
  // The tasks that have files here.
  Async<std::vector<TaskId>> list();

 private:
  std::string dir_of(const TaskId& task) const { return dir_ + "/" + to_string(task); }

  std::string dir_;
  io::Worker worker_;
};

}  // namespace shoal::agent
