#include "tools/calibrate/least_squares.h"

#include <cminpack.h>

#include <algorithm>
#include <exception>

namespace hcasim::calibrate {
namespace {

struct MinpackCall {
    const LeastSquares& problem;
    std::exception_ptr failure;  // it must not unwind through C
};

int answer_minpack(void* data, int /*residual_count*/, int variables, const double* at, double* residuals,
                   double* jacobian, int stride, int wanted) {
    auto& call = *static_cast<MinpackCall*>(data);
    try {
        const Values position(at, at + variables);
        if (wanted == 1) {
            const Values values = call.problem.residuals(position);
            std::copy(values.begin(), values.end(), residuals);
            return 0;
        }
        for (const Values& column : call.problem.jacobian(position)) {
            std::copy(column.begin(), column.end(), jacobian);
            jacobian += stride;
        }
        return 0;
    } catch (...) {
        call.failure = std::current_exception();
        return -1;
    }
}

}  // namespace

Values LeastSquares::minimise() const {
    constexpr double least_gain = 0.01;
    constexpr double least_move = 0.005;
    constexpr int given_scales = 2;
    constexpr double first_step = 1.5;

    const auto rows = static_cast<int>(residual_count);
    Values position(variables);
    Values scales(variables, 1);
    Values values(residual_count);
    Values matrix(residual_count * variables);
    std::vector<int> pivots(variables);
    std::vector<Values> work(5, Values(residual_count));
    int evaluations = 0;
    int jacobians = 0;
    MinpackCall call{*this, nullptr};
    lmder(answer_minpack, &call, rows, static_cast<int>(variables), position.data(), values.data(),
          matrix.data(), rows, least_gain, least_move, 0, most_evaluations, scales.data(), given_scales,
          first_step, 0, &evaluations, &jacobians, pivots.data(), work[0].data(), work[1].data(),
          work[2].data(), work[3].data(), work[4].data());
    if (call.failure) {
        std::rethrow_exception(call.failure);
    }
    return position;
}

}  // namespace hcasim::calibrate
