# frozen_string_literal: true

JRuby::Util.load_ext("d2o.ruby.store.StoreLibrary")

module H2O
  # Plain data that all event loops share, or with store.redis all servers. docs/state.md describes it.
  module Store
    # The store cannot do this now. If a handler lets it escape, the client gets a 503.
    class Error < Overloaded; end

    # Redis cannot be reached, or refuses.
    class Unavailable < Error; end

    # There is no room for another entry of add or incr.
    class Full < Error; end

    # A fetch has waited for two runs of the block by other callers, and neither gave a value.
    class FetchFailed < Error; end

    # The entry in Redis was written by something else, or in another version of the format.
    class FormatError < RuntimeError; end

    NO_OPTIONS = {}.freeze
    WRITING = { ttl: nil }.freeze
    COUNTING = { ttl: nil, by: 1 }.freeze
    FETCHING = { ttl: nil, wait: 10 }.freeze
    INT64 = (-(2**63)..((2**63) - 1))
    private_constant :NO_OPTIONS, :WRITING, :COUNTING, :FETCHING, :INT64

    class << self
      # A copy of the value, or nil.
      def get(key) = Native::Store.get(key)

      def set(key, value, options = NO_OPTIONS)
        Native::Store.set(key, value, ttl_in(Options.with_defaults(options, WRITING)))
      end

      # Sets the value only if the key is free, and returns whether it was. The entry is never evicted.
      def add(key, value, options = NO_OPTIONS)
        Native::Store.add(key, value, ttl_in(Options.with_defaults(options, WRITING)))
      end

      # Returns whether there was an entry.
      def delete(key) = Native::Store.delete(key)

      # Adds to a counter that starts at 0, and returns the sum. The time to live runs from the counter's first use.
      def incr(key, options = NO_OPTIONS) = incr_with_ttl(key, options).first

      # As incr, but returns the sum and what ttl would. On Redis that saves a round trip.
      def incr_with_ttl(key, options = NO_OPTIONS)
        options = Options.with_defaults(options, COUNTING)
        Native::Store.incr(key, Options.integer(:by, options[:by], INT64), ttl_in(options))
      end

      # Adds to the seconds that an entry has left, unless it would then have more than max. Returns whether it did, and
      # the seconds left. The entry is never evicted.
      def prolong(key, by:, max:) = Native::Store.prolong(key, Options.seconds(:by, by), Options.seconds(:max, max))

      # The seconds that an entry has left; nil if there is none, or it does not expire.
      def ttl(key) = Native::Store.ttl(key)

      # The stored value, or else the block's, which is then stored. Callers that miss together share one run of it.
      def fetch(key, options = NO_OPTIONS, &)
        raise ArgumentError, "H2O::Store.fetch needs a block" unless block_given?

        options = Options.with_defaults(options, FETCHING)
        Native::Store.fetch(key, ttl_in(options), Options.seconds(:wait, options[:wait]), &)
      end

      private

      def ttl_in(options) = options[:ttl].nil? ? nil : Options.seconds(:ttl, options[:ttl])
    end
  end
end
