#include "app/cli/status.hpp"

#include <algorithm>

#include "app/cli/daemon_client.hpp"
#include "app/cli/doctor.hpp"
#include "app/cli/table.hpp"

namespace shoal::app {
namespace {

constexpr std::size_t max_nodes_shown = 8;
constexpr std::size_t max_stacks_shown = 8;
constexpr std::size_t max_notes_shown = 3;
constexpr std::size_t max_findings_shown = 4;

Colour colour_of(const NodeSummary& node) {
  if (node.state != NodeState::ready) return Colour::red;
  return node.availability == Availability::active ? Colour::none : Colour::yellow;
}

Colour colour_of(const StackSummary& stack) { return stack.notes.empty() ? Colour::none : Colour::yellow; }

// Keeps the first `limit` items, and returns how many it dropped.
template <class T>
std::size_t keep_first(std::vector<T>& items, std::size_t limit) {
  const std::size_t dropped = items.size() - std::min(items.size(), limit);
  items.resize(items.size() - dropped);
  return dropped;
}

std::string more_line(std::size_t dropped, std::string_view where) {
  return dropped == 0 ? "" : fmt::format("and {} more; see `{}`\n", dropped, where);
}

std::string describe_totals(const ClusterStatus& status) {
  std::set<std::string> versions;
  for (const NodeSummary& node : status.nodes) versions.insert(node.version);
  StackSummary all;
  for (const StackSummary& stack : status.stacks) {
    all.services += stack.services;
    all.running += stack.running;
    all.desired += stack.desired;
  }
  return fmt::format("{} of {} ready, on Shoal {}. {} with {} of {} running.\n",
                     std::ranges::count(status.nodes, NodeState::ready, &NodeSummary::state),
                     counted(status.nodes.size(), "node"), without_control_characters(join(versions, " and ")),
                     counted(all.services, "service"), all.running, counted(all.desired, "task"));
}

std::string node_section(std::vector<NodeSummary> nodes) {
  const auto rank = [](const NodeSummary& node) {
    return std::tuple{-std::to_underlying(colour_of(node)), node.role == "worker", node.hostname};
  };
  if (nodes.size() > max_nodes_shown) std::ranges::sort(nodes, {}, rank);
  const std::size_t dropped = keep_first(nodes, max_nodes_shown);
  std::vector<std::vector<std::string>> rows{{"NODE", "ROLE", "STATE", "AVAILABILITY", "SHOAL", "ENGINE", "TASKS"}};
  std::vector<Colour> colours;
  for (const NodeSummary& node : nodes) {
    rows.push_back({node.hostname, node.role, std::string{to_string(node.state)},
                    std::string{to_string(node.availability)}, node.version, or_dash(node.engine_version),
                    std::to_string(node.tasks)});
    colours.push_back(colour_of(node));
  }
  return format_table(rows, colours) + more_line(dropped, "docker node ls");
}

std::string stack_section(std::vector<StackSummary> stacks) {
  const auto rank = [](const StackSummary& stack) {
    return std::pair{-std::to_underlying(colour_of(stack)), stack.name};
  };
  if (stacks.size() > max_stacks_shown) std::ranges::sort(stacks, {}, rank);
  const std::size_t dropped = keep_first(stacks, max_stacks_shown);
  std::vector<std::vector<std::string>> rows{{"STACK", "SERVICES", "TASKS", "NOT SETTLED"}};
  std::vector<Colour> colours;
  for (StackSummary& stack : stacks) {
    if (const std::size_t unnamed = keep_first(stack.notes, max_notes_shown); unnamed > 0)
      stack.notes.push_back(fmt::format("{} more", unnamed));
    rows.push_back({stack.name.empty() ? "(none)" : stack.name, std::to_string(stack.services),
                    fmt::format("{}/{}", stack.running, stack.desired), or_dash(join(stack.notes, ", "))});
    colours.push_back(colour_of(stack));
  }
  return format_table(rows, colours) + more_line(dropped, "docker stack ls");
}

std::string finding_section(Findings findings) {
  if (findings.empty()) return coloured(Colour::green, "The doctor finds nothing wrong.") + "\n";
  std::string text =
      coloured(Colour::red, fmt::format("The doctor finds {}:", counted(findings.size(), "problem"))) + "\n";
  const std::size_t dropped = keep_first(findings, max_findings_shown);
  for (const Finding& finding : findings) text += format_finding(finding);
  return text + more_line(dropped, "shoal doctor");
}

}  // namespace

std::string format_status(ClusterStatus status) {
  std::vector<std::string> sections;
  if (!status.nodes.empty()) sections = {describe_totals(status), node_section(std::move(status.nodes))};
  if (!status.stacks.empty()) sections.push_back(stack_section(std::move(status.stacks)));
  if (status.findings) sections.push_back(finding_section(std::move(*status.findings)));
  return join(sections, "\n");
}

Async<Result<>> show_status(DaemonAddress daemon, bool json) {
  auto status = co_await fetch_from_daemon<ClusterStatus>(daemon, "/shoal/status");
  if (!status) co_return propagate(status);
  fmt::print("{}", json ? encode(*status) + "\n" : format_status(std::move(*status)));
  co_return {};
}

}  // namespace shoal::app
