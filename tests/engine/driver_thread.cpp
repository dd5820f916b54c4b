// The thread that makes the OpenCL calls, with plain tasks in their place.
#include "engine/opencl/driver_thread.hpp"

#include <unistd.h>

#include <atomic>
#include <future>
#include <map>

#include "engine/core/errors.hpp"
#include "engine/opencl/dispatcher.hpp"
#include "tests/support/engine_test.hpp"

using namespace cllookahead;
using namespace cllookahead::test;
using namespace std::chrono_literals;
using opencl::Dispatcher;
using opencl::DriverThread;
using opencl::Watchdog;

ENGINE_TEST(driver, a_failure_skips_what_follows_and_is_thrown_once) {
  std::string ran;
  DriverThread driver(kPatience);
  driver.post({[&](Watchdog&) { ran += 'a'; }, [](Watchdog&) { throw DeviceError("burnt out"); },
               [&](Watchdog&) { ran += 'b'; }});
  g_assert_true(message_of<DeviceError>([&] { driver.wait(); }) == "burnt out");
  g_assert_true(driver.run([&](Watchdog&) { return ran + 'c'; }) == "ac");
}

ENGINE_TEST(driver, a_wait_can_end_before_the_last_task_and_loses_no_failure) {
  std::atomic<bool> stop_early = false;
  std::promise<void> go_on;
  const std::future<void> released = go_on.get_future();
  DriverThread driver(kPatience);
  driver.post({[&](Watchdog&) { stop_early = true; },
               [&](Watchdog&) {
                 released.wait();
                 throw DeviceError("burnt out");
               }});
  driver.wait([&] { return stop_early.load(); });
  go_on.set_value();
  g_assert_true(message_of<DeviceError>([&] { driver.wait(); }) == "burnt out");
}

ENGINE_TEST(driver, a_call_that_returns_too_late_is_the_last) {
  std::promise<void> answer;
  const auto calls_after = std::make_shared<int>(0);
  auto dropped = std::make_shared<std::promise<void>>();
  const std::future<void> tasks_are_gone = dropped->get_future();
  {
    DriverThread driver({.work = 20ms, .setup = kPatience.setup});
    driver.post({[calls_after, answered = answer.get_future().share()](Watchdog& watchdog) {
                   watchdog.begin_work("the first call");
                   answered.wait();
                   watchdog.begin_work("the second call");
                   ++*calls_after;
                 },
                 [calls_after, dropped = std::move(dropped)](Watchdog&) { ++*calls_after; }});
    for (int wait = 0; wait < 2; ++wait) {
      const std::string message = message_of<DeviceError>([&] { driver.wait(); });
      g_assert_cmpstr(message.c_str(), ==,
                      "the device timed out: the first call was not complete after the "
                      "device-timeout of 20 ms");
    }
  }
  answer.set_value();
  tasks_are_gone.wait();
  g_assert_cmpint(*calls_after, ==, 0);
}

ENGINE_TEST(driver, set_up_has_a_time_out_of_its_own) {
  DriverThread driver({.work = 1ms, .setup = kPatience.setup});
  const auto slow_set_up = [](Watchdog& watchdog) {
    watchdog.begin_setup("compiling");
    std::this_thread::sleep_for(50ms);
  };
  g_assert_true(message_of<DeviceError>([&] { driver.run(slow_set_up); }) == "no error");
}

ENGINE_TEST(driver, a_dispatcher_runs_brief_tasks_in_their_place) {
  Dispatcher dispatcher;
  std::string ran;
  std::map<char, std::thread::id> threads;
  const auto note = [&](char name) {
    ran += name;
    threads[name] = std::this_thread::get_id();
  };
  DriverThread driver(kPatience, false, &dispatcher);
  driver.post({[&](Watchdog&) { note('a'); }});
  driver.post_brief([&](Watchdog&) {
    note('b');
    return ran == "abbb";
  });
  driver.run([&](Watchdog&) { note('c'); });
  g_assert_cmpstr(ran.c_str(), ==, "abbbc");
  g_assert_true(threads['a'] == threads['c'] && threads['a'] != threads['b']);

  driver.post_brief([](Watchdog&) -> bool { throw DeviceError("burnt out"); });
  g_assert_true(message_of<DeviceError>([&] { driver.wait(); }) == "burnt out");
}

// The first stream's task ends only after the second's has run.
ENGINE_TEST(driver, a_stream_that_polls_or_hangs_holds_up_no_other) {
  for (const bool hangs : {false, true}) {
    Dispatcher dispatcher;
    std::atomic<bool> has_begun = false;
    std::atomic<bool> second_ran = false;
    DriverThread first(kPatience, false, &dispatcher);
    DriverThread second(kPatience, false, &dispatcher);
    first.post_brief([&](Watchdog&) {
      has_begun = true;
      while (hangs && !second_ran) std::this_thread::sleep_for(1ms);
      return second_ran.load();
    });
    while (!has_begun) std::this_thread::yield();
    second.post_brief([&](Watchdog&) { return second_ran = true; });
    second.wait();
    first.wait();
    g_assert_true(second_ran);
  }
}

// As after Ctrl-Z and fg, or in a container that was paused.
ENGINE_TEST(driver, a_process_that_was_stopped_does_not_blame_the_device) {
  if (!g_test_subprocess()) {
    g_test_trap_subprocess(nullptr, 0, G_TEST_SUBPROCESS_INHERIT_STDERR);
    g_test_trap_assert_passed();
    return;
  }
  DriverThread driver({.work = 2s, .setup = kPatience.setup});
  g_assert_true(driver.run([](Watchdog& watchdog) {
    watchdog.begin_work("a call");
    std::this_thread::sleep_for(150ms);
    const std::string pid = std::to_string(getpid());
    const std::string pause = "sh -c 'kill -STOP " + pid + "; sleep 2.2; kill -CONT " + pid + "'";
    const bool paused =
        g_spawn_command_line_sync(pause.c_str(), nullptr, nullptr, nullptr, nullptr);
    std::this_thread::sleep_for(150ms);
    return paused;
  }));
}
