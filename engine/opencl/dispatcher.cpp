#include "engine/opencl/dispatcher.hpp"

#include <pthread.h>

#include <algorithm>
#include <iterator>
#include <utility>

#include "engine/opencl/signal_stack.hpp"

namespace cllookahead::opencl {

void Dispatcher::add(Client client) {
  {
    const std::lock_guard lock(mutex_);
    added_.push_back(std::move(client));
  }
  has_client_.notify_one();
}

bool Dispatcher::is_stuck() const {
  return turn_start_.load() < Clock::now() - std::chrono::milliseconds(100);
}

void Dispatcher::serve(const std::stop_token& stop) {
  pthread_setname_np(pthread_self(), "cl-dispatcher");
  const SignalStackKeeper signal_stack;
  std::vector<Client> clients;
  for (Clock::time_point next_round = kNever; !stop.stop_requested();) {
    {
      std::unique_lock lock(mutex_);
      const auto has_more = [&] { return !added_.empty(); };
      if (clients.empty()) {
        has_client_.wait(lock, stop, has_more);
      } else if (next_round > Clock::now()) {
        has_client_.wait_until(lock, stop, next_round, has_more);
      }
      std::ranges::move(added_, std::back_inserter(clients));
      added_.clear();
    }
    next_round = kNever;
    std::erase_if(clients, [&](const Client& client) {
      turn_start_ = Clock::now();
      const NextTurn next = client();
      next_round = std::min(next_round, next.value_or(kNever));
      return !next;
    });
    turn_start_ = kNever;
  }
}

}  // namespace cllookahead::opencl
