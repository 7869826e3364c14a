cmake_minimum_required(VERSION 3.22)
project(released CXX)

find_package(hcasim 0.1 REQUIRED COMPONENTS model)
add_executable(released cluster.cpp headers.cpp)
target_link_libraries(released PRIVATE hcasim::model)
