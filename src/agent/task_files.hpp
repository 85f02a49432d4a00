// A task's secrets and configs on its node: files in memory, in a folder for each task, which its container mounts.
#pragma once

#include "io/worker.hpp"
#include "model/template.hpp"

namespace shoal::agent {

class TaskFiles {
 public:
  explicit TaskFiles(std::string folder) : folder_(std::move(folder)) {}

  // Writes the files, and returns the mounts that put them in place.
  Async<Result<std::vector<Mount>>> write(const TemplateScope& scope, const Table<Blob>& blobs);
  Async<Result<>> remove(const TaskId& task);
  // The tasks that have files here.
  Async<std::vector<TaskId>> list();
  // For the resolv.conf at this path. A failure is only logged, as the task can do without.
  Async<> add_fallback_resolver(std::string path, std::string server);

 private:
  std::string folder_of(const TaskId& task) const { return folder_ + "/" + task.text; }

  std::string folder_;
  io::Worker worker_;
};

}  // namespace shoal::agent
