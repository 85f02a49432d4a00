#include "agent/tasks/images.hpp"

#include "base/log.hpp"
#include "engine/images.hpp"

namespace shoal::agent {

Async<Result<>> ImagePulls::provide(std::string image, std::string registry_auth) {
  std::erase_if(pulls_, [](const auto& entry) { return entry.second.expired(); });
  const Key key{std::move(image), std::move(registry_auth)};
  std::shared_ptr<Pull> pull = pulls_[key].lock();
  if (!pull) {
    pulls_[key] = pull = std::make_shared<Pull>();
    pull->job = io::Job{run(*pull, key)};
  }
  while (!pull->outcome) co_await pull->finished.wait();
  co_return *pull->outcome;
}

void ImagePulls::prefetch(const std::set<Key>& wanted) {
  std::erase_if(prefetches_, [&](const auto& entry) { return !wanted.contains(entry.first); });
  for (const Key& key : wanted) {
    if (!prefetches_.contains(key)) prefetches_.emplace(key, io::Job{pull_ahead(key)});
  }
}

Async<> ImagePulls::pull_ahead(Key key) {
  const auto pulled = co_await provide(key.first, key.second);
  if (!pulled) log::debug("pulling an image ahead of its update: {}", pulled.error().message);
}

Async<> ImagePulls::run(Pull& pull, Key key) {
  auto outcome = co_await engine::provide_image(engine_, key.first, key.second);
  pull.outcome = std::move(outcome);
  pull.finished.notify_all();
}

}  // namespace shoal::agent
