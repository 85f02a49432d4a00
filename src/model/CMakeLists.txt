shoal_library(model USES base)
set_source_files_properties(objects/release.cpp PROPERTIES COMPILE_DEFINITIONS SHOAL_VERSION="${PROJECT_VERSION}")
