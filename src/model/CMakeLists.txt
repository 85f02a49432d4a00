shoal_library(model
  SOURCES
    address_book.cpp backing.cpp batch.cpp blob.cpp cluster.cpp command.cpp constraint.cpp contact.cpp
    container_spec.cpp finding.cpp forward.cpp home.cpp labels.cpp lease.cpp lookup.cpp
    membership.cpp mount.cpp name.cpp network.cpp node.cpp node_load.cpp object.cpp outdated.cpp path.cpp port.cpp
    reach.cpp resources.cpp service.cpp snapshot.cpp task.cpp task_spec.cpp template.cpp template_language.cpp
    template_tokens.cpp tenure.cpp topology.cpp validate.cpp validate_service.cpp view.cpp
  USES base
  TESTS
    language_test.cpp)
