# Sidekiq's jobs, for both the worker and the program that checks it.
require "sidekiq"

REDIS = { url: ENV.fetch("REDIS_URL"), network_timeout: 60 }
Sidekiq.configure_client { |config| config.redis = REDIS }
Sidekiq.configure_server do |config|
  config.redis = REDIS
  config.options[:poll_interval_average] = 0.1
end

class Square
  include Sidekiq::Job

  def perform(number)
    Sidekiq.redis { |redis| redis.rpush("squares", number**2) }
  end
end

class Stamp
  include Sidekiq::Job

  def perform(key)
    Sidekiq.redis { |redis| redis.set(key, Time.now.to_f) }
  end
end

class Doomed
  include Sidekiq::Job
  sidekiq_options retry: 1
  sidekiq_retry_in { 3600 }

  def perform
    raise "attempt #{Sidekiq.redis { |redis| redis.incr("attempts") }}"
  end
end
