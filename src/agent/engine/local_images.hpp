// Keeps the local images that a node's view calls for on its engine: those of its tasks, and on a manager those of all
// services. So a node that joins later can get an image from any manager.
#pragma once

#include <set>

#include "engine/client.hpp"
#include "io/async/job.hpp"
#include "io/async/sync.hpp"
#include "model/finding.hpp"
#include "model/view/view.hpp"

namespace shoal::agent {

class LocalImages {
 public:
  // Opens the archive of an image, by its ID.
  using Source = std::function<Async<Result<io::StreamPtr>>(std::string)>;

  explicit LocalImages(engine::Client& engine) : engine_(engine), job_(keep_reconciling()) {}

  void set_source(std::weak_ptr<Source> source) { source_ = std::move(source); }
  void set_view(const View& view);

  // Copies the image from a manager, unless the engine has it. It then has `engine::local_image_tag`.
  Async<Result<>> provide(std::string id);

  // On a manager: the images of services that it lacks, and cannot get.
  Async<Findings> examine();

 private:
  Async<> keep_reconciling();
  Async<Result<io::StreamPtr>> open_archive(std::string id) const;

  engine::Client& engine_;
  std::weak_ptr<Source> source_;
  std::set<std::string> wanted_;  // To be copied here even without a task.
  std::set<std::string> kept_;
  bool is_release_due_ = false;
  std::map<std::string, std::string> failures_;
  std::map<std::string, std::weak_ptr<io::Semaphore>> copies_;  // An image is copied only once at a time.
  io::WakeSignal changed_;
  io::Job job_;
};

}  // namespace shoal::agent
