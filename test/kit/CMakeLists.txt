add_library(hcasim_qp_kit STATIC queue_pair.cpp)
target_link_libraries(hcasim_qp_kit PUBLIC PkgConfig::Verbs)
