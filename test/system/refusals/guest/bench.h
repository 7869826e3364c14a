// An opened adapter, and tables of wrong calls on it.
#pragma once

#include <infiniband/verbs.h>

#include <cerrno>
#include <functional>
#include <initializer_list>

#include "test/kit/guest.h"
#include "test/kit/queue_pair.h"

namespace refused {

struct Bench {
    Bench();

    ibv_qp* make_qp(ibv_qp_type type = IBV_QPT_RC, ibv_srq* srq = nullptr) const;
    ibv_srq* make_srq() const;
    ibv_xrcd* make_xrcd() const;
    // All that takes a QP to RTS, on either kind of link.
    ibv_qp_attr attributes() const;

    ibv_context* context;
    ibv_pd* pd;
    ibv_cq* cq;
    ibv_port_attr port{};
    ibv_gid gid{};
};
const Bench& bench();

// Of a verb that returns an object.
int error_of(const void* object);
void* map_page(int protection);

inline constexpr int accepted = 0;

struct Row {
    int error;
    const char* reason;  // a part of what hcasim must say
    std::function<int()> call;
    bool crashes_libmlx4 = false;
};

// A row's call is `attempt`, given a change that spoils its otherwise right arguments.
#define SPOILT(attempt, ...) [] { return attempt([](auto& a) { __VA_ARGS__; }); }

// For a run under --verbose whose stderr is a file. Each call must end with its error, and draw exactly one
// diagnosis, which names `verb`. The program fails if one does not.
void check(const char* verb, std::initializer_list<Row> rows);

}  // namespace refused
