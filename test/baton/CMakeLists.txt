hcasim_test_program(baton_test)
target_sources(baton_test PRIVATE ${PROJECT_SOURCE_DIR}/runtime/time/waiting_policy.cpp)
