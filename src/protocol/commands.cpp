#include "protocol/commands.hpp"

#include "base/codec.hpp"

namespace shoal::protocol {
namespace {

// In the order of Command's alternatives.
constexpr auto command_names = std::to_array<std::string_view>(
    {"CreateService", "UpdateService",  "RemoveService",   "CreateNetwork",     "RemoveNetwork", "CreateBlob",
     "UpdateBlob",    "RemoveBlob",     "UpdateNode",      "RemoveNode",        "UpdateCluster", "ChangeSettings",
     "RollBackBlob",  "ReleaseVolumes", "BeginVolumeMove", "AdvanceVolumeMove", "CreateGrant",   "RevokeGrant",
     "RunJob",        "Rebalance",      "DeployStack",     "RollBackStack"});
static_assert(command_names.size() == std::variant_size_v<Command>);

template <std::size_t Index = 0>
Result<Command> read_command(const Json& json) {
  if constexpr (Index == command_names.size()) {
    return fail(ErrorKind::unsupported,
                "the leader runs an earlier release, which cannot do that; upgrade Shoal there");
  } else {
    const Json& body = json[command_names[Index]];
    if (body.is_null()) return read_command<Index + 1>(json);
    auto command = from_json<std::variant_alternative_t<Index, Command>>(body);
    if (!command) return propagate(command);
    return std::move(*command);
  }
}

}  // namespace

Submit pack(const Submission& submission) {
  const Command& command = submission.command;
  Submit submit{.actor = submission.actor};
  submit.command.set(command_names.at(command.index()),
                     std::visit([](const auto& chosen) { return to_json(chosen); }, command));
  return submit;
}

Result<Submission> unpack(const Submit& submit) {
  auto command = read_command(submit.command);
  if (!command) return propagate(command);
  return Submission{std::move(*command), submit.actor};
}

Done pack(const Result<CommandResult>& outcome) {
  if (!outcome) return {.fault = Fault::of(outcome.error())};
  return {.id = outcome->id, .warnings = outcome->warnings, .revision = outcome->revision};
}

Result<CommandResult> unpack(const Done& done) {
  if (done.fault) return done.fault->failure();
  return CommandResult{done.id, done.warnings, done.revision};
}

}  // namespace shoal::protocol
