# frozen_string_literal: true

require_relative "rate_limit/local_store"

# Lets each client make so many requests in a period, and answers the rest with a 429. The counts are in H2O::Store, so
# they are exact across event loops, and with store.redis across servers.
#
#   mruby.handler: |
#     require "rate_limit.rb"
#     RateLimit.new(limit: 100, period: 60, burst: 10)
class RateLimit
  DEFAULTS = { limit: nil, period: 60, burst: nil, key: nil, name: nil, strict: false, headers: true }.freeze

  # A longer key is hashed, so that a client cannot choose how much memory its counter takes.
  MAX_KEY_BYTES = 64

  # The part of a token that a bucket holds over, so that an inexact Float does not cost it a whole one.
  ROUNDING = 1e-6

  SECONDS_BETWEEN_WARNINGS = 60

  # Times are seconds from now. retry_after is nil for a request that may pass.
  Quota = Struct.new(:limit, :remaining, :reset, :retry_after)

  def initialize(options)
    options = H2O::Options.with_defaults(options, DEFAULTS)
    @limit = per_client(:limit, options[:limit])
    @burst = options[:burst] && per_client(:burst, options[:burst])
    @period = H2O::Options.seconds(:period, options[:period])
    @key = options[:key] || H2O.method(:client_network)
    raise ArgumentError, "key must respond to call, got #{@key.inspect}" unless @key.respond_to?(:call)
    @headers = H2O::Options.boolean(:headers, options[:headers])
    @name, @strict = options.values_at(:name, :strict)
    @local = LocalStore.new
  end

  def call(env)
    client = @key.call(env) or return [399, {}, []]
    quota = spend(env, client, @limit.call(client, env), @burst&.call(client, env))
    headers = @headers ? headers_for(quota) : {}
    return [399, headers, []] unless quota.retry_after

    headers.update("content-type" => "text/plain", "retry-after" => [quota.retry_after.ceil, 1].max.to_s)
    [429, headers, ["Too Many Requests\n"]]
  end

  private

  # A number, or a callable that takes the key and perhaps the env. One that gives no number fails the request.
  def per_client(name, option)
    unless option.respond_to?(:call)
      H2O::Options.integer(name, option, 1..)
      return ->(_, _) { option }
    end

    key_alone = (option.respond_to?(:arity) ? option : option.method(:call)).arity == 1
    ->(client, env) { H2O::Options.integer(name, key_alone ? option.call(client) : option.call(client, env), 1..) }
  end

  def spend(env, client, limit, burst)
    counter = counter_for(env, client.to_s, "#{limit}/#{@period}#{"/#{burst}" if burst}")
    with_store(env) { burst ? take_from_bucket(_1, counter, limit, burst) : count_in_period(_1, counter, limit) }
  end

  def counter_for(env, client, rule)
    scope = @name || "#{env["SERVER_NAME"]}#{env["SCRIPT_NAME"]}"
    client = Digest::SHA256.hexdigest(client) if client.bytesize > MAX_KEY_BYTES
    "rate-limit #{scope} #{rule} ".b << client.b
  end

  # The period starts at the client's first request.
  def count_in_period(store, counter, limit)
    count, left = store.incr_with_ttl(counter, ttl: @period)
    Quota.new(limit, [limit - count, 0].max, left.to_f, (left.to_f if count > limit))
  end

  # A token bucket, which is kept as the time that it needs to fill again. A refused request takes nothing.
  def take_from_bucket(store, counter, limit, burst)
    interval = @period.fdiv(limit)
    capacity = interval * (burst + ROUNDING)
    taken, to_fill = store.prolong(counter, by: interval, max: capacity)
    Quota.new(burst, ((capacity - to_fill) / interval).floor, to_fill, (to_fill + interval - capacity unless taken))
  end

  def with_store(env)
    yield H2O::Store
  rescue H2O::Store::Error => e
    raise if @strict
    warn_of(e, env)
    yield @local
  end

  def warn_of(error, env)
    now = Process.clock_gettime(Process::CLOCK_MONOTONIC)
    return if @warned_at && now - @warned_at < SECONDS_BETWEEN_WARNINGS
    @warned_at = now
    (env["rack.errors"] || $stderr).puts "RateLimit counts on each event loop separately: #{error.message}"
  end

  def headers_for(quota)
    { "ratelimit-limit" => quota.limit.to_s, "ratelimit-remaining" => quota.remaining.to_s,
      "ratelimit-reset" => quota.reset.ceil.to_s }
  end
end
