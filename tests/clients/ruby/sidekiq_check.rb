# Sidekiq: bulk and scheduled jobs, retries and statistics, with the runner's worker.
require_relative "jobs"
require "sidekiq/api"

def expect(actual, expected)
  raise "expected #{expected.inspect}, got #{actual.inspect}" unless actual == expected
end

def wait_until
  deadline = Time.now + 60
  until yield
    raise "waited in vain" if Time.now > deadline
    sleep 0.02
  end
end

redis = Redis.new(url: REDIS[:url], timeout: 60)

Square.perform_bulk((0...200).map { |number| [number] })
wait_until { redis.llen("squares") == 200 }
expect redis.lrange("squares", 0, -1).map(&:to_i).sort, (0...200).map { |number| number**2 }

due = Time.now.to_f + 0.5
Stamp.perform_at(due, "soon")
distant = Stamp.perform_in(3600, "distant")
wait_until { redis.exists?("soon") }
expect redis.get("soon").to_f >= due, true
expect Sidekiq::ScheduledSet.new.map(&:jid), [distant]

doomed = Doomed.perform_async
wait_until { Sidekiq::RetrySet.new.size == 1 }
Sidekiq::RetrySet.new.find_job(doomed).retry
wait_until { Sidekiq::RetrySet.new.size == 1 }
Sidekiq::RetrySet.new.find_job(doomed).reschedule(Time.now)
wait_until { Sidekiq::DeadSet.new.size == 1 }
expect Sidekiq::DeadSet.new.find_job(doomed)["error_message"], "attempt 3"

# The worker reports these with its heartbeat.
wait_until { Sidekiq::Stats.new.then { |stats| [stats.processed, stats.failed] == [204, 3] } }
expect Sidekiq::ProcessSet.new.map { |process| process["concurrency"] }, [4]

puts "All checks passed"
