# What the second family and RoCE add to the tests that run on both.
pkg_check_modules(Direct REQUIRED IMPORTED_TARGET libmlx4 libmlx5)
hcasim_guest(direct PkgConfig::Direct)

hcasim_test_program(family_tests LIBRARIES hcasim_test_support RUNS direct mpi_guest load)
