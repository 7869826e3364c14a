# What the adapter and the fabric refuse on the data path. One program plays both ends, on two adapters.
hcasim_guest(punished)
target_compile_options(punished PRIVATE -O0)

hcasim_test_program(card_tests LIBRARIES hcasim_test_support hcasim_host RUNS punished)
