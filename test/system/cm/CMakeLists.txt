hcasim_guest(connections_guest PkgConfig::RdmaCm Threads::Threads)

hcasim_test_program(cm_tests LIBRARIES hcasim_test_support RUNS connections_guest)
