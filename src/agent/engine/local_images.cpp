#include "agent/engine/local_images.hpp"

#include "base/log.hpp"
#include "engine/image_transfer.hpp"
#include "model/validate/labels.hpp"

namespace shoal::agent {
namespace {

// Only `docker image prune --all` takes a tagged image away, and no event that the agent follows says so.
constexpr Duration local_image_check_interval = 1min;
constexpr Duration image_lookup_timeout = 2s;

}  // namespace

void LocalImages::set_view(const View& view) {
  const Settings& settings = view.topology.settings;
  // A node that has left its cluster keeps its images, as it keeps those that it has pulled.
  if (settings.self.empty()) {
    wanted_.clear();
    kept_.clear();
    is_release_due_ = false;
    return;
  }
  std::set<std::string> kept = settings.earlier_images;
  kept.insert(settings.current_images.begin(), settings.current_images.end());
  for (const auto& [id, task_template] : view.task_templates) {
    if (auto image = local_image_of(task_template->service_labels, task_template->spec); !image.empty())
      kept.insert(std::move(image));
  }
  if (kept == kept_ && settings.current_images == wanted_) return;
  kept_ = std::move(kept);
  wanted_ = settings.current_images;
  is_release_due_ = true;
  changed_.wake();
}

Async<Result<>> LocalImages::provide(std::string id) {
  std::erase_if(copies_, [](const auto& entry) { return entry.second.expired(); });
  std::shared_ptr<io::Semaphore> turn = copies_[id].lock();
  if (!turn) copies_[id] = turn = std::make_shared<io::Semaphore>(1);
  const auto permit = co_await turn->acquire();
  const auto is_present = co_await engine::adopt_local_image(engine_, id);
  if (!is_present) co_return propagate(is_present);
  if (*is_present) co_return {};
  const auto archive = co_await open_archive(id);
  if (!archive) co_return propagate(archive);
  const auto received = co_await engine::receive_local_image(engine_, id, **archive);
  if (!received) co_return propagate(received, "copying the image from a manager");
  co_return {};
}

Async<Findings> LocalImages::examine() {
  Findings findings;
  const std::set<std::string> wanted = wanted_;
  for (const std::string& id : wanted) {
    auto looking =
        io::with_timeout(image_lookup_timeout, "looking for an image", engine::adopt_local_image(engine_, id));
    const auto is_present = co_await looking;
    if (!is_present) break;  // An engine that does not answer has a finding of its own.
    if (*is_present) continue;
    changed_.wake();
    const auto failure = failures_.find(id);
    findings.push_back(to_finding("image",
                                  failure != failures_.end() ? failure->second : "this manager lacks the image " + id,
                                  "wait until it has been copied from another manager"));
  }
  co_return findings;
}

Async<> LocalImages::keep_reconciling() {
  io::Backoff backoff{1s, local_image_check_interval};
  while (true) {
    const std::set<std::string> wanted = wanted_;
    std::map<std::string, std::string> failures;
    for (const std::string& id : wanted) {
      const auto provided = co_await provide(id);
      if (!provided) failures[id] = provided.error().message;
    }
    failures_ = std::move(failures);
    if (std::exchange(is_release_due_, false)) {
      // The engine keeps an image until the last container of it has been removed.
      auto releasing =
          engine::release_local_images(engine_, [this](const std::string& id) { return kept_.contains(id); });
      const auto released = co_await releasing;
      if (!released) log::debug("releasing local images: {}", released.error().message);
      is_release_due_ = is_release_due_ || !released;
    }
    const bool is_done = failures_.empty() && !is_release_due_;
    if (is_done) backoff.reset();
    auto waiting = is_done && wanted_.empty()
                       ? changed_.wait()
                       : changed_.wait_until(io::now() + (is_done ? local_image_check_interval : backoff.next()));
    co_await waiting;
  }
}

Async<Result<io::StreamPtr>> LocalImages::open_archive(std::string id) const {
  if (source_.expired()) co_return fail(ErrorKind::unavailable, "waiting for a session with the manager");
  auto opening = (*source_.lock())(std::move(id));
  auto archive = co_await opening;
  co_return archive;
}

}  // namespace shoal::agent
