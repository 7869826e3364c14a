add_subdirectory(trace)
add_subdirectory(calibrate)
add_subdirectory(sweep)
add_subdirectory(cli)
