// The manager's side of `shoal doctor`.
#include <algorithm>
#include <list>

#include "manager/manager.hpp"
#include "plan/diagnose.hpp"

namespace shoal::manager {
namespace {

// Longer than a node gives its engine to answer.
constexpr Duration examination_limit = 20s;
constexpr std::size_t most_findings_per_node = 1000;

struct Examination {
  std::string hostname;
  io::Future<Findings> findings;
  io::Job deadline;
};

Finding unexamined(std::string cause) {
  return {{}, "node", std::move(cause), "run `shoal doctor` there, and check that it runs the same release of Shoal"};
}

void ask(Seat& seat, Examination& examination) {
  const std::string id = random_id();
  const auto promise = examination.findings.promise();
  std::erase_if(seat.examinations, [](const auto& entry) { return !entry.second.is_awaited(); });
  seat.examinations.emplace(id, promise);
  seat.send(protocol::Examine{id});
  examination.deadline = io::Job{
      io::sleep_for(examination_limit),
      [promise] { promise.set({unexamined("it did not answer within " + format_duration(examination_limit))}); }};
}

}  // namespace

// Nothing after the first wait touches the manager, which may be gone by then.
Async<Diagnosis> Manager::diagnose() {
  Diagnosis diagnosis{.findings = plan::diagnose(snapshot(), io::wall_time())};
  std::list<Examination> examinations;
  for (const auto& [id, node] : snapshot().all<Node>()) {
    if (const auto seat = roster_.find(id)) {
      examinations.emplace_back().hostname = node->description.hostname;
      ask(*seat, examinations.back());
    } else if (node->status.state == NodeState::ready) {
      diagnosis.findings.push_back(unexamined("it is not connected to the manager"));
      diagnosis.findings.back().node = node->description.hostname;
    }
  }
  for (const Examination& examination : examinations) {
    Findings findings = co_await examination.findings;
    findings.resize(std::min(findings.size(), most_findings_per_node));
    diagnosis.nodes.push_back(examination.hostname);
    for (Finding& finding : findings) {
      finding.node = examination.hostname;  // A node speaks only for itself.
      diagnosis.findings.push_back(std::move(finding));
    }
  }
  std::ranges::sort(diagnosis.nodes);
  co_return diagnosis;
}

}  // namespace shoal::manager
