hcasim_test_program(baton_test)
target_sources(baton_test PRIVATE ${PROJECT_SOURCE_DIR}/host/time/waiting_policy.cpp)
