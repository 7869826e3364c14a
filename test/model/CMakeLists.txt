hcasim_test_program(model_tests LIBRARIES hcasim_model)

add_subdirectory(config)
