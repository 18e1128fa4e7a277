# frozen_string_literal: true

require "lru_cache.rb"

class RateLimit
  # The part of H2O::Store that a limiter uses, for one event loop. It stands in while the store cannot count.
  class LocalStore
    MAX_CLIENTS = 10_000

    Entry = Struct.new(:requests, :ends_at)

    def initialize
      @entries = LRUCache.new(MAX_CLIENTS)
      @lock = Mutex.new # Under rack.app, requests run side by side.
    end

    def incr_with_ttl(key, ttl:) = with_entry(key, ttl) { |entry, left| [entry.requests += 1, [left, ttl].min] }

    def prolong(key, by:, max:)
      with_entry(key, 0) do |entry, left|
        next [false, left] if left + by > max

        entry.ends_at += by
        [true, left + by]
      end
    end

    private

    def with_entry(key, ttl)
      @lock.synchronize do
        now = Process.clock_gettime(Process::CLOCK_MONOTONIC)
        entry = @entries.get(key)
        entry = @entries.set(key, Entry.new(0, now + ttl)) unless entry && entry.ends_at > now
        yield entry, entry.ends_at - now
      end
    end
  end
end
