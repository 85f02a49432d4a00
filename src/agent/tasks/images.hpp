// Lets tasks that need the same image at the same time share one pull, and pulls an update's image ahead.
#pragma once

#include <map>
#include <set>

#include "engine/client.hpp"
#include "io/async/job.hpp"
#include "io/async/sync.hpp"

namespace shoal::agent {

class ImagePulls {
 public:
  using Key = std::pair<std::string, std::string>;  // An image, and the login for its registry.

  explicit ImagePulls(engine::Client& engine) : engine_(engine) {}

  // The pull is cancelled when the last task that waits for it is.
  Async<Result<>> provide(std::string image, std::string registry_auth);

  // Pulls each of these once, in the background, and cancels earlier pulls that are no longer among them. A failure is
  // left for the tasks to meet and report.
  void prefetch(const std::set<Key>& wanted);

 private:
  struct Pull {
    std::optional<Result<>> outcome;
    io::Condition finished;
    io::Job job;
  };
  Async<> run(Pull& pull, Key key);
  Async<> pull_ahead(Key key);

  engine::Client& engine_;
  std::map<Key, std::weak_ptr<Pull>> pulls_;
  std::map<Key, io::Job> prefetches_;
};

}  // namespace shoal::agent
