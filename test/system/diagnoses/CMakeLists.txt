# Programs that make one mistake each.
hcasim_guest(mistaken)
target_compile_options(mistaken PRIVATE -O0)

hcasim_test_program(diagnosis_tests LIBRARIES hcasim_test_support RUNS mistaken)
