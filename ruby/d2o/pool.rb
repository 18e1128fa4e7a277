# frozen_string_literal: true

module H2O
  # Lends each of a few clients to one Fiber at a time. Clients are made when they are first needed.
  #
  #   pool = H2O::Pool.new(size: 8, timeout: 5) { Redis.new }
  #   pool.with { |redis| redis.get("key") }
  class Pool
    # No client became free in time. If a handler lets this escape, its own client gets a 503.
    class Exhausted < Overloaded; end

    # Holding the lock tells the check on shared sockets that the client has changed hands in good order.
    Slot = Struct.new(:lock, :client)

    # One call of +with+. Its slot is noted here under the pool's lock, so no interrupt can lose it.
    class Waiter
      attr_accessor :slot, :bell
    end
    private_constant :Slot, :Waiter

    attr_reader :size

    # +timeout+ is how many seconds +with+ waits for a free client.
    def initialize(size: 8, timeout: 5, &connect)
      raise ArgumentError, "H2O::Pool.new needs a block that makes a client" unless connect
      raise ArgumentError, "size must be a positive Integer, got #{size.inspect}" unless count?(size)
      raise ArgumentError, "timeout must be seconds, got #{timeout.inspect}" unless seconds?(timeout)

      @size = size
      @timeout = timeout
      @connect = connect
      @slots = Array.new(size) { Slot.new(Mutex.new) }
      @idle = @slots.dup
      @waiters = []
      @lock = Mutex.new
    end

    # Yields a client, and returns the block's value. A block that raises may have left an answer unread, so its
    # client is closed and later replaced. Within the block, +with+ yields the same client again.
    def with(&)
      held = @slots.find { |slot| slot.lock.owned? }
      return yield held.client if held

      waiter = Waiter.new
      begin
        slot = take(waiter)
        slot.lock.synchronize { lend(slot, &) }
      ensure
        uninterrupted { give_back(waiter) }
      end
    end

    # Closes the clients that are not in use. The pool stays usable.
    def close
      @lock.synchronize { @idle.map { |slot| slot.client.tap { slot.client = nil } } }.each { |client| discard(client) }
      nil
    end

    private

    def count?(value) = value.is_a?(Integer) && value.positive?

    def seconds?(value) = value.is_a?(Numeric) && value >= 0

    # A slot is handed straight to the longest waiter, so that a busy Fiber cannot take it again and starve the rest.
    def take(waiter)
      uninterrupted do
        @lock.synchronize do
          next if (waiter.slot = @idle.pop)
          waiter.bell = Queue.new
          @waiters << waiter
        end
      end
      waiter.bell&.pop(timeout: @timeout)
      waiter.slot or raise Exhausted, "all #{@size} clients of the pool were busy for #{@timeout} s"
    end

    def give_back(waiter)
      @lock.synchronize do
        next @waiters.delete(waiter) unless waiter.slot
        next @idle << waiter.slot unless (successor = @waiters.shift)
        successor.slot = waiter.slot
        successor.bell << nil # Any other item would make it look like a consumer of jobs, which a stop waits for.
      end
    end

    def lend(slot)
      yield slot.client ||= @connect.call
    rescue Exception # rubocop:disable Lint/RescueException
      broken = slot.client
      slot.client = nil
      discard(broken)
      raise
    end

    def discard(client)
      name = %i[close finish disconnect].find { |candidate| client.respond_to?(candidate) }
      client.public_send(name) if name
    rescue StandardError
      nil # The error that broke it says more.
    end

    def uninterrupted(&) = Thread.handle_interrupt(Object => :never, &)
  end
end
