hcasim_test_program(diagnosis_tests hcasim_test_support)
add_dependencies(diagnosis_tests hcasim mistaken)
target_compile_definitions(diagnosis_tests PRIVATE MISTAKEN="$<TARGET_FILE:mistaken>")
