# Programs that are meant to meet faults.
hcasim_guest(hardy)

hcasim_test_program(fault_tests LIBRARIES hcasim_test_support RUNS hardy)
target_compile_definitions(fault_tests PRIVATE SOURCE_DIR="${PROJECT_SOURCE_DIR}")
