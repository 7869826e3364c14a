pkg_check_modules(RdmaCm REQUIRED IMPORTED_TARGET librdmacm)
pkg_check_modules(OpenMpi REQUIRED IMPORTED_TARGET ompi-c)

add_executable(cm_guest guests/cm_cases.cpp guests/node_cases.cpp)
target_link_libraries(cm_guest PRIVATE hcasim_guest_kit PkgConfig::RdmaCm)

add_executable(mpi_guest guests/mpi_ping_pong.cpp)
target_compile_definitions(mpi_guest PRIVATE OMPI_SKIP_MPICXX)
target_link_libraries(mpi_guest PRIVATE PkgConfig::OpenMpi)

add_subdirectory(tests)
