#include "model/swarm_import.hpp"

#include "base/codec.hpp"

namespace shoal {

Fields<EngineCommands> EngineCommands::fields() {
  return {field<&EngineCommands::stop>("Stop"), field<&EngineCommands::start>("Start")};
}

Fields<ImportRequest> ImportRequest::fields() {
  return {field<&ImportRequest::action>("Action"), field<&ImportRequest::engine>("Engine"),
          field<&ImportRequest::unlock_key>("UnlockKey")};
}

Fields<ImportReport> ImportReport::fields() {
  return {field<&ImportReport::summary>("Summary"), field<&ImportReport::restarts>("Restarts"),
          field<&ImportReport::warnings>("Warnings"), field<&ImportReport::obstacles>("Obstacles"),
          field<&ImportReport::losses>("Losses")};
}

Fields<ImportProgress> ImportProgress::fields() {
  return {field<&ImportProgress::is_running>("Running"), field<&ImportProgress::lines>("Lines"),
          field<&ImportProgress::problem>("Problem")};
}

}  // namespace shoal
