// Lets tasks that need the same image at the same time share one pull.
#pragma once

#include <map>

#include "engine/client.hpp"
#include "io/async/job.hpp"
#include "io/async/sync.hpp"

namespace shoal::agent {

class ImagePulls {
 public:
  explicit ImagePulls(engine::Client& engine) : engine_(engine) {}

  // The pull is cancelled when the last task that waits for it is.
  Async<Result<>> provide(std::string image, std::string registry_auth);

 private:
  using Key = std::pair<std::string, std::string>;

  struct Pull {
    std::optional<Result<>> outcome;
    io::Condition finished;
    io::Job job;
  };
  Async<> run(Pull& pull, Key key);

  engine::Client& engine_;
  std::map<Key, std::weak_ptr<Pull>> pulls_;
};

}  // namespace shoal::agent
