# rdma-core's own tests and examples, as Debian ships them.
function(hcasim_pyverbs_test name module least_passed)
  add_test(NAME Pyverbs.${name}
    COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/pyverbs.sh ${module} ${least_passed} $<TARGET_FILE:hcasim> ${ARGN})
  set_tests_properties(Pyverbs.${name} PROPERTIES TIMEOUT 300)
endfunction()

hcasim_pyverbs_test(OwnDriver all 85)
hcasim_pyverbs_test(StockDriver all 85 --driver stock)
hcasim_pyverbs_test(Mlx5 all 115 --profile cx5-edr)
hcasim_pyverbs_test(Mlx5Roce all 115 --profile cx5-roce)
hcasim_pyverbs_test(ExtendedPost test_qpex 19 --set device.extended_post_send=true)

hcasim_test_program(verbs_program_tests LIBRARIES hcasim_test_support)
