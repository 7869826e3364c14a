pkg_check_modules(OpenMpi REQUIRED IMPORTED_TARGET ompi-c)

hcasim_guest(cm_guest PkgConfig::RdmaCm)

add_executable(mpi_guest mpi/ping_pong.cpp)
target_compile_definitions(mpi_guest PRIVATE OMPI_SKIP_MPICXX)
target_link_libraries(mpi_guest PRIVATE PkgConfig::OpenMpi)

hcasim_test_program(client_tests LIBRARIES hcasim_host hcasim_test_support RUNS cm_guest mpi_guest)
