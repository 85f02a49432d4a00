#include "app/node/swarm_import.hpp"

namespace shoal::app {
namespace {

class NoSwarmImport final : public SwarmImport {
 public:
  void resume() override {}
  Async<Result<ImportReport>> run(ImportRequest /*request*/) override {
    co_return fail(ErrorKind::unsupported,
                   "only Linux nodes can be imported; remove this one from the Swarm, and join it after the import");
  }
  ImportProgress progress() const override { return {}; }
  bool is_swarm_in_charge() const override { return false; }
  bool is_under_way() const override { return false; }
  std::string advice() const override { return ""; }
};

}  // namespace

std::unique_ptr<SwarmImport> make_swarm_import(const SwarmImportParts& /*parts*/) {
  return std::make_unique<NoSwarmImport>();
}

Result<> erase_import(const std::string& /*data_dir*/) { return {}; }

}  // namespace shoal::app
