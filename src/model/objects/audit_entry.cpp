#include "model/objects/audit_entry.hpp"

#include "base/codec.hpp"

namespace shoal {

std::string describe_who(const Actor& actor) {
  return actor.name.empty() ? std::string{to_string(actor.via)} : fmt::format("{} {}", actor.via, actor.name);
}

std::string describe_origin(const AuditEntry& entry) {
  return entry.actor.address.empty() ? entry.hostname : fmt::format("{} via {}", entry.actor.address, entry.hostname);
}

std::string describe_action(const AuditEntry& entry) {
  std::string text = entry.action;
  if (!entry.target.empty()) text += " " + entry.target;
  return entry.detail.empty() ? text : fmt::format("{} ({})", text, entry.detail);
}

Fields<Actor> Actor::fields() {
  return {field<&Actor::via>("Via", always), field<&Actor::name>("Name"), field<&Actor::address>("Address"),
          field<&Actor::node>("NodeID"), field<&Actor::key_digest>("KeyDigest")};
}

Fields<AuditEntry> AuditEntry::fields() {
  return {field<&AuditEntry::id>("ID"),         field<&AuditEntry::kind>("Kind", always),
          field<&AuditEntry::time>("Time"),     field<&AuditEntry::actor>("Actor"),
          field<&AuditEntry::hostname>("Node"), field<&AuditEntry::action>("Action"),
          field<&AuditEntry::target>("Target"), field<&AuditEntry::detail>("Detail")};
}

}  // namespace shoal
