#include "api/render/log_merger.hpp"

namespace shoal::api {
namespace {

constexpr std::size_t max_queued_log_size = std::size_t{64} << 10;

}  // namespace

void LogMerger::add(Source source, Timestamp time, std::string bytes) {
  Queue& queue = sources_.at(source);
  if (queue.messages.empty()) heads_.emplace(time, source);
  queue.size += bytes.size();
  queue.messages.emplace_back(time, std::move(bytes));
}

void LogMerger::close(Source source) {
  Queue& queue = sources_.at(source);
  queue.is_closed = true;
  if (queue.messages.empty()) sources_.erase(source);
}

bool LogMerger::is_full(Source source) const { return sources_.at(source).size >= max_queued_log_size; }

std::string LogMerger::take(Instant now) {
  Instant awaited_until = now;
  for (const auto& [source, queue] : sources_) {
    if (queue.messages.empty()) awaited_until = std::max(awaited_until, queue.awaited_until);
  }
  std::string bytes;
  while (awaited_until <= now && !heads_.empty() && bytes.size() < max_queued_log_size) {
    const Source source = heads_.extract(heads_.begin()).value().second;
    Queue& queue = sources_.at(source);
    bytes += queue.messages.front().second;
    queue.size -= queue.messages.front().second.size();
    queue.messages.pop_front();
    if (!queue.messages.empty()) {
      heads_.emplace(queue.messages.front().first, source);
    } else if (queue.is_closed) {
      sources_.erase(source);
    } else {
      awaited_until = queue.awaited_until;
    }
  }
  blocked_until_ = heads_.empty() ? Instant::max() : awaited_until;
  return bytes;
}

}  // namespace shoal::api
