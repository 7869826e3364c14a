# Through the script that students use. The tests share its objects, so they take turns.
function(lab_test number reason)
  add_test(NAME Labs.${number}
           COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/starter_and_solution.sh ${PROJECT_SOURCE_DIR}/scenarios/labs ${number} ${reason})
  set_tests_properties(Labs.${number} PROPERTIES TIMEOUT 120 RESOURCE_LOCK lab_objects
    ENVIRONMENT "LAB_BUILD=${CMAKE_CURRENT_BINARY_DIR}/objects;CXX=${CMAKE_CXX_COMPILER}"
    ENVIRONMENT_MODIFICATION "PATH=path_list_prepend:${HCASIM_BIN_DIR}")
endfunction()

lab_test(1 "the server receives the greeting")
lab_test(2 "8 bytes need no read of the WQE")
lab_test(3 "at most one doorbell for 8 WRITEs")
lab_test(4 "the thread leaves its core idle")
lab_test(5 "only the first fetch")
lab_test(6 "a lone SEND that is lost")
