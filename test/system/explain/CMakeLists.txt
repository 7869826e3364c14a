hcasim_guest(explain_guest)

hcasim_test_program(explain_tests LIBRARIES hcasim_launch hcasim_test_support RUNS explain_guest)
target_compile_definitions(explain_tests PRIVATE INSPECTOR="${CMAKE_CURRENT_SOURCE_DIR}/inspector.html")
