#include "agent/session/outbox.hpp"

namespace shoal::agent {

void Outbox::set_status(const TaskId& task, TaskStatus status) {
  statuses_.insert_or_assign(task, std::move(status));
  unsent_statuses_.insert(task);
  changed_.wake();
}

void Outbox::forget(const TaskId& task) {
  statuses_.erase(task);
  unsent_statuses_.erase(task);
}

void Outbox::set_applied(Revision revision) {
  unsent_applied_ = revision;
  changed_.wake();
}

void Outbox::set_report(protocol::NodeReport report) {
  if (std::exchange(has_report_, true) && report == report_) return;
  report_ = std::move(report);
  is_report_unsent_ = true;
  changed_.wake();
}

void Outbox::set_lease_holders(protocol::LeaseHolders guests) {
  unsent_lease_holders_ = std::move(guests);
  changed_.wake();
}

void Outbox::request_lease(const std::shared_ptr<protocol::RequestLease>& request) {
  std::erase_if(lease_requests_, [](const auto& earlier) { return earlier.expired(); });
  lease_requests_.push_back(request);
  are_requests_unsent_ = true;
  changed_.wake();
}

// Acknowledgements and lease holders need no resending: a new session starts with a whole view, which produces both.
void Outbox::resend_all() {
  for (const auto& [task, status] : statuses_) unsent_statuses_.insert(task);
  is_report_unsent_ = are_requests_unsent_ = true;
  changed_.wake();
}

Async<std::vector<protocol::Message>> Outbox::take() {
  do {
    co_await changed_.wait();
  } while (!has_report_);
  std::vector<protocol::Message> messages;
  if (std::exchange(is_report_unsent_, false)) messages.emplace_back(report_);
  if (const auto applied = std::exchange(unsent_applied_, {})) messages.emplace_back(protocol::Applied{*applied});
  if (auto guests = std::exchange(unsent_lease_holders_, {})) messages.emplace_back(std::move(*guests));
  if (std::exchange(are_requests_unsent_, false)) {
    for (const auto& request : lease_requests_) {
      if (!request.expired()) messages.emplace_back(*request.lock());
    }
  }
  protocol::Statuses statuses;
  for (const TaskId& task : std::exchange(unsent_statuses_, {})) statuses.tasks.emplace(task, statuses_.at(task));
  if (!statuses.tasks.empty()) messages.emplace_back(std::move(statuses));
  co_return messages;
}

}  // namespace shoal::agent
