# A program that gives each verb wrong values, and reads what hcasim says about them.
hcasim_guest(refused)
target_compile_options(refused PRIVATE -O0)

hcasim_test_program(refusal_tests LIBRARIES hcasim_test_support RUNS refused)
