add_library(hcasim_qp_kit STATIC queue_pair.cpp)
target_link_libraries(hcasim_qp_kit PUBLIC PkgConfig::Verbs)

# The frame of a program that runs inside hcasim: `PROGRAM CASE [ARGUMENT]`.
add_library(hcasim_guest_kit OBJECT endpoint.cpp guest.cpp)
target_link_libraries(hcasim_guest_kit PUBLIC hcasim_qp_kit Threads::Threads)
