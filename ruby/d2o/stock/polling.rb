# frozen_string_literal: true

module H2O
  # The kernel offers no way to be told of a free file lock, nor of every change in a child process.
  module Native
    POLLING_PAUSES = (0.0005..0.05)

    # Returns the block's first true value. The pauses grow with the wait, so they add about a tenth to it at most.
    def self.poll(what)
      waited = 0
      until (result = yield)
        seconds = (waited / 10.0).clamp(POLLING_PAUSES)
        pause(what, seconds)
        waited += seconds
      end
      result
    end

    # A lock that blocked would deadlock the loop if another of its Fibers held it.
    module Flock
      def flock(operation)
        return super unless Native.fiber? && operation.is_a?(Integer) && operation.nobits?(File::LOCK_NB)
        Native.poll("a file lock") { super(operation | File::LOCK_NB) }
      end
    end
    patch File, Flock
  end
end
