# These tests are one plain verbs program, which runs inside hcasim with each driver. Its node has two
# adapters, so one thread can play both ends of a wire.
hcasim_sources(sources)
add_executable(verbs_tests ${sources})
target_link_libraries(verbs_tests PRIVATE GTest::gtest_main hcasim_qp_kit)
target_compile_options(verbs_tests PRIVATE -O0)
add_dependencies(verbs_tests hcasim)

# Further arguments are options of `hcasim run`.
function(hcasim_verbs_test name filter)
  add_test(NAME Verbs.${name} COMMAND hcasim run --set host.adapters=2 ${ARGN} --
    $<TARGET_FILE:verbs_tests> --gtest_brief=1 --gtest_filter=${filter})
  set_tests_properties(Verbs.${name} PROPERTIES TIMEOUT 120 FAIL_REGULAR_EXPRESSION " 0 tests from")
endfunction()

# These compare the times of two verbs, so the instructions around them must not count.
set(timed "*TakesTheTimeOf*")
hcasim_verbs_test(OwnDriver "-ExtendedPost.*:Leaks.*:${timed}")
hcasim_verbs_test(StockDriver "-ExtendedPost.*:Leaks.*:${timed}" --driver stock)
hcasim_verbs_test(OwnDriverTimes "${timed}" --set host.compute=free --set device.extended_post_send=true)
hcasim_verbs_test(StockDriverTimes "${timed}-ExtendedPost.*" --set host.compute=free --driver stock)
hcasim_verbs_test(Leaks "Leaks.*")
hcasim_verbs_test(ExtendedPost "ExtendedPost.*-${timed}" --set device.extended_post_send=true)
# libmlx5 44 writes through a wild pointer when it destroys a QP from ibv_open_qp, as two of the tests do.
# Unlike libmlx4, it also leaves the completions of a destroyed SRQ in their CQ.
hcasim_verbs_test(Mlx5 "-Leaks.*:${timed}:Xrc.*HaveItOpen:Xrc.*LastOpener*:Xrc.DestroyingAnSrq*" --profile cx5-edr)
hcasim_verbs_test(Mlx5Times "${timed}" --profile cx5-edr --set host.compute=free)
hcasim_verbs_test(Mlx5Leaks "Leaks.*" --profile cx5-edr)

hcasim_verbs_test(WrongGidIsDiagnosed "Errors.NoSuchGid")
set_tests_properties(Verbs.WrongGidIsDiagnosed PROPERTIES PASS_REGULAR_EXPRESSION "wrong-gid. at")
hcasim_verbs_test(WrongXrcSrqIsDiagnosed "Xrc.SrqOfAnotherDomain*")
set_tests_properties(Verbs.WrongXrcSrqIsDiagnosed PROPERTIES PASS_REGULAR_EXPRESSION "wrong-xrc-srq. at")
hcasim_verbs_test(RefusedBatchIsExplained "ExtendedPost.*-${timed}" --verbose --set device.extended_post_send=true)
set_tests_properties(Verbs.RefusedBatchIsExplained PROPERTIES
  PASS_REGULAR_EXPRESSION "ibv_wr_complete failed with ENOMEM: [a-zA-Z ]* cap.max_")

add_subdirectory(packaged)
