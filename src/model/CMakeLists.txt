shoal_library(model
  SOURCES
    batch.cpp blob.cpp cluster.cpp container_spec.cpp mount.cpp network.cpp node.cpp object.cpp port.cpp resources.cpp
    service.cpp snapshot.cpp task.cpp task_spec.cpp topology.cpp view.cpp
  USES base)
