add_executable(untrapped_guest guest/main.c)
target_link_libraries(untrapped_guest PRIVATE PkgConfig::Verbs)

hcasim_test_program(untrapped_tests LIBRARIES hcasim_test_support RUNS untrapped_guest)
