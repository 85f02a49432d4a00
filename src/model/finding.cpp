#include "model/finding.hpp"

#include <algorithm>

#include "base/codec.hpp"

namespace shoal {

Finding to_finding(std::string subject, std::string_view message, std::string_view remedy) {
  constexpr std::string_view separator = "; ";
  const std::size_t at = message.rfind(separator);
  // A separator inside brackets divides a list of causes, and does not start the remedy.
  if (at != std::string_view::npos &&
      std::ranges::count(message.substr(at), '(') >= std::ranges::count(message.substr(at), ')')) {
    remedy = message.substr(at + separator.size());
    message = message.substr(0, at);
  }
  return {.subject = std::move(subject), .cause = std::string{message}, .remedy = std::string{remedy}};
}

Fields<Finding> Finding::fields() {
  return {
      field<&Finding::node>("Node", always),
      field<&Finding::subject>("Subject", always),
      field<&Finding::cause>("Cause", always),
      field<&Finding::remedy>("Remedy", always),
  };
}

Fields<PathReport> PathReport::fields() {
  return {
      field<&PathReport::from>("From", always),
      field<&PathReport::to>("To", always),
      field<&PathReport::kind>("Kind", always),
      field<&PathReport::via>("Via", always),
      field<&PathReport::round_trip>("RoundTrip", always),
      field<&PathReport::mtu>("MTU", always),
  };
}

Fields<FastPathReport> FastPathReport::fields() {
  return {field<&FastPathReport::node>("Node", always), field<&FastPathReport::kind>("Kind", always),
          field<&FastPathReport::reason>("Reason", always)};
}

Fields<HostCheck> HostCheck::fields() {
  return {field<&HostCheck::subject>("Subject", always), field<&HostCheck::result>("Result", always)};
}

void Diagnosis::add_host_check(std::string subject, const Result<std::string>& outcome) {
  if (outcome) {
    host_checks.push_back({std::move(subject), *outcome});
  } else {
    findings.push_back(to_finding(std::move(subject), outcome.error().message, "see the log of `shoal daemon`"));
  }
}

Fields<Diagnosis> Diagnosis::fields() {
  return {field<&Diagnosis::nodes>("Nodes", always), field<&Diagnosis::findings>("Findings", always),
          field<&Diagnosis::paths>("Paths", always), field<&Diagnosis::host_checks>("HostChecks"),
          field<&Diagnosis::fast_paths>("FastPaths")};
}

}  // namespace shoal
